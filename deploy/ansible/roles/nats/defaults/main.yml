nats_binary: ""
nats_data_dir: /var/lib/crisol-nats
nats_route_port: 6222
nats_monitor_port: 8222
nats_replace_ca: false
