- name: Write on this machine
  delegate_to: localhost
  become: false
  run_once: true # noqa: run-once[task]
  block:
    - name: Record what runs where
      ansible.builtin.copy:
        content: "{{ lab_layout | to_nice_json }}\n"
        dest: "{{ lab_state }}/layout.json"
        mode: "0600"

    - name: Write each person's login
      ansible.builtin.template:
        src: login.env.j2
        dest: "{{ lab_state }}/{{ item }}.env"
        mode: "0600"
      diff: false
      loop: "{{ ['admin'] + lab_analysts }}"
