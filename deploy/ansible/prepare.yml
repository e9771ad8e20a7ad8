# What site.yml and upgrade.yml do before they touch a service. Any fault here stops everything.
- name: Check the inventory
  ansible.builtin.import_playbook: inventory.yml

- name: Find the machines that are on, and plan the lab
  hosts: crisol:always_on
  gather_facts: false
  max_fail_percentage: 0
  tasks:
    - name: Call the roll
      ansible.builtin.import_role:
        name: lab
        tasks_from: roll_call

    - name: Plan
      ansible.builtin.import_role:
        name: lab
        tasks_from: plan

- name: Check the machines
  hosts: lab_on
  gather_facts: false
  become: true
  max_fail_percentage: 0
  tasks:
    - name: Check each role that a machine has
      ansible.builtin.include_role:
        name: "{{ lab_role }}"
        tasks_from: preflight
      loop: "{{ lab_roles }}"
      loop_control:
        loop_var: lab_role

    - name: Record the plan
      ansible.builtin.import_role:
        name: lab
        tasks_from: record
