# Gives the nodes a new binary or new settings, a group at a time, while the others answer.
- name: Prepare
  ansible.builtin.import_playbook: prepare.yml

- name: Give Prometheus the token that the nodes will ask for
  hosts: lab_monitor
  gather_facts: false
  become: true
  roles: [prometheus]

- name: Upgrade the nodes
  hosts: lab_nodes
  gather_facts: false
  become: true
  # A node that does not come back stops the upgrade. One that is switched off does not.
  max_fail_percentage: 0
  tasks:
    - name: Upgrade a group
      ansible.builtin.include_role:
        name: crisol
        public: true
      loop: "{{ groups.crisol | select('in', ansible_play_hosts) | list | lab_waves(lab_layout.groups) }}"
      loop_control:
        loop_var: lab_wave
      when: inventory_hostname in lab_wave

- name: Finish
  ansible.builtin.import_playbook: finish.yml
