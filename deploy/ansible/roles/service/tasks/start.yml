# The unit notes its files as it starts. A handler would forget a restart if a play were cut short.
- name: Compare its files with those that it started with, for {{ service.name }}
  ansible.builtin.command:
    argv: [sha256sum, --check, --status, "/run/{{ service.name }}/started-with"]
  register: service_files
  changed_when: false
  failed_when: false
  check_mode: false

- name: Start {{ service.name }}
  ansible.builtin.systemd:
    name: "{{ service.name }}"
    state: "{{ 'started' if service_files.rc == 0 else 'restarted' }}"
    daemon_reload: "{{ service_files.rc != 0 }}"
    enabled: true
  when: service_files.rc == 0 or not ansible_check_mode

- name: Wait for {{ service.name }}
  ansible.builtin.import_tasks: wait.yml
