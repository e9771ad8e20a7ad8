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

- name: Run the watch
  ansible.builtin.import_tasks: client.yml
  vars:
    crisol_client: {name: crisol-watch, login: sender.env.j2, must_restart: false}
