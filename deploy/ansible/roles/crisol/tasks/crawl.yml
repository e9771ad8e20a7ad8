- name: Check the time of the crawl
  ansible.builtin.command:
    argv: [systemd-analyze, calendar, --, "{{ crisol_crawl_time }}"]
  changed_when: false
  check_mode: false

- name: Crawl on a timer
  ansible.builtin.import_tasks: timer.yml
  vars:
    crisol_job: "{{ crisol_crawl_job }}"
