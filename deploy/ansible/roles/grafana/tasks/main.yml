- name: Look for Grafana
  ansible.builtin.stat:
    path: /usr/share/grafana
  register: grafana_home

- name: Install Grafana
  ansible.builtin.include_tasks: install.yml
  when: not grafana_home.stat.exists and not ansible_check_mode

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: ["{{ grafana_secrets }}", "{{ grafana_dashboards }}", "{{ grafana_drop_in | dirname }}"]

- name: Install the certificate
  ansible.builtin.copy:
    src: "{{ grafana_certificate }}.{{ item }}"
    dest: "{{ grafana_secrets }}/server.{{ item }}"
    group: grafana
    mode: "0640"
  diff: false
  loop: [pem, key]
  notify: Restart Grafana

- name: Install the authority's certificate
  ansible.builtin.copy:
    src: "{{ lab_state }}/ca.pem"
    dest: "{{ grafana_secrets }}/ca.pem"
    mode: "0644"

- name: Write the settings
  ansible.builtin.template:
    src: grafana.env.j2
    dest: "{{ grafana_secrets }}/env"
    group: grafana
    mode: "0640"
  diff: false
  notify: Restart Grafana

- name: Make its unit read them
  ansible.builtin.copy:
    content: |
      [Service]
      EnvironmentFile={{ grafana_secrets }}/env
      Nice=5
      MemoryMax=50%
    dest: "{{ grafana_drop_in }}"
    mode: "0644"
  notify: Restart Grafana

- name: Install the dashboards
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ grafana_dashboards }}/"
    group: grafana
    mode: "0640"
  diff: false
  loop: "{{ query('fileglob', lab_source ~ '/grafana/dashboards/*.json') | sort }}"
  loop_control:
    label: "{{ item | basename }}"

- name: Provision the data source and the dashboards
  ansible.builtin.copy:
    content: >
      {{ lookup('file', lab_source ~ '/grafana/provisioning/' ~ item ~ '/crisol.yml')
         | replace('127.0.0.1:9090', '127.0.0.1:' ~ lab_prometheus_port) }}
    dest: "{{ grafana_provisioning }}/{{ item }}/crisol.yml"
    group: grafana
    mode: "0640"
  loop: [datasources, dashboards]
  notify: Restart Grafana

- name: Restart it if any of that changed
  ansible.builtin.meta: flush_handlers

- name: Start Grafana, and wait for it
  when: not ansible_check_mode
  block:
    - name: Start Grafana
      ansible.builtin.systemd:
        name: grafana-server
        state: started
        enabled: true
        daemon_reload: true

    # It sends nothing secret, and a certificate that was supplied need not name loopback.
    - name: Wait for Grafana
      ansible.builtin.uri:
        url: https://127.0.0.1:{{ lab_grafana_port }}/api/health
        validate_certs: false
        use_proxy: false
      register: grafana_health
      until: grafana_health.status == 200
      retries: 60
      delay: 2

    - name: Check its data source
      ansible.builtin.import_tasks: query.yml
