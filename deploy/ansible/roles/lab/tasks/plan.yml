- name: Check the system
  ansible.builtin.assert:
    that: ansible_facts.os_family == 'Debian' and ansible_facts.service_mgr == 'systemd'
    quiet: true
    fail_msg: "{{ inventory_hostname }} must run Debian or Ubuntu, with systemd."
  when: "'lab_on' in group_names"

- name: Plan on this machine
  delegate_to: localhost
  become: false
  run_once: true # noqa: run-once[task]
  check_mode: false
  block:
    - name: Check the settings
      ansible.builtin.assert:
        that: item.holds
        quiet: true
        fail_msg: "{{ item.otherwise }}"
      loop_control:
        label: "{{ item.of }}"
      loop:
        - of: lab_analysts
          holds: >-
            {{ lab_analysts is not string and lab_analysts | length > 0
               and lab_analysts | reject('match', '[A-Za-z][A-Za-z0-9_.-]{0,63}\Z') | list == []
               and lab_analysts | unique(case_sensitive=true) | list == lab_analysts
               and lab_analysts | intersect(['admin', 'node', 'route', 'grafana']) == [] }}
          otherwise: >-
            lab_analysts must be a list of one or more different names, of unaccented letters, digits and `_.-`.
            The names admin, node, route and grafana are taken.
        - of: lab_nats_servers
          holds: "{{ groups.always_on | length >= lab_nats_servers | int }}"
          otherwise: Three NATS servers need three hosts in the group `always_on`.
        - of: lab_ca_key
          holds: "{{ lab_ca_cert != '' or lab_ca_key == '' }}"
          otherwise: lab_ca_key needs lab_ca_cert.
        - of: lab_package
          holds: "{{ lab_package == '' or lab_binary == '' }}"
          otherwise: Set lab_package or lab_binary, not both.

    - name: Build the binary, which takes several minutes the first time
      ansible.builtin.command:
        argv: ["{{ lab_source }}/scripts/build"]
      register: lab_built
      changed_when: false
      when: lab_binary == '' and lab_package == ''

    - name: Open the package
      ansible.builtin.command:
        argv: ["{{ role_path }}/files/open-package", "{{ lab_package | expanduser | realpath }}", "{{ lab_opened }}"]
      changed_when: false
      when: lab_package != ''

    - name: Read the binary
      ansible.builtin.stat:
        path: "{{ (lab_binary or (lab_package and lab_opened ~ '/crisol') or lab_built.stdout) | expanduser | realpath }}"
        checksum_algorithm: sha256
        get_mime: false
      register: lab_program

    - name: Check that the binary is there
      ansible.builtin.assert:
        that: lab_program.stat.checksum is defined
        quiet: true
        fail_msg: "lab_binary is not a file that can be read: {{ lab_binary }}"

    - name: Lay the lab out
      ansible.builtin.set_fact:
        lab_layout: >-
          {{ lab_earlier | lab_layout(groups, hostvars, lab_nats_servers | int, lab_program.stat.checksum) }}
        lab_addresses: "{{ (groups.crisol + groups.always_on) | lab_addresses(hostvars) }}"

    - name: Check that NATS stays where its data is
      ansible.builtin.assert:
        that: lab_earlier.servers | default([]) | difference(groups.always_on) == []
        quiet: true
        fail_msg: >-
          NATS keeps the data on {{ lab_earlier.servers | default([]) | join(', ') }}, which must stay in `always_on`.
          To start again elsewhere from a backup, empty `servers` in {{ lab_state }}/layout.json.

    - name: Check that enough NATS servers are on
      ansible.builtin.assert:
        that: 2 * (lab_layout.servers | intersect(lab_absent) | length) < lab_layout.servers | length
        quiet: true
        fail_msg: "NATS must be on. These cannot be reached: {{ lab_layout.servers | intersect(lab_absent) | join(', ') }}."

    - name: Make the passwords and certificates that are missing
      ansible.builtin.command:
        argv: >-
          {{ [role_path ~ '/files/make-secrets', lab_state, lab_ca_cert | expanduser, lab_ca_key | expanduser]
             + lookup('template', 'wishes.j2').split() }}
      register: lab_secrets
      changed_when: lab_secrets.stdout != ''

- name: Give each machine its roles
  ansible.builtin.set_fact:
    lab_roles: >-
      {{ ['nats'] * (inventory_hostname in lab_layout.servers)
         + ['prometheus'] * (inventory_hostname == lab_layout.monitor)
         + ['grafana'] * (inventory_hostname == lab_layout.monitor and lab_grafana | bool)
         + ['crisol'] * ('crisol' in group_names) }}

- name: Sort the machines by role
  ansible.builtin.group_by:
    key: "{{ item.key }}"
  loop: "{{ {'lab_nats': 'nats', 'lab_nodes': 'crisol', 'lab_monitor': 'prometheus'} | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  when: "'lab_on' in group_names and item.value in lab_roles"
  changed_when: false

- name: Stop if no node is on
  ansible.builtin.assert:
    that: groups.lab_nodes is defined or groups.crisol | intersect(lab_absent) == []
    quiet: true
    fail_msg: No machine of the group `crisol` can be reached, so nothing could answer a question.
  run_once: true # noqa: run-once[task]
