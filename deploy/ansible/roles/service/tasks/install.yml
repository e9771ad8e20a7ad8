- name: Add the user {{ service.name }}
  ansible.builtin.user:
    name: "{{ service.name }}"
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the folders of {{ service.name }}
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    group: "{{ service.name }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: "/etc/{{ service.name }}", owner: root, mode: "0750"}
    - {path: "{{ service.data }}", owner: "{{ service.name }}", mode: "0700"}
  loop_control:
    label: "{{ item.path }}"

- name: Write the unit of {{ service.name }}
  ansible.builtin.template:
    src: unit.service.j2
    dest: /etc/systemd/system/{{ service.name }}.service
    mode: "0644"
