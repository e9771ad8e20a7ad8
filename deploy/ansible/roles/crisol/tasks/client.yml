# A command that keeps running beside the node, as a client of the cluster.
- name: Write the login and the unit of {{ crisol_client.name }}
  ansible.builtin.template:
    src: "{{ item.template }}"
    dest: "{{ item.path }}"
    mode: "{{ item.mode }}"
  loop:
    - template: "{{ crisol_client.login }}"
      path: /etc/{{ crisol_client.name }}.env
      mode: "0600"
    - template: "{{ crisol_client.name }}.service.j2"
      path: /etc/systemd/system/{{ crisol_client.name }}.service
      mode: "0644"
  diff: false
  register: crisol_client_files

- name: Start {{ crisol_client.name }}
  ansible.builtin.systemd:
    name: "{{ crisol_client.name }}"
    state: "{{ 'restarted' if crisol_client_files.changed or crisol_client.must_restart else 'started' }}"
    enabled: true
    daemon_reload: true
  when: not ansible_check_mode
