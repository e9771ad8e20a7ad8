- name: Remove the service
  ansible.builtin.import_role:
    name: service
    tasks_from: remove
  vars:
    service: "{{ nats_service }}"

- name: Delete the nats-server that was given
  ansible.builtin.file:
    path: /usr/local/sbin/crisol-nats-server
    state: absent
