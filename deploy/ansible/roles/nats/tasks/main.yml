- name: Install the server
  ansible.builtin.import_tasks: program.yml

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

- name: Work out how much it may store
  ansible.builtin.command:
    argv: [bash, -c, "{{ lookup('file', 'store-limit') }}", "-", "{{ nats_data_dir }}", /etc/crisol-nats/nats.conf]
  register: nats_store_limit
  changed_when: false
  check_mode: false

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
