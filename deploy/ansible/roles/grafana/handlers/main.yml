- name: Restart Grafana
  ansible.builtin.systemd:
    name: grafana-server
    state: restarted
    daemon_reload: true
  when: not ansible_check_mode
