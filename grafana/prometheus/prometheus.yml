# For the nodes of `crisol up --metrics 9464`. The rules and dashboards need the job to be named
# `crisol`. Give its targets no label named `group`, `node` or `kind`: the metrics have those.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - rules.yml
scrape_configs:
  - job_name: crisol
    static_configs:
      - targets: ["127.0.0.1:9464", "127.0.0.1:9465", "127.0.0.1:9466", "127.0.0.1:9467"]
