crisol_name: "{{ inventory_hostname | regex_replace('[^A-Za-z0-9_.-]', '-') | truncate(64, true, '', 0) }}"
crisol_builds: /usr/local/lib/crisol
crisol_build: "{{ crisol_builds }}/crisol-{{ lab_layout.binary[:12] }}"
# A core that ingests takes about this much.
crisol_mb_per_core: 256
crisol_cores_in_memory: "{{ (crisol_memory_mb | int - crisol_page_cache_mb | int) // crisol_mb_per_core }}"
crisol_service:
  name: crisol-node
  description: Crisol node
  command: [/usr/local/bin/crisol, node, --config, /etc/crisol-node/node.toml]
  data: "{{ crisol_data_dir }}"
  ports: ["{{ lab_metrics_port }}"]
  health: http://127.0.0.1:{{ lab_metrics_port }}/health
  settings:
    EnvironmentFile: /etc/crisol-node/*.env
    Slice: crisol.slice
    CPUQuota: "{{ 100 * crisol_cores | int }}%"
    MemoryMax: "{{ crisol_memory_mb }}M"
    MemorySwapMax: 0
    Nice: "{{ crisol_nice }}"
    OOMScoreAdjust: 500
    LimitNOFILE: 65536
    # It drains for 30 s at most.
    TimeoutStopSec: 45
crisol_is_crawler: "{{ crisol_crawl | bool and inventory_hostname == lab_layout.crawler }}"
crisol_crawl_timer: /etc/systemd/system/crisol-crawl.timer
crisol_crawl_job:
  name: crisol-crawl
  description: Crawl the gazette each day
  login: admin.env.j2
  time: "{{ crisol_crawl_time }}"
  delay: 15m
crisol_is_follower: "{{ crisol_follow | bool and inventory_hostname == lab_layout.crawler }}"
crisol_follow_timer: /etc/systemd/system/crisol-follow.timer
crisol_follow_job:
  name: crisol-follow
  description: Run Crisol's standing searches every 15 minutes
  login: sender.env.j2
  time: "*:0/15"
  delay: 0
crisol_watch_unit: /etc/systemd/system/crisol-watch.service
crisol_watch_words: "{{ [crisol_watch_dir] + crisol_watch_rules | map('regex_replace', '^', '--rules=') | list + crisol_watch_apart.others }}"
crisol_watch_apart: "{{ crisol_watch_options | lab_webhooks_apart }}"
crisol_console_unit: /etc/systemd/system/crisol-console.service
crisol_console_secrets: /etc/crisol-console
crisol_console_user_command: /usr/local/sbin/crisol-console-user
crisol_console_interfaces: "{{ '::' if ':' in lab_addresses[inventory_hostname] else '0.0.0.0' }}"
crisol_console_words: "{{ ['--listen', crisol_console_interfaces | lab_endpoint(crisol_console_port)] + crisol_console_options }}"
# Another host's variables do not include this role's defaults.
crisol_console_default_port: 8642
crisol_first_console_url: >-
  {% for host in groups.crisol if hostvars[host].crisol_console | default(false) | bool %}{% if loop.first -%}
  https://{{ lab_addresses[host] | lab_endpoint(hostvars[host].crisol_console_port | default(crisol_console_default_port)) }}
  {%- endif %}{% endfor %}
