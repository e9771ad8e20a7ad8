- name: Reach each machine
  ansible.builtin.setup:
    gather_subset: ["!all", hardware]
  become: false
  ignore_unreachable: true
  register: lab_reached

- name: Sort the machines into on and off
  ansible.builtin.group_by:
    key: "{{ 'lab_off' if lab_reached.unreachable | default(false) else 'lab_on' }}"
  changed_when: false

- name: Stop if none is on
  ansible.builtin.assert:
    that: groups.lab_on is defined
    quiet: true
    fail_msg: No machine can be reached over SSH. The first task's output says why.
  run_once: true # noqa: run-once[task]
