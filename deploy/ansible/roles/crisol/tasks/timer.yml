# A command that a timer starts, as a client of the cluster.
- name: Write the login of {{ crisol_job.name }}
  ansible.builtin.template:
    src: "{{ crisol_job.login }}"
    dest: /etc/{{ crisol_job.name }}.env
    mode: "0600"
  diff: false

- name: Write the units of {{ crisol_job.name }}
  ansible.builtin.template:
    src: "{{ item.template }}"
    dest: /etc/systemd/system/{{ crisol_job.name }}.{{ item.kind }}
    mode: "0644"
  loop:
    - {kind: service, template: "{{ crisol_job.name }}.service.j2"}
    - {kind: timer, template: job.timer.j2}

- name: Start the timer of {{ crisol_job.name }}
  ansible.builtin.systemd:
    name: "{{ crisol_job.name }}.timer"
    state: started
    enabled: true
    daemon_reload: true
  when: not ansible_check_mode
