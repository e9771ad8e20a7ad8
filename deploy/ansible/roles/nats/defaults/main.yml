nats_binary: ""
nats_debian_mirror: ""
nats_store_mb: 0
nats_data_dir: /var/lib/crisol-nats
nats_route_port: 6222
nats_monitor_port: 8222
nats_replace_ca: false
