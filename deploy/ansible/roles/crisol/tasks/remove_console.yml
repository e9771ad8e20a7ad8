- name: Look for the console's unit
  ansible.builtin.stat:
    path: "{{ crisol_console_unit }}"
  register: crisol_console_left

- name: Stop the console
  ansible.builtin.include_tasks: remove_client.yml
  vars:
    crisol_client: {name: crisol-console}
  when: crisol_console_left.stat.exists

- name: Delete the console's certificate and its command
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ crisol_console_secrets }}", "{{ crisol_console_user_command }}"]

# With DynamicUser, the first is a link to the second.
- name: Delete the console's users
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/crisol-console, /var/lib/private/crisol-console]
  when: lab_remove_data | bool
