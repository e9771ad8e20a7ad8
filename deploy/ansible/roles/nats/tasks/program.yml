# A server before 2.10 acknowledges a write before it syncs, so a power cut can lose an ingest.
- name: Install the nats-server that was given
  when: nats_binary != ''
  block:
    - name: Copy it, if it runs and syncs
      ansible.builtin.copy:
        src: "{{ nats_binary | expanduser | realpath }}"
        dest: "{{ nats_own_program }}"
        mode: "0755"
        validate: sh -c '"$0" --version | grep -E "{{ nats_syncing_versions }}"' %s
  rescue:
    - name: Refuse it
      ansible.builtin.fail:
        msg: >-
          nats_binary must be a nats-server of 2.10 or later that runs on {{ inventory_hostname }},
          as an earlier one loses writes in a power cut: {{ ansible_failed_result.msg }}.

- name: Read the versions that are there
  ansible.builtin.command:
    argv: ["{{ item }}", --version]
  loop: ["{{ nats_system_program }}", "{{ nats_own_program }}"]
  register: nats_found
  changed_when: false
  failed_when: false
  check_mode: false

- name: Install the system's nats-server
  ansible.builtin.import_role:
    name: service
    tasks_from: package
  vars:
    service_package: nats-server
    service_program: "{{ nats_system_program }}"
  when: nats_program == nats_system_program

# On every run, since apt does not keep this one up to date.
- name: Fetch the nats-server of Debian 13
  when: nats_is_fetched and not ansible_check_mode
  block:
    - name: Fetch it
      ansible.builtin.command:
        argv: [bash, -c, "{{ lookup('file', 'fetch-server') }}", "-", "{{ nats_own_program }}", trixie, "{{ nats_debian_mirror }}"]
      register: nats_fetched
      changed_when: nats_fetched.stdout != ''
  rescue:
    - name: Go on with the one from an earlier run, if there is one
      ansible.builtin.assert:
        that: nats_found.results[1].stdout | default('') is search(nats_syncing_versions)
        quiet: true
        fail_msg: >-
          Debian 12's nats-server loses writes in a power cut, and Debian 13's cannot be fetched: {{ nats_fetched.stderr }}
          Set nats_debian_mirror to a mirror that has trixie, or nats_binary to a server of 2.10 or later.

- name: Read its version
  ansible.builtin.command:
    argv: ["{{ nats_program }}", --version]
  register: nats_said
  changed_when: false
  when: not ansible_check_mode

- name: Check that it syncs
  ansible.builtin.assert:
    that: nats_said.stdout is search(nats_syncing_versions)
    quiet: true
    fail_msg: >-
      This system's {{ nats_said.stdout }} loses writes in a power cut. Set nats_binary to one of 2.10 or later.
  when: not ansible_check_mode
