- name: Look for {{ service_program }}
  ansible.builtin.stat:
    path: "{{ service_program }}"
    get_checksum: false
    get_mime: false
  register: service_found

- name: Install the package {{ service_package }}
  when: not service_found.stat.exists
  block:
    # It would take our port, with no password.
    - name: Mask the unit that comes with {{ service_package }}
      ansible.builtin.file:
        src: /dev/null
        dest: /etc/systemd/system/{{ service_package }}.service
        state: link
        follow: false

    - name: Install {{ service_package }}
      ansible.builtin.apt:
        name: "{{ service_package }}"
        update_cache: true
        install_recommends: false
        policy_rc_d: 101
      when: not ansible_check_mode
