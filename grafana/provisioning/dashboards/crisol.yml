apiVersion: 1
providers:
  - name: Crisol
    folder: Crisol
    type: file
    options:
      path: /var/lib/grafana/dashboards/crisol
