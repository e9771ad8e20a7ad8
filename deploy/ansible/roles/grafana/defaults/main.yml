grafana_deb: ""
grafana_repository: https://apt.grafana.com
