- name: Look for timers and a watch
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: ["{{ crisol_crawl_timer }}", "{{ crisol_watch_unit }}", "{{ crisol_follow_timer }}"]
  register: crisol_found

# First, or stopping a crawl would start the pass that waits for it.
- name: Stop running the standing searches
  ansible.builtin.include_tasks: remove_timer.yml
  vars:
    crisol_job: {name: crisol-follow}
  when: crisol_found.results[2].stat.exists

- name: Stop crawling
  ansible.builtin.include_tasks: remove_timer.yml
  vars:
    crisol_job: {name: crisol-crawl}
  when: crisol_found.results[0].stat.exists

- name: Stop watching
  ansible.builtin.include_tasks: remove_client.yml
  vars:
    crisol_client: {name: crisol-watch}
  when: crisol_found.results[1].stat.exists

- name: Remove the console
  ansible.builtin.import_tasks: remove_console.yml

- name: Remove the service
  ansible.builtin.import_role:
    name: service
    tasks_from: remove
  vars:
    service: "{{ crisol_service }}"

- name: Delete the binary and the slice
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/usr/local/bin/crisol, "{{ crisol_builds }}", /etc/systemd/system/crisol.slice]
  notify: Reload systemd

- name: Look for a package's man pages and completions
  ansible.builtin.find:
    paths: "{{ ['man/man1', 'bash-completion', 'zsh', 'fish'] | map('regex_replace', '^', '/usr/local/share/') | list }}"
    patterns: [crisol, _crisol, crisol.fish, crisol.1, crisol-*.1]
    recurse: true
  register: crisol_found

# One call, since there are dozens.
- name: Delete them, and its manual
  ansible.builtin.command:
    argv: "{{ ['rm', '-rf', '/usr/local/share/doc/crisol'] + crisol_found.files | map(attribute='path') | list }}"
  changed_when: true
  when: crisol_found.matched > 0
