- name: Stop the timer and the service of {{ crisol_job.name }}
  ansible.builtin.systemd:
    name: "{{ crisol_job.name }}.{{ item }}"
    state: stopped
    enabled: false
  loop: [timer, service]

- name: Delete the units and the login of {{ crisol_job.name }}
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/{{ crisol_job.name }}.env
    - /var/lib/systemd/timers/stamp-{{ crisol_job.name }}.timer
    - /etc/systemd/system/{{ crisol_job.name }}.service
    - /etc/systemd/system/{{ crisol_job.name }}.timer
  notify: Reload systemd
