rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the records add up every coordinator, and leave out a group with no jobs
    interval: 1m
    input_series:
      - {series: 'crisol_job_items_total{instance="a", kind="search", group="g0"}', values: 0+6000x10}
      - {series: 'crisol_job_items_total{instance="b", kind="search", group="g0"}', values: 0+18000x10}
      - {series: 'crisol_job_items_total{instance="a", kind="search", group="g1"}', values: 0x10}
      - series: 'crisol_job_core_seconds_total{instance="a", kind="search", group="g0", stage="scan"}'
        values: 0+120x10
      - series: 'crisol_job_core_seconds_total{instance="b", kind="search", group="g0", stage="fetch"}'
        values: 0+60x10
      - series: 'crisol_job_core_seconds_total{instance="b", kind="search", group="g0", stage="idle"}'
        values: 0+60x10
      - series: 'crisol_job_core_seconds_total{instance="a", kind="search", group="g1", stage="idle"}'
        values: 0x10
    promql_expr_test:
      - expr: kind_group:crisol_efficiency_items_per_core_second:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{kind="search", group="g0"}', value: 100}]
      - expr: kind_group:crisol_inefficiency:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{kind="search", group="g0"}', value: 0.25}]

  - name: a node that stays away is reported, and one that restarts is not
    interval: 1m
    input_series:
      - {series: 'up{job="crisol", instance="gone"}', values: 1 0x10}
      - {series: 'up{job="crisol", instance="restarted"}', values: 1x6 0 0 0 0}
      - {series: 'up{job="other", instance="printer"}', values: 0x10}
      - {series: 'crisol_nats_connected{instance="cut"}', values: 1 0x10}
      - {series: 'crisol_nats_connected{instance="blinked"}', values: 1x8 0 0}
    alert_rule_test:
      - alertname: CrisolNodeDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: crisol, instance: gone}
            exp_annotations: {summary: The node at gone does not answer.}
      - alertname: CrisolNodeLostNats
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: cut}
            exp_annotations: {summary: "The node at cut runs, and cannot reach NATS."}

  - name: a disk that stays full is reported
    interval: 1m
    input_series:
      - {series: 'crisol_disk_failing{instance="full"}', values: 0 1x10}
      - {series: 'crisol_disk_failing{instance="freed"}', values: 1x8 0 0}
    alert_rule_test:
      - alertname: CrisolNodeDiskFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations: {summary: The disk of the node at full is full or failing.}

  - name: failed jobs are reported, and refused ones are not
    interval: 1m
    input_series:
      - {series: 'crisol_jobs_total{kind="ingest", outcome="answered"}', values: 0+3x30}
      - {series: 'crisol_jobs_total{kind="ingest", outcome="failed"}', values: 0+1x30}
      - {series: 'crisol_jobs_total{kind="search", outcome="refused"}', values: 0+99x30}
      - {series: 'crisol_jobs_total{kind="search", outcome="failed"}', values: 0+1x30}
    alert_rule_test:
      - alertname: CrisolJobsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, kind: ingest}
            exp_annotations: {summary: 25% of ingest jobs fail.}

  - name: waste is reported, and neither a queue nor a quiet group is
    interval: 1m
    input_series:
      - {series: 'crisol_job_core_seconds_total{group="wasteful", stage="scan"}', values: 0+60x60}
      - {series: 'crisol_job_core_seconds_total{group="wasteful", stage="idle"}', values: 0+180x60}
      - {series: 'crisol_job_core_seconds_total{group="crowded", stage="scan"}', values: 0+240x60}
      - {series: 'crisol_job_core_seconds_total{group="crowded", stage="queue"}', values: 0+900x60}
      - {series: 'crisol_job_core_seconds_total{group="crowded", stage="idle"}', values: 0+9x60}
      - {series: 'crisol_job_core_seconds_total{group="quiet", stage="scan"}', values: 0+1x60}
      - {series: 'crisol_job_core_seconds_total{group="quiet", stage="idle"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: CrisolInefficiencyHigh, eval_time: 20m}
      - alertname: CrisolInefficiencyHigh
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, group: wasteful}
            exp_annotations: {summary: Group wasteful wastes 75% of the core time that it offers.}

  - name: a daily crawl that stops, or leaves gaps, is reported
    interval: 4m
    input_series:
      - {series: 'crisol_crawl_last_success_timestamp_seconds{instance="a"}', values: 3600x700}
      - {series: 'crisol_crawl_last_success_timestamp_seconds{instance="new"}', values: 0x700}
      - {series: 'crisol_crawl_gaps{instance="a"}', values: 2x700}
    alert_rule_test:
      - {alertname: CrisolCrawlStale, eval_time: 30h}
      - {alertname: CrisolCrawlIncomplete, eval_time: 30h}
      - alertname: CrisolCrawlStale
        eval_time: 40h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No crawl has read a recent summary for 1d 15h 0m 0s.}
      - alertname: CrisolCrawlIncomplete
        eval_time: 40h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "2 crawled day(s) lack documents; `crisol verify` lists them."}

  - name: a cluster with no daily crawl is not stale
    interval: 4m
    input_series:
      - {series: crisol_crawl_last_success_timestamp_seconds, values: 0x700}
    alert_rule_test:
      - {alertname: CrisolCrawlStale, eval_time: 40h}

  - name: a full input and wrong dates are reported for an hour
    interval: 1m
    input_series:
      - {series: 'crisol_stream_overflows_total{instance="a"}', values: 0x10 1x100}
      - {series: 'crisol_stream_future_events_total{instance="a"}', values: 0x10 3x100}
    alert_rule_test:
      - {alertname: CrisolStreamInputFull, eval_time: 5m}
      - alertname: CrisolStreamInputFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A stream's input was full, so plain publishes may be lost; see `crisol stream list`."}
      - alertname: CrisolStreamDatesWrong
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Events dated far ahead were set aside; see `crisol stream list`."}
      - {alertname: CrisolStreamInputFull, eval_time: 90m}
