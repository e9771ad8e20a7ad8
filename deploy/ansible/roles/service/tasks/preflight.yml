# The folder is given to the service's user, and deleted on request, so it must be nobody else's.
- name: Look at the ports and the folder of {{ service.name }}
  ansible.builtin.command:
    argv: "{{ ['bash', '-c', lookup('file', 'find-conflicts'), '-', service.name, service.data] + service.ports }}"
  register: service_conflicts
  changed_when: false
  check_mode: false

- name: Check that nothing is in the way of {{ service.name }}
  ansible.builtin.assert:
    that: service_conflicts.stdout == ''
    quiet: true
    fail_msg: "{{ inventory_hostname }}: {{ service_conflicts.stdout }}"
