# Takes Crisol off the machines, or with --limit off some. Data stays without -e lab_remove_data=true.
- name: Check the inventory
  ansible.builtin.import_playbook: inventory.yml

- name: Find the machines that are on
  hosts: crisol:always_on
  gather_facts: false
  tasks:
    - name: Call the roll
      ansible.builtin.import_role:
        name: lab
        tasks_from: roll_call

- name: Remove Crisol
  hosts: lab_on
  gather_facts: false
  become: true
  tasks:
    - name: Remove the node
      ansible.builtin.import_role:
        name: crisol
        tasks_from: remove

    - name: Remove the servers
      ansible.builtin.include_role:
        name: "{{ lab_role }}"
        tasks_from: remove
      loop: [grafana, prometheus, nats]
      loop_control:
        loop_var: lab_role
      when: "'always_on' in group_names"

    - name: Name the machines that were left out
      ansible.builtin.import_role:
        name: lab
        tasks_from: absent
