- name: Say how to connect
  ansible.builtin.debug:
    msg: "{{ lookup('template', 'report.j2').splitlines() }}"
  run_once: true # noqa: run-once[task]
  when: not ansible_check_mode

- name: Name the machines that were left out
  ansible.builtin.import_tasks: absent.yml
