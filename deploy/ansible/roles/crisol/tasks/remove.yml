- name: Look for a crawl's timer and a watch
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: ["{{ crisol_timer }}", "{{ crisol_watch_unit }}"]
  register: crisol_found

- name: Stop crawling
  ansible.builtin.include_tasks: remove_crawl.yml
  when: crisol_found.results[0].stat.exists

- name: Stop watching
  ansible.builtin.include_tasks: remove_watch.yml
  when: crisol_found.results[1].stat.exists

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
