- name: Make the folder for the console's certificate
  ansible.builtin.file:
    path: "{{ crisol_console_secrets }}"
    state: directory
    mode: "0700"

- name: Install the console's certificate and key
  ansible.builtin.copy:
    src: "{{ lab_private }}/console-{{ inventory_hostname | replace(':', '-') }}.{{ item }}"
    dest: "{{ crisol_console_secrets }}/tls.{{ item }}"
    mode: "0600"
  loop: [pem, key]
  diff: false
  register: crisol_console_certificate

- name: Install the command that manages the console's users
  ansible.builtin.copy:
    src: crisol-console-user
    dest: "{{ crisol_console_user_command }}"
    mode: "0755"

- name: Run the console
  ansible.builtin.import_tasks: client.yml
  vars:
    crisol_client:
      name: crisol-console
      login: console.env.j2
      must_restart: "{{ crisol_console_certificate.changed }}"

- name: Wait for the console
  ansible.builtin.import_role:
    name: service
    tasks_from: wait
  vars:
    service:
      name: crisol-console
      health: https://127.0.0.1:{{ crisol_console_port }}/health
