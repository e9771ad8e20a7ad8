# Without this, a play whose groups are misspelt would do nothing, and succeed.
- name: Read the inventory
  hosts: localhost:all
  gather_facts: false
  run_once: true # noqa: run-once[play]
  tasks:
    - name: Check that it has both groups
      ansible.builtin.assert:
        that: groups.crisol | default([]) | length and groups.always_on | default([]) | length
        quiet: true
        fail_msg: >-
          The inventory needs hosts in the groups `crisol` and `always_on`.
          Start from deploy/ansible/inventories/lab4.yml, and name it with -i.
