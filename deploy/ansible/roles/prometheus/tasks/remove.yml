- name: Remove the service
  ansible.builtin.import_role:
    name: service
    tasks_from: remove
  vars:
    service: "{{ prometheus_service }}"
