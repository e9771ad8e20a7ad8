- name: Look for the watched folder and its rules
  ansible.builtin.stat:
    path: "{{ item }}"
    follow: true
    get_checksum: false
  loop: "{{ [crisol_watch_dir] + crisol_watch_rules }}"
  register: crisol_watched

- name: Check that they are there
  ansible.builtin.assert:
    that: crisol_watched.results | rejectattr('stat.exists') | list == []
    quiet: true
    fail_msg: crisol_watch_dir and each of crisol_watch_rules must exist on {{ inventory_hostname }}.

- name: Write the watch's login and unit
  ansible.builtin.template:
    src: "{{ item.template }}"
    dest: "{{ item.path }}"
    mode: "{{ item.mode }}"
  loop:
    - {template: admin.env.j2, path: /etc/crisol-watch.env, mode: "0600"}
    - {template: crisol-watch.service.j2, path: "{{ crisol_watch_unit }}", mode: "0644"}
  diff: false
  register: crisol_watch_files

- name: Start the watch
  ansible.builtin.systemd:
    name: crisol-watch
    state: "{{ 'restarted' if crisol_watch_files.changed else 'started' }}"
    enabled: true
    daemon_reload: true
  when: not ansible_check_mode
