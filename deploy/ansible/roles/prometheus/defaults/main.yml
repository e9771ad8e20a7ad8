prometheus_data_dir: /var/lib/crisol-prometheus
prometheus_retention: 30d
prometheus_listen_all: false
prometheus_alertmanagers: []
