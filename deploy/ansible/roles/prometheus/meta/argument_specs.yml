argument_specs:
  preflight: &settings
    short_description: A Prometheus that scrapes every node and has Crisol's rules
    options:
      prometheus_data_dir:
        description: Where it keeps its samples.
        type: str
      prometheus_retention:
        description: For how long, as in 30d or 1y.
        type: str
      prometheus_listen_all:
        description: Whether other machines can reach it. It has no password.
        type: bool
      prometheus_alertmanagers:
        description: Where it sends alerts, each as HOST:PORT.
        type: list
        elements: str
  main: *settings
