# Sets a lab up, or brings it into line with its inventory. See docs/lab.md.
- name: Prepare
  ansible.builtin.import_playbook: prepare.yml

- name: Set NATS up
  hosts: lab_nats
  gather_facts: false
  become: true
  max_fail_percentage: 0
  roles: [nats]

- name: Set the nodes up
  hosts: lab_nodes
  gather_facts: false
  become: true
  roles: [crisol]

- name: Set monitoring up
  hosts: lab_monitor
  gather_facts: false
  become: true
  roles:
    - prometheus
    - role: grafana
      when: lab_grafana | bool

- name: Finish
  ansible.builtin.import_playbook: finish.yml
