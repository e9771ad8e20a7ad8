crisol_data_dir: /var/lib/crisol
# Rounded, since the total differs a little from boot to boot, and a change restarts the node.
crisol_memory_mb: "{{ [ansible_facts.memtotal_mb // 32 * 16, 512] | max }}"
crisol_page_cache_mb: "{{ crisol_memory_mb | int // 4 }}"
crisol_cores: "{{ [[ansible_facts.processor_vcpus - 1, crisol_cores_in_memory | int] | min, 1] | max }}"
crisol_nice: 10
crisol_cpu_weight: 20
crisol_log: info
crisol_queue: predicted
crisol_objects: ""
crisol_objects_variables: {}
crisol_local_copies_mb: 10240
crisol_crawl: false
crisol_crawl_time: "08:30 UTC"
crisol_crawl_options: []
crisol_crawl_proxy: ""
crisol_follow: "{{ crisol_crawl }}"
crisol_smtp: ""
crisol_mail_from: ""
crisol_watch_dir: ""
crisol_watch_rules: []
crisol_watch_options: []
crisol_watch_group: ""
crisol_console: false
crisol_console_port: "{{ crisol_console_default_port }}"
crisol_console_options: []
crisol_console_url: "{{ crisol_first_console_url }}"
