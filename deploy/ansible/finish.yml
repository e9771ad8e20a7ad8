- name: Ask the cluster a question, and say how to connect
  hosts: lab_nodes
  gather_facts: false
  become: true
  tasks:
    - name: Ask
      ansible.builtin.import_role:
        name: crisol
        tasks_from: ask

    - name: Say how to connect
      ansible.builtin.import_role:
        name: lab
        tasks_from: report
