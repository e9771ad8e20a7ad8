- name: Install Prometheus
  ansible.builtin.import_role:
    name: service
    tasks_from: package
  vars:
    service_package: prometheus
    service_program: /usr/bin/prometheus

- name: Install the service
  ansible.builtin.import_role:
    name: service
    tasks_from: install
  vars:
    service: "{{ prometheus_service }}"

- name: Install the rules
  ansible.builtin.copy:
    src: "{{ lab_source }}/grafana/prometheus/rules.yml"
    dest: /etc/crisol-prometheus/rules.yml
    mode: "0644"
    validate: promtool check rules %s

- name: Write the config
  ansible.builtin.template:
    src: prometheus.yml.j2
    dest: /etc/crisol-prometheus/prometheus.yml
    group: crisol-prometheus
    mode: "0640"
    validate: promtool check config %s
  diff: false

- name: Start Prometheus
  ansible.builtin.import_role:
    name: service
    tasks_from: start
  vars:
    service: "{{ prometheus_service }}"
