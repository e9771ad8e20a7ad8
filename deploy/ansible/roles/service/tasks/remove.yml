- name: Look for the unit and the data of {{ service.name }}
  ansible.builtin.stat:
    path: "{{ item }}"
    follow: true
    get_checksum: false
    get_mime: false
  loop: ["/etc/systemd/system/{{ service.name }}.service", "{{ service.data }}"]
  register: service_left

- name: Stop {{ service.name }}
  ansible.builtin.systemd:
    name: "{{ service.name }}"
    state: stopped
    enabled: false
  when: service_left.results[0].stat.exists

- name: Delete the unit and the settings of {{ service.name }}
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["/etc/systemd/system/{{ service.name }}.service", "/etc/{{ service.name }}"]

- name: Make systemd forget {{ service.name }}
  ansible.builtin.systemd:
    daemon_reload: true
  when: service_left.results[0].stat.exists

# The user stays as long as its data does, so that no later user inherits the files.
- name: Delete the data and the user of {{ service.name }}
  when: lab_remove_data | bool and service_left.results[1].stat.pw_name | default('') == service.name
  block:
    - name: Delete the data of {{ service.name }}
      ansible.builtin.file:
        path: "{{ service.data }}"
        state: absent

    - name: Delete the user {{ service.name }}
      ansible.builtin.user:
        name: "{{ service.name }}"
        state: absent
