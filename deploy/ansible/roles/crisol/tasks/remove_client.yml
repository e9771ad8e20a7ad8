- name: Stop {{ crisol_client.name }}
  ansible.builtin.systemd:
    name: "{{ crisol_client.name }}"
    state: stopped
    enabled: false

- name: Delete the unit and the login of {{ crisol_client.name }}
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["/etc/{{ crisol_client.name }}.env", "/etc/systemd/system/{{ crisol_client.name }}.service"]
  notify: Reload systemd
