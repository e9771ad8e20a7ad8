argument_specs:
  preflight: &settings
    short_description: A Crisol node that gives way to the machine's users
    options:
      crisol_group:
        description: The host's group. Without it, hosts fill groups of four in the inventory's order.
        type: raw
      crisol_data_dir:
        description: Where the node keeps its copies of segments.
        type: str
      crisol_memory_mb:
        description: The most memory that the node can take, in MiB.
        type: int
      crisol_page_cache_mb:
        description: How much of that holds decoded text and index pages.
        type: int
      crisol_cores:
        description: How many tasks it runs at once, and how many cores' time it can take.
        type: int
      crisol_nice:
        description: Its niceness.
        type: int
      crisol_cpu_weight:
        description: Its share of busy cores, against 100 for everyone who is logged in.
        type: int
      crisol_log:
        description: What it writes to the journal.
        type: str
        choices: [error, warn, info, debug]
      crisol_queue:
        description: The order in which jobs get the cores. Give every node the same.
        type: str
        choices: [predicted, msheft, fifo]
      crisol_objects:
        description: The bucket that holds the datasets, as s3://BUCKET/PREFIX. Give every node the same.
        type: str
      crisol_objects_variables:
        description: The AWS_* variables that reach the bucket, with its keys. They are secrets.
        type: raw
      crisol_local_copies_mb:
        description: The most disk that the node's copies of the bucket's files can take, in MiB.
        type: int
      crisol_crawl:
        description: Whether one node crawls the gazette each day.
        type: bool
      crisol_crawl_time:
        description: When, as a systemd calendar time.
        type: str
      crisol_crawl_options:
        description: More arguments for `crisol crawl today`.
        type: list
      crisol_crawl_proxy:
        description: The address of a proxy, if the lab needs one to reach the publisher.
        type: str
      crisol_follow:
        description: Whether the node that would crawl runs the standing searches on a timer. By default, as crisol_crawl.
        type: bool
      crisol_smtp:
        description: The mail server, such as smtps://user:password@mail.example.org. It is a secret.
        type: str
      crisol_mail_from:
        description: The address that mail comes from. crisol_smtp needs it.
        type: str
      crisol_watch_dir:
        description: A folder of this host in which `crisol watch` checks event logs. Set it for that host alone.
        type: str
      crisol_watch_rules:
        description: Sigma files or folders on that host. Without any, the rules are those in the watched folder.
        type: list
      crisol_watch_options:
        description: More arguments for `crisol watch`.
        type: list
      crisol_watch_group:
        description: A group that can read the logs, if not everyone can.
        type: str
      crisol_console:
        description: Whether this host serves the web console, `crisol serve`. Set it in the inventory, for that host.
        type: bool
      crisol_console_port:
        description: The console's port for HTTPS, 1024 or above.
        type: int
      crisol_console_options:
        description: More arguments for `crisol serve`, such as `--public`.
        type: list
      crisol_console_url:
        description: The console's address, for links in messages. By default, that of the first host with a console.
        type: str
  main: *settings
