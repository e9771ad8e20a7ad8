prometheus_service:
  name: crisol-prometheus
  description: Prometheus for Crisol
  command:
    - /usr/bin/prometheus
    - --config.file=/etc/crisol-prometheus/prometheus.yml
    - --storage.tsdb.path={{ prometheus_data_dir }}
    - --storage.tsdb.retention.time={{ prometheus_retention }}
    - --web.listen-address={{ '' if prometheus_listen_all | bool else '127.0.0.1' }}:{{ lab_prometheus_port }}
  data: "{{ prometheus_data_dir }}"
  ports: ["{{ lab_prometheus_port }}"]
  health: http://127.0.0.1:{{ lab_prometheus_port }}/-/ready
  settings:
    Nice: 5
    MemoryMax: 50%
    LimitNOFILE: 8192
