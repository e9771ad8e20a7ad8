grafana_drop_in: /etc/systemd/system/grafana-server.service.d/crisol.conf
grafana_dashboards: /var/lib/grafana/dashboards/crisol
grafana_provisioning: /etc/grafana/provisioning
grafana_secrets: /etc/grafana/crisol
grafana_certificate: "{{ lab_private }}/grafana-{{ inventory_hostname | replace(':', '-') }}"
grafana_database: /var/lib/grafana/grafana.db
grafana_settings:
  - "{{ grafana_drop_in }}"
  - "{{ grafana_secrets }}"
  - "{{ grafana_provisioning }}/datasources/crisol.yml"
  - "{{ grafana_provisioning }}/dashboards/crisol.yml"
