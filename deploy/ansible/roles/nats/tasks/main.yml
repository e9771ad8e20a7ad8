- name: Install the system's nats-server
  ansible.builtin.import_role:
    name: service
    tasks_from: package
  vars:
    service_package: nats-server
    service_program: "{{ nats_program }}"
  when: nats_binary == ''

- name: Install the nats-server that was given
  ansible.builtin.copy:
    src: "{{ nats_binary | expanduser | realpath }}"
    dest: "{{ nats_program }}"
    mode: "0755"
    validate: "%s --version"
  when: nats_binary != ''

- name: Read its version
  ansible.builtin.command:
    argv: ["{{ nats_program }}", --version]
  register: nats_said
  changed_when: false
  failed_when: nats_said.rc != 0 and not ansible_check_mode
  check_mode: false

- name: Check its version
  ansible.builtin.assert:
    that: nats_version is version('2.9', '>=')
    quiet: true
    fail_msg: This system's nats-server is {{ nats_version }}. Set nats_binary to one of 2.10 or later.

- name: Warn of a server that does not sync
  ansible.builtin.debug:
    msg: >-
      Warning: with nats-server {{ nats_version }}, a power cut can lose the last two minutes of writes.
      Set nats_binary to one of 2.10 or later.
  when: nats_version is version('2.10', '<')

- name: Install the service
  ansible.builtin.import_role:
    name: service
    tasks_from: install
  vars:
    service: "{{ nats_service }}"

- name: Note how many servers share the data
  ansible.builtin.copy:
    content: "{{ lab_layout.servers | length }}\n"
    dest: "{{ nats_data_dir }}/servers"
    mode: "0644"

- name: Install the certificates
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: /etc/crisol-nats/{{ item.key }}
    group: crisol-nats
    mode: "0640"
  diff: false
  loop: "{{ nats_certificates | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Write the config
  ansible.builtin.template:
    src: nats.conf.j2
    dest: /etc/crisol-nats/nats.conf
    group: crisol-nats
    mode: "0640"
    validate: "{{ nats_program }} -t --config %s"
  diff: false

# None of three is healthy until another is up.
- name: Start the servers that are down, together
  ansible.builtin.systemd:
    name: crisol-nats
    state: started
    daemon_reload: true
  when: nats_is_clustered and not ansible_check_mode

- name: Restart those that have changed, one at a time
  ansible.builtin.include_role:
    name: service
    tasks_from: start
  vars:
    service: "{{ nats_service }}"
  loop: "{{ ansible_play_hosts }}"
  loop_control:
    loop_var: nats_host
  when: nats_host == inventory_hostname
