nats_is_clustered: "{{ lab_layout.servers | default([]) | length > 1 }}"
nats_program: "{{ '/usr/local/sbin/crisol-nats-server' if nats_binary else '/usr/sbin/nats-server' }}"
nats_service:
  name: crisol-nats
  description: NATS server for Crisol
  command: ["{{ nats_program }}", --config, /etc/crisol-nats/nats.conf]
  data: "{{ nats_data_dir }}"
  ports: "{{ [lab_nats_port, nats_monitor_port] + [nats_route_port] * nats_is_clustered }}"
  health: http://127.0.0.1:{{ nats_monitor_port }}/healthz
  settings:
    # On SIGTERM some versions exit with a failure.
    KillSignal: SIGINT
    LimitNOFILE: 65536
# With --check there may be no program yet.
nats_version: "{{ nats_said.stdout | regex_search('[0-9]+[.][0-9]+[.][0-9]+') or '2.10.0' }}"
nats_certificates:
  ca.pem: "{{ lab_state }}/ca.pem"
  server.pem: "{{ lab_private }}/nats-{{ inventory_hostname | replace(':', '-') }}.pem"
  server.key: "{{ lab_private }}/nats-{{ inventory_hostname | replace(':', '-') }}.key"
