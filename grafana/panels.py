"""What each dashboard shows."""

from dataclasses import dataclass

GROUP = 'group=~"$group"'
CHOSEN = f'crisol_node_info{{{GROUP}, node=~"$node"}}'
WINDOW = "$__rate_interval"


@dataclass
class Panel:
    title: str
    unit: str
    description: str
    # By legend.
    queries: dict[str, str]
    is_figure: bool = False
    is_stacked: bool = False


@dataclass
class Board:
    title: str
    description: str
    panels: list[Panel]


def named(series: str) -> str:
    """Only the chosen nodes' series, each with its node's name."""
    return f"({series} * on (instance) group_left (node) {CHOSEN})"


def node_rate(counter: str) -> str:
    return named(f"rate({counter}[{WINDOW}])")


def items(by: str) -> str:
    return f"sum by ({by}) (rate(crisol_job_items_total{{{GROUP}}}[{WINDOW}]))"


def core_time(by: str, stages: str = ".+") -> str:
    series = f'crisol_job_core_seconds_total{{{GROUP}, stage=~"{stages}"}}'
    return f"sum by ({by}) (rate({series}[{WINDOW}]))"


def ratio(part: str, whole: str) -> str:
    """No value, and no line, while there is nothing to divide by."""
    return f"{part} / ({whole} > 0)"


def inefficiency(by: str) -> str:
    return f"1 - {ratio(core_time(by, 'fetch|scan'), core_time(by))}"


def quantile(rank: float, histogram: str, by: str) -> str:
    buckets = f"sum by (le, {by}) {node_rate(f'{histogram}_bucket')}"
    return f"histogram_quantile({rank}, {buckets}) >= 0"


def share_of(counter: str, rest: str, by: str) -> str:
    part = f"sum by ({by}) {node_rate(counter)}"
    return ratio(part, f"({part} + sum by ({by}) {node_rate(rest)})")


ANY_NODE = " It is for whole groups, so the choice of node does not apply."
MEAN_TASK = ratio(
    f"sum by (node) {node_rate('crisol_task_duration_seconds_sum')}",
    f"sum by (node) {node_rate('crisol_task_duration_seconds_count')}",
)
FAILURES = 'crisol_jobs_total{outcome=~"failed|busy"}'

OVERVIEW = [
    Panel(
        "Nodes",
        "none",
        "Chosen nodes that are connected to NATS, and nodes of any group that do not answer.",
        {
            "connected": f"sum {named('crisol_nats_connected')}",
            "down": 'sum(1 - up{job="crisol"})',
        },
        is_figure=True,
    ),
    Panel(
        "Cores",
        "none",
        "Cores that run a task now, and cores that are offered.",
        {
            "busy": f"sum {named('crisol_busy_cores')}",
            "offered": f"sum {named('crisol_offered_cores')}",
        },
        is_figure=True,
    ),
    Panel(
        "Failed jobs",
        "none",
        "Jobs in the time shown that failed, or found their coordinator busy.",
        {"failed": f"round(sum {named(f'increase({FAILURES}[$__range])')})"},
        is_figure=True,
    ),
    Panel(
        "Incomplete days",
        "none",
        "Days of the gazette that a crawl asked for and lacks. `crisol verify` lists them.",
        {"days": "max(crisol_crawl_gaps)"},
        is_figure=True,
    ),
    Panel(
        "Speed",
        "suffix: items/s",
        "Documents, rows or events covered a second. A job counts when it ends." + ANY_NODE,
        {"{{kind}}": f"{items('kind')} > 0"},
    ),
    Panel(
        "Latency",
        "s",
        "The wall time of jobs that the chosen nodes coordinated.",
        {
            "{{kind}}, median": quantile(0.5, "crisol_job_duration_seconds", "kind"),
            "{{kind}}, 99th percentile": quantile(0.99, "crisol_job_duration_seconds", "kind"),
        },
    ),
    Panel(
        "Jobs and errors",
        "reqps",
        "Jobs by how they ended. `refused` is the asker's fault; `failed` and `busy` are not.",
        {"{{outcome}}": f"sum by (outcome) {node_rate('crisol_jobs_total')}"},
        is_stacked=True,
    ),
    Panel(
        "Work in hand",
        "none",
        "Jobs under way, and tasks that wait for a core. A lasting queue calls for more nodes.",
        {
            "jobs": f"sum {named('crisol_running_jobs')}",
            "queued tasks": f"sum {named('crisol_queued_tasks')}",
        },
    ),
    Panel(
        "Prediction error",
        "percentunit",
        "How far a job's predicted time was from its run time. `network` predicts a kind of job "
        "only while it beats `size`.",
        {
            "{{estimator}}, median": quantile(0.5, "crisol_prediction_error_ratio", "estimator"),
            "{{estimator}}, 90th percentile": quantile(
                0.9, "crisol_prediction_error_ratio", "estimator"
            ),
        },
    ),
    Panel(
        "Ingestion",
        "suffix: items/s",
        "What ingests and crawls have read, by what became of it.",
        {"{{outcome}}": f"sum by (outcome) {node_rate('crisol_ingested_items_total')}"},
        is_stacked=True,
    ),
    Panel(
        "Event logs",
        "suffix: /s",
        "New alerts that watches have stored, and events that were lost to damaged logs.",
        {
            "alerts": f"sum({node_rate('crisol_alerts_total')})",
            "lost events": f"sum({node_rate('crisol_lost_events_total')})",
        },
    ),
    Panel(
        "Cached answers",
        "reqps",
        "Questions that were answered from a coordinator's cache.",
        {"cached": f"sum({node_rate('crisol_cached_answers_total')})"},
    ),
    Panel(
        "Spilling",
        "Bps",
        "What SQL queries have written to disk for lack of memory.",
        {"spilled": f"sum({node_rate('crisol_spilled_bytes_total')})"},
    ),
    Panel(
        "Time since the daily crawl",
        "s",
        "Since a crawl last read a recent day's summary. Empty if none ever has.",
        {"age": "time() - (max(crisol_crawl_last_success_timestamp_seconds) > 0)"},
    ),
]

EFFICIENCY = [
    Panel(
        "Efficiency by group",
        "suffix: items/core·s",
        "Items covered ÷ (cores offered × wall time). Indexes raise it, so it varies with the "
        "questions." + ANY_NODE,
        {"{{group}} {{kind}}": ratio(items("group, kind"), core_time("group, kind"))},
    ),
    Panel(
        "Inefficiency by group",
        "percentunit",
        "1 − time in tasks ÷ (cores offered × wall time). It is high for jobs of milliseconds, "
        "and for jobs that queue." + ANY_NODE,
        {"{{group}} {{kind}}": inefficiency("group, kind")},
    ),
    Panel(
        "Where the time goes",
        "percentunit",
        "The core time offered to jobs. `queue` went to other jobs; `idle` is waiting for "
        "stragglers and messages, or having too few tasks." + ANY_NODE,
        {"{{stage}}": f"{core_time('stage')} / on () group_left () ({core_time('')} > 0)"},
        is_stacked=True,
    ),
    Panel(
        "The fusion tier's share",
        "percentunit",
        "The core time offered that went on fusing, or on waiting for it." + ANY_NODE,
        {"{{kind}}": ratio(core_time("kind", "fuse"), core_time("kind"))},
    ),
    Panel(
        "Stragglers: nodes",
        "suffix:×",
        "Each node's mean task time over the mean of all chosen nodes. Well above 1 is slow.",
        {"{{node}}": f"({MEAN_TASK}) / scalar(avg({MEAN_TASK}))"},
    ),
    Panel(
        "Stragglers: groups",
        "percentunit",
        "The idle share of each group. The others wait for the one that idles least." + ANY_NODE,
        {"{{group}}": ratio(core_time("group", "idle"), core_time("group"))},
    ),
    Panel(
        "Retries",
        "ops",
        "Work given out again: copies of slow tasks, and lost tasks, shares and rounds.",
        {"{{level}}": f"sum by (level) {node_rate('crisol_retries_total')}"},
    ),
    Panel(
        "Text skipped by indexes",
        "percentunit",
        "Of the text in the segments that searches opened, what the pattern never ran on.",
        {
            "skipped": share_of(
                "crisol_index_skipped_bytes_total", "crisol_index_examined_bytes_total", ""
            )
        },
    ),
    Panel(
        "The latest jobs' efficiency",
        "suffix: items/core·s",
        "For each kind, the latest job of each chosen coordinator, averaged.",
        {"{{kind}}": f"avg by (kind) {named('crisol_efficiency_items_per_core_second')}"},
    ),
    Panel(
        "The latest jobs' inefficiency",
        "percentunit",
        "For each kind, the latest job of each chosen coordinator, averaged.",
        {"{{kind}}": f"avg by (kind) {named('crisol_inefficiency_ratio')}"},
    ),
]


def by_node(title: str, unit: str, description: str, query: str) -> Panel:
    return Panel(title, unit, description, {"{{node}}": query})


NODES = [
    Panel(
        "Cores by caller",
        "none",
        "The cores that each caller's tasks keep busy on the chosen nodes.",
        {"{{caller}}": f"sum by (caller) {node_rate('crisol_caller_core_seconds_total')}"},
        is_stacked=True,
    ),
    by_node(
        "Use of cores",
        "percentunit",
        "Time in tasks ÷ cores offered. Short questions may run two tasks beyond the cores.",
        named(ratio(f"rate(crisol_task_duration_seconds_sum[{WINDOW}])", "crisol_offered_cores")),
    ),
    by_node(
        "Queued tasks",
        "none",
        "A group's queue is on the node that splits for it.",
        named("crisol_queued_tasks"),
    ),
    by_node(
        "Task time",
        "s",
        "The 95th percentile. Searches aim at 50 ms, and ingests take seconds.",
        quantile(0.95, "crisol_task_duration_seconds", "node"),
    ),
    by_node(
        "Processor",
        "suffix: cores",
        "What the whole process uses. Well below its time in tasks, something else has the cores.",
        node_rate("process_cpu_seconds_total"),
    ),
    by_node("Memory", "bytes", "Resident, cache included.", named("process_resident_memory_bytes")),
    by_node("Page cache", "bytes", "Bounded by `--page-cache`.", named("crisol_page_cache_bytes")),
    by_node(
        "Page cache hits",
        "percentunit",
        "If this is low while the cache is full, raise `--page-cache`.",
        share_of("crisol_page_cache_hits_total", "crisol_page_cache_misses_total", "node"),
    ),
    by_node(
        "Fetched from NATS",
        "Bps",
        "Segments copied to the node's disk, after a write or a change of groups.",
        node_rate("crisol_fetched_bytes_total"),
    ),
    by_node(
        "Ingested",
        "Bps",
        "Source bytes of the ingests that the node coordinated.",
        node_rate("crisol_ingested_bytes_total"),
    ),
    by_node("Open files", "none", "It should level off.", named("process_open_fds")),
    by_node(
        "Nodes heard",
        "none",
        "How many nodes each takes for alive. They should all agree.",
        named("crisol_live_nodes"),
    ),
    by_node("Uptime", "s", "A drop is a restart.", named("(time() - process_start_time_seconds)")),
]

BOARDS = [
    Board("Overview", "Speed, latency, errors and nodes.", OVERVIEW),
    Board("Efficiency", "How much of the cluster is wasted, and why.", EFFICIENCY),
    Board("Nodes", "Each node's cores, memory and caches.", NODES),
]
