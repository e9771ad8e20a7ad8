"""A real Prometheus on a real cluster under load, and every query that Grafana would send it."""

import asyncio
import contextlib
import json
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter

import pytest
from crawling import User, publish
from publisher import Publisher
from rig import ROOT, SAMPLES, Cluster, free_port, request, wait_until

GRAFANA = ROOT / "grafana"
DASHBOARDS = [json.loads(path.read_text("utf-8")) for path in sorted(GRAFANA.glob("dash*/*.json"))]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"]]
GROUPS = {"a": "g0", "b": "g0", "c": "g1"}
SECRET = "Roldán|kept_to_myself"


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def filled(query, group=".*", node=".*"):
    for name, value in {
        "group": group,
        "node": node,
        "__rate_interval": "10m",
        "__range": "10m",
    }.items():
        query = query.replace(f"${name}", value)
    return query


class Watched:
    """Three nodes in two groups, and the Prometheus that scrapes them."""

    def __init__(self, cluster):
        self.cluster, self.answers = cluster, []
        self.nodes = {name: f"127.0.0.1:{free_port()}" for name in GROUPS}
        cluster.start_server()
        for name, address in self.nodes.items():
            options = ["--group", GROUPS[name], "--cores", "1", "--log-format", "json"]
            cluster.start_node(name, *options, "--metrics", address, FAILPOINTS="task=sleep(20)")

        config = (GRAFANA / "prometheus/prometheus.yml").read_text().replace("15s", "500ms")
        config = config[: config.index("targets:")] + f"targets: {list(self.nodes.values())}\n"
        (cluster.folder / "prometheus.yml").write_text(config)
        shutil.copy(GRAFANA / "prometheus/rules.yml", cluster.folder)
        self.address = f"127.0.0.1:{free_port()}"
        command = ["prometheus", f"--config.file={cluster.folder}/prometheus.yml"]
        command += [f"--storage.tsdb.path={cluster.folder}/tsdb"]
        cluster.start("prometheus", [*command, f"--web.listen-address={self.address}"], "is ready")
        wait_until(
            lambda: self.value("count(count by (instance, group) (crisol_job_items_total))") == 6
        )

    def query(self, query):
        status, body = get(f"http://{self.address}/api/v1/query?query={urllib.parse.quote(query)}")
        assert status == 200, f"{query}: {body}"
        return [
            (one["metric"], float(one["value"][1])) for one in json.loads(body)["data"]["result"]
        ]

    def value(self, query):
        return next((value for _, value in self.query(query)), None)

    def catch_up(self):
        now = time.time()
        wait_until(lambda: self.value("min(timestamp(up))") > now)

    def make_load(self):
        folder, cluster = self.cluster.folder, self.cluster
        # Ingests of their own leave three segments, so that both groups get some.
        samples = sorted(SAMPLES.iterdir())
        for part in (samples[:3], samples[3:6], samples[6:]):
            cluster.answer("ingest", "private_name", *part)
        with Publisher() as site:
            day = time.strftime("%Y%m%d", time.gmtime(time.time() - 86400))
            del site.files[publish(site, day)[0]]
            User(folder, site, cluster.url).crawl(day, exits=3)
        logs, rules = ROOT / "examples/events", ROOT / "examples/rules"
        cluster.answer("watch", logs, "--rules", rules, "--once")
        search = ["search", SECRET, "private_name", "-i", "--no-cache"]
        self.answers = [cluster.answer(*search) for _ in range(12)]
        self.repeats = [cluster.answer("sql", "select count(*) from private_name") for _ in GROUPS]
        self.repeats.append(cluster.answer("sql", "select count(*) from private_name"))
        self.report = cluster.answer("report", "signatures", "private_name")
        assert cluster.crisol("search", "(", "private_name").returncode == 2
        wait_until(lambda: self.value("min(crisol_crawl_gaps)") == 1)
        self.catch_up()


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("watched")) as cluster:
        watched = Watched(cluster)
        watched.make_load()
        yield watched


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_of_a_panel_has_data(watched, panel):
    assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
    assert panel["datasource"]["uid"] == "${datasource}"
    for target in panel["targets"]:
        found = watched.query(filled(target["expr"]))
        assert found and all(abs(value) < float("inf") for _, value in found), found
        # A legend that names a missing label would make several lines look alike.
        for label in [part.split("}}")[0] for part in target["legendFormat"].split("{{")[1:]]:
            assert all(label in labels for labels, _ in found)


def test_the_variables_narrow_the_panels(watched):
    for dashboard in DASHBOARDS:
        variables = {it["name"]: it["query"] for it in dashboard["templating"]["list"]}
        assert list(variables) == ["datasource", "group", "node"]
        series, label = variables["node"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
        assert {of[label] for of, _ in watched.query(filled(series, group="g0"))} == {"a", "b"}
    for target in (target for panel in PANELS for target in panel["targets"]):
        for labels, _ in watched.query(filled(target["expr"], group="g0", node="b")):
            assert (labels.get("group", "g0"), labels.get("node", "b")) == ("g0", "b")


def test_the_counters_and_the_panels_agree_with_the_jobs_own_statistics(watched):
    stats = [answer["stats"] for answer in watched.answers]
    items = sum(answer["searched"] for answer in watched.answers)
    offered = sum(3 * of["elapsed_ms"] for of in stats) / 1000
    in_tasks = sum(of["task_ms"] for of in stats) / 1000
    assert in_tasks >= 12 * 3 * 0.02

    def total(metric, labels=""):
        return watched.value(f'sum({metric}{{kind="search"{labels}}})')

    assert total("crisol_job_items_total") == items == 12 * 8
    assert total("crisol_job_core_seconds_total") == pytest.approx(offered, rel=1e-3)
    stages = Counter()
    for of in stats:
        stages.update(of["time_ms"])
        assert sum(of["time_ms"].values()) == pytest.approx(of["elapsed_ms"], abs=0.01)
    for stage, ms in stages.items():
        seconds = total("crisol_job_core_seconds_total", f', stage="{stage}"')
        assert seconds == pytest.approx(3 * ms / 1000, abs=1e-4)

    def over_groups(title):
        """A panel's lines for searches, each weighted by its group's cores."""
        [target] = next(panel["targets"] for panel in PANELS if panel["title"] == title)
        lines = [
            (of["group"], v)
            for of, v in watched.query(filled(target["expr"]))
            if of["kind"] == "search"
        ]
        return sum(value * list(GROUPS.values()).count(group) for group, value in lines) / 3

    # `rate` extrapolates a little, and not alike for every node.
    assert over_groups("Efficiency by group") == pytest.approx(items / offered, rel=0.03)
    assert over_groups("Inefficiency by group") == pytest.approx(1 - in_tasks / offered, abs=0.03)
    recorded = watched.query('kind_group:crisol_inefficiency:ratio_rate5m{kind="search"}')
    assert len(recorded) == 2


def test_the_headline_gauges_are_those_of_the_latest_job(watched):
    stats, searched = watched.report["stats"], watched.report["searched"]
    offered_ms = stats["cores"] * stats["elapsed_ms"]
    assert stats["efficiency"] == pytest.approx(1000 * searched / offered_ms, rel=1e-3)
    assert stats["inefficiency"] == pytest.approx(1 - stats["task_ms"] / offered_ms, abs=1e-3)
    gauges = {
        "efficiency": "efficiency_items_per_core_second",
        "inefficiency": "inefficiency_ratio",
    }
    for key, gauge in gauges.items():
        of = {labels["group"]: v for labels, v in watched.query(f'crisol_{gauge}{{kind="report"}}')}
        assert (2 * of["g0"] + of["g1"]) / 3 == pytest.approx(stats[key])


def test_other_counters_count_what_was_done(watched):
    def total(series):
        return watched.value(f"sum({series})")

    assert total('crisol_jobs_total{kind="search", outcome="answered"}') == 12
    assert total('crisol_jobs_total{kind="search", outcome="refused"}') == 1
    assert total('crisol_job_duration_seconds_count{kind="search"}') == 12
    assert total('crisol_ingested_items_total{outcome="added"}') == 8 + 2
    assert total("crisol_alerts_total") == 5
    cached = sum(answer["stats"]["cached"] for answer in watched.repeats)
    assert total("crisol_cached_answers_total") == cached > 0
    assert total("crisol_ingested_bytes_total") > sum(p.stat().st_size for p in SAMPLES.iterdir())
    skipped = sum(answer["stats"]["bytes_skipped"] for answer in watched.answers)
    assert total("crisol_index_skipped_bytes_total") == skipped > 0
    assert total("crisol_page_cache_hits_total") > 0 and total("crisol_fetched_bytes_total") > 0
    assert total("crisol_running_jobs + crisol_queued_tasks + crisol_busy_cores") == 0
    assert time.time() - watched.value("min(crisol_crawl_last_success_timestamp_seconds)") < 600


def test_metrics_pass_promtool_and_hold_nothing_that_users_wrote(watched):
    for address in watched.nodes.values():
        _, text = get(f"http://{address}/metrics")
        subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)
        for private in ("kept_to_myself", "private_name", *(it["job"] for it in watched.answers)):
            assert private not in text


def test_json_logs_carry_the_job(watched):
    lines = [json.loads(line) for node in GROUPS for line in watched.cluster.log(node).splitlines()]
    [end] = [it for it in lines if it.get("job") == watched.report["job"] and it["level"] == "INFO"]
    assert (end["kind"], end["outcome"]) == ("report", "answered")


def test_a_queue_busy_cores_and_retries_show_while_they_last(tmp_path):
    port = free_port()

    def metric(name):
        lines = get(f"http://127.0.0.1:{port}/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a", "--cores", "1", "--metrics", str(port))
        cluster.start_node("b", "--cores", "1", "--roles", "worker")
        body = {"workload": {"wait": {"tasks": 40, "task_micros": 200_000, "task_items": 1}}}

        async def ask_twice(client):
            jobs = asyncio.gather(*(request(client, "crisol.admin.bench", body) for _ in range(2)))
            while metric("crisol_queued_tasks") < 50 or metric("crisol_busy_cores") < 1:
                assert not jobs.done()
                await asyncio.sleep(0.05)
            assert metric("crisol_running_jobs") == 2
            cluster.processes["b"].kill()
            return await jobs

        answers = cluster.with_client(ask_twice)
        assert [answer["searched"] for answer in answers] == [40, 40]
        assert all(answer["stats"]["time_ms"]["queue"] > 0 for answer in answers)
        assert metric("crisol_retries_total") >= 1


def test_with_a_token_only_its_bearer_reads_the_metrics(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        address = f"127.0.0.1:{free_port()}"
        cluster.start_node("a", "--metrics", address, CRISOL_METRICS_TOKEN="s3cret")

        def scrape(authorization):
            headers = {"Authorization": authorization}
            return get(urllib.request.Request(f"http://{address}/metrics", headers=headers))

        assert get(f"http://{address}/metrics")[0] == 401
        for wrong in ["Bearer", "Bearer s3cre", "Bearer s3crets", "Basic s3cret", "s3cret"]:
            assert scrape(wrong)[0] == 401
        assert "crisol_nats_connected 1" in scrape("Bearer s3cret")[1]
        assert get(f"http://{address}/health") == (200, "ok\n")
        assert "s3cret" not in cluster.log("a")
        assert "is empty" in cluster.crisol("node", "--check", "--metrics-token=").stdout


def test_health_follows_nats(tmp_path):
    port = free_port()

    def health():
        with contextlib.suppress(OSError):
            return get(f"http://127.0.0.1:{port}/health")[0]

    with Cluster(tmp_path) as cluster:
        cluster.start_node("early", "--metrics", f":{port}", ready="serving metrics")
        assert health() == 503
        cluster.start_server()
        wait_until(lambda: health() == 200)
        # A client that says nothing holds no other back.
        with socket.create_connection(("127.0.0.1", port)):
            assert get(f"http://127.0.0.1:{port}/other")[0] == 404
        taken = cluster.crisol("node", "--metrics", str(port))
        assert (taken.returncode, "cannot serve metrics" in taken.stderr) == (3, True)

        cluster.processes["nats"].send_signal(signal.SIGSTOP)
        wait_until(lambda: health() == 503)
        cluster.processes["nats"].send_signal(signal.SIGCONT)
        wait_until(lambda: health() == 200)
