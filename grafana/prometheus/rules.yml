groups:
  - name: crisol-records
    rules:
      - record: kind_group_stage:crisol_job_core_seconds:rate5m
        expr: sum by (kind, group, stage) (rate(crisol_job_core_seconds_total[5m]))
      - record: kind_group:crisol_job_items:rate5m
        expr: sum by (kind, group) (rate(crisol_job_items_total[5m]))
      - record: kind_group:crisol_efficiency_items_per_core_second:ratio_rate5m
        expr: >-
          kind_group:crisol_job_items:rate5m
          / (sum without (stage) (kind_group_stage:crisol_job_core_seconds:rate5m) > 0)
      - record: kind_group:crisol_inefficiency:ratio_rate5m
        expr: >-
          sum without (stage) (kind_group_stage:crisol_job_core_seconds:rate5m{stage!~"fetch|scan"})
          / (sum without (stage) (kind_group_stage:crisol_job_core_seconds:rate5m) > 0)

  - name: crisol-alerts
    rules:
      - alert: CrisolNodeDown
        expr: up{job="crisol"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The node at {{ $labels.instance }} does not answer."

      - alert: CrisolNodeLostNats
        expr: crisol_nats_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The node at {{ $labels.instance }} runs, and cannot reach NATS."

      - alert: CrisolNodeDiskFailing
        expr: crisol_disk_failing == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The disk of the node at {{ $labels.instance }} is full or failing."

      # A question that is refused as wrong is its asker's fault, and does not count.
      - alert: CrisolJobsFailing
        expr: >-
          sum by (kind) (rate(crisol_jobs_total{outcome=~"failed|busy"}[15m]))
          / sum by (kind) (rate(crisol_jobs_total[15m])) > 0.05
          and sum by (kind) (increase(crisol_jobs_total{outcome=~"failed|busy"}[15m])) >= 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.kind }} jobs fail."

      # Time in the queue was another job's useful time, so it is left out. So is a group with
      # little to do: a question of milliseconds can never fill its cores.
      - alert: CrisolInefficiencyHigh
        expr: >-
          sum by (group) (kind_group_stage:crisol_job_core_seconds:rate5m{stage=~"plan|fuse|idle"})
          / sum by (group) (kind_group_stage:crisol_job_core_seconds:rate5m{stage!="queue"}) > 0.5
          and
          sum by (group) (kind_group_stage:crisol_job_core_seconds:rate5m{stage=~"fetch|scan"}) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} wastes {{ $value | humanizePercentage }} of the core time that it offers."

      - alert: CrisolStreamInputFull
        expr: sum(increase(crisol_stream_overflows_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A stream's input was full, so plain publishes may be lost; see `crisol stream list`."

      - alert: CrisolStreamDatesWrong
        expr: sum(increase(crisol_stream_future_events_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events dated far ahead were set aside; see `crisol stream list`."

      # The gauge is 0 where nobody crawls the latest days.
      - alert: CrisolCrawlStale
        expr: time() - (max(crisol_crawl_last_success_timestamp_seconds) > 0) > 36 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "No crawl has read a recent summary for {{ $value | humanizeDuration }}."

      - alert: CrisolCrawlIncomplete
        expr: max(crisol_crawl_gaps) > 0
        for: 36h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} crawled day(s) lack documents; `crisol verify` lists them."
