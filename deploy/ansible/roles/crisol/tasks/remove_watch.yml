- name: Stop the watch
  ansible.builtin.systemd:
    name: crisol-watch
    state: stopped
    enabled: false

- name: Delete the watch's unit and login
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/crisol-watch.env, "{{ crisol_watch_unit }}"]
  notify: Reload systemd
