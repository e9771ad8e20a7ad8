# The folder of dashboards marks a Grafana as ours, so it stays as long as Grafana's database does.
- name: Look for a Grafana that is ours
  ansible.builtin.stat:
    path: "{{ grafana_dashboards }}"
  register: grafana_found

- name: Remove it
  when: grafana_found.stat.exists
  block:
    - name: Stop Grafana
      ansible.builtin.systemd:
        name: grafana-server
        state: stopped
        enabled: false

    - name: Delete its settings, and its data if asked
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ grafana_settings + [grafana_database, grafana_dashboards] * (lab_remove_data | bool) }}"
