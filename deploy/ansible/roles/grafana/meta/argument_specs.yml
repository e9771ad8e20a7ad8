argument_specs:
  preflight: &settings
    short_description: Grafana with HTTPS, a generated password and Crisol's dashboards
    options:
      grafana_deb:
        description: Grafana's package, as a file on this machine, for a lab with no way out.
        type: str
      grafana_repository:
        description: Otherwise, the apt repository that it comes from.
        type: str
  main: *settings
