- name: Look for a crawl's timer and a watch
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: ["{{ crisol_timer }}", "{{ crisol_watch_unit }}"]
  register: crisol_found

- name: Stop crawling
  ansible.builtin.include_tasks: remove_crawl.yml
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
