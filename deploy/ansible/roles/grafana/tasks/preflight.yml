- name: Check that Grafana's package is there
  ansible.builtin.assert:
    that: grafana_deb == '' or grafana_deb | expanduser is file
    quiet: true
    fail_msg: "grafana_deb is not a file: {{ grafana_deb }}"

- name: Look for a Grafana that is someone else's
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
    get_mime: false
  loop: ["{{ grafana_database }}", "{{ grafana_dashboards }}"]
  register: grafana_found

# It reads a password from its settings only on its first start, and others may rely on its address.
- name: Check that Grafana is ours to set up
  ansible.builtin.assert:
    that: grafana_found.results[1].stat.exists or not grafana_found.results[0].stat.exists
    quiet: true
    fail_msg: >-
      {{ inventory_hostname }} has a Grafana already. Set lab_grafana to false,
      and give it the dashboards as docs/lab.md says.
