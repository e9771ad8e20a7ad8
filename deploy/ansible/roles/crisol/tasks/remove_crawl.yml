- name: Stop the crawl and its timer
  ansible.builtin.systemd:
    name: "{{ item }}"
    state: stopped
    enabled: false
  loop: [crisol-crawl.timer, crisol-crawl.service]

- name: Delete the crawl's units and login
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/crisol-crawl.env
    - /var/lib/systemd/timers/stamp-crisol-crawl.timer
    - /etc/systemd/system/crisol-crawl.service
    - "{{ crisol_timer }}"
  notify: Reload systemd
