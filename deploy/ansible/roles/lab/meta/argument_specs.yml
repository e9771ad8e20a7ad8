argument_specs:
  plan:
    short_description: Decide what runs where, and make the secrets
    options:
      lab_analysts:
        description: Each gets a login that can only ask questions.
        type: list
        elements: str
      lab_nats_servers:
        description: How many of the `always_on` hosts run NATS. It cannot change while they hold data.
        type: int
        choices: [1, 3]
      lab_grafana:
        description: Whether to set Grafana up beside Prometheus.
        type: bool
      lab_nats_port:
        description: Where NATS takes nodes and clients.
        type: int
      lab_metrics_port:
        description: Where each node serves /metrics and /health.
        type: int
      lab_prometheus_port:
        description: Where Prometheus listens.
        type: int
      lab_grafana_port:
        description: Where Grafana listens, with HTTPS.
        type: int
      lab_state_dir:
        description: The folder on this machine for the secrets and the plan.
        type: path
      lab_ca_cert:
        description: The certificate of your own authority. If empty, one is made.
        type: str
      lab_ca_key:
        description: Its key, with no passphrase. Without it, you supply the servers' certificates.
        type: str
      lab_cert_names:
        description: More names or addresses by which people reach the servers.
        type: list
        elements: str
      lab_address:
        description: How other machines reach a host, if not by its `ansible_host` or its name.
        type: str
      lab_binary:
        description: The `crisol` to install. If empty, it is built from this checkout.
        type: str
      lab_package:
        description: An archive from scripts/package, to install in place of a binary alone.
        type: str
      lab_remove_data:
        description: Whether remove.yml deletes the data too.
        type: bool
