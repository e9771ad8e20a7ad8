- name: Remove the service
  ansible.builtin.import_role:
    name: service
    tasks_from: remove
  vars:
    service: "{{ nats_service }}"

- name: Delete the nats-server that was given or fetched
  ansible.builtin.file:
    path: "{{ nats_own_program }}"
    state: absent
