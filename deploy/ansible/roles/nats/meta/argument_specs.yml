argument_specs:
  preflight: &settings
    short_description: A NATS server with TLS, JetStream, and an account for each analyst
    options:
      nats_binary:
        description: A nats-server of 2.10 or later on this machine, to install in place of the system's package.
        type: str
      nats_debian_mirror:
        description: Where Debian 12 fetches the nats-server of Debian 13. By default, the host's own mirror.
        type: str
      nats_store_mb:
        description: The most that a server stores. With 0, what it holds and nine tenths of the free space.
        type: int
      nats_data_dir:
        description: Where JetStream keeps every dataset.
        type: str
      nats_route_port:
        description: Where three servers reach each other.
        type: int
      nats_monitor_port:
        description: Where the server reports its health, on loopback.
        type: int
      nats_replace_ca:
        description: Whether to go on if the server was set up with another authority.
        type: bool
  main: *settings
