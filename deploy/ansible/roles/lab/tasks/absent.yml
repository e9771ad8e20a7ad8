- name: Name the machines that could not be reached
  ansible.builtin.debug:
    msg: "Left out, since SSH did not reach them: {{ lab_absent | join(', ') }}. Run this again when they are on."
  run_once: true # noqa: run-once[task]
  when: lab_absent | length > 0
