nats_is_clustered: "{{ lab_layout.servers | default([]) | length > 1 }}"
nats_system_program: /usr/sbin/nats-server
nats_own_program: /usr/local/sbin/crisol-nats-server
nats_syncing_versions: " v(2[.][1-9][0-9]|[3-9])"
# Debian 12 has 2.9. A later server that someone has put in its place may have stored what 2.10 cannot read.
nats_is_fetched: >-
  {{ nats_binary == '' and ansible_facts.distribution_release | default('') == 'bookworm'
     and nats_found.results[0].stdout | default('') is not search(nats_syncing_versions) }}
nats_program: "{{ nats_own_program if nats_binary or nats_is_fetched else nats_system_program }}"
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
nats_certificates:
  ca.pem: "{{ lab_state }}/ca.pem"
  server.pem: "{{ lab_private }}/nats-{{ inventory_hostname | replace(':', '-') }}.pem"
  server.key: "{{ lab_private }}/nats-{{ inventory_hostname | replace(':', '-') }}.key"
