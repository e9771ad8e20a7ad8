lab_analysts: [analyst1]
lab_nats_servers: 1
lab_grafana: true
lab_nats_port: 4222
lab_metrics_port: 9464
lab_prometheus_port: 9090
lab_grafana_port: 3000
lab_state_dir: "{{ hostvars[groups.always_on[0]].inventory_file | splitext | first }}.state"
lab_ca_cert: ""
lab_ca_key: ""
lab_cert_names: []
lab_binary: ""
lab_package: ""
lab_remove_data: false
