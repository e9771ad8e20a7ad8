- name: Check the retention
  ansible.builtin.assert:
    that: prometheus_retention | string is match('[1-9][0-9]*[hdwy]$')
    quiet: true
    fail_msg: prometheus_retention must be a number with h, d, w or y, as in 30d.

- name: Check the port and the folder
  ansible.builtin.import_role:
    name: service
    tasks_from: preflight
  vars:
    service: "{{ prometheus_service }}"
