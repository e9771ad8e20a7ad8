- name: Reload systemd
  ansible.builtin.systemd:
    daemon_reload: true
