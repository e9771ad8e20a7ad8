- name: Check the time of the crawl
  ansible.builtin.command:
    argv: [systemd-analyze, calendar, --, "{{ crisol_crawl_time }}"]
  changed_when: false
  check_mode: false

- name: Install the authorities that the crawl trusts
  ansible.builtin.apt:
    name: ca-certificates
    update_cache: true
  when: not ansible_check_mode and crisol_timer not in crisol_found.files | map(attribute='path')

- name: Write the crawl's login
  ansible.builtin.template:
    src: admin.env.j2
    dest: /etc/crisol-crawl.env
    mode: "0600"
  diff: false

- name: Write the crawl's units
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/systemd/system/{{ item }}
    mode: "0644"
  loop: [crisol-crawl.service, crisol-crawl.timer]

- name: Start the timer
  ansible.builtin.systemd:
    name: crisol-crawl.timer
    state: started
    enabled: true
    daemon_reload: true
  when: not ansible_check_mode
