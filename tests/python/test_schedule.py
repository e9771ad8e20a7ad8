"""The history of jobs, predictions, priorities, and the benchmark of the queue's policies."""

import csv
import json
import shutil
import statistics
from collections import defaultdict

import pytest
from logs import Desk
from rig import ROOT, SAMPLES, Cluster, wait_until
from scipy.stats import PermutationMethod, wilcoxon

WELLS = ROOT / "examples/tables/wells.csv"
QUERY = "select use, count(*) from wells where depth_m > 1 group by 1"


def history(data, whose, kind):
    path = data / "history" / whose / f"{kind}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_job_is_recorded_and_explain_predicts_from_it(desk):
    desk.run("search", "faro", SAMPLES)
    desk.run("sql", f"select * from '{WELLS}'")
    assert not (desk.folder / "data").exists()
    desk.run("ingest", "wells", WELLS)
    assert "predicted" not in desk.run("sql", QUERY, "--explain")

    stats = desk.ask("sql", QUERY)["stats"]
    assert desk.ask("sql", QUERY)["stats"]["cached"]
    desk.run("sql", "select cast(max(name) as integer) from wells", exits=2)
    [record] = history(desk.folder / "data", "local", "sql")
    profile = record["profile"]
    assert record["run_ms"] == stats["run_ms"] <= stats["elapsed_ms"]
    assert [profile[key] for key in ("mode", "rows", "columns")] == ["memory", 8, 2]
    assert profile["bytes"] > 0 and profile["free_bytes"] > 0 and profile["cores"] > 0
    assert profile["complexity"]["group_keys"] == profile["complexity"]["filters"] == 1

    explained = desk.ask("sql", QUERY, "--explain")["stats"]
    assert explained["predicted_ms"] == pytest.approx(record["run_ms"], abs=0.002)
    assert "predicted time: " in desk.run("sql", QUERY, "--explain")
    assert "predicted time: " in desk.run("sql", f"explain {QUERY}")
    assert "predicted" not in desk.run("sql", QUERY)


def test_a_stored_history_trains_the_network(desk):
    """In it, a join takes 900 ms and any other query 100, whatever their size."""
    desk.run("ingest", "wells", WELLS)
    shutil.copytree(ROOT / "tests/stored/history/format-1", desk.folder / "data/history/local/",
                    dirs_exist_ok=True)  # fmt: skip
    joined = "select count(*) from wells a join wells b using (name)"
    plain, join = [desk.ask("sql", query, "--explain")["stats"] for query in (QUERY, joined)]
    assert plain["predicted_by"] == join["predicted_by"] == "network"
    assert join["predicted_ms"] > 3 * plain["predicted_ms"]


def test_a_node_trains_keeps_its_history_and_shows_predictions_in_jobs(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a")
        desk = Desk(tmp_path, cluster)
        desk.run("ingest", "boe", SAMPLES)
        search = {"dataset": "boe", "pattern": "faro", "no_cache": True, "priority": -3}
        stats = [cluster.request("crisol.ask.search", search)["stats"] for _ in range(40)]
        assert "predicted_ms" not in stats[0] and stats[-1]["predicted_ms"] > 0
        wait_until(lambda: "network is trained" in cluster.log("a"))
        wait_until(lambda: len(history(tmp_path, "node", "search")) == 40)

        cluster.processes["a"].kill()
        cluster.processes["a"].wait()
        cluster.start_node("b", "--queue", "MSHEFT", FAILPOINTS="task=sleep(60000)")
        with desk.start("search", "faro", "boe", "--priority", "-7") as slow:
            jobs = []

            def is_predicted():
                jobs[:] = desk.ask("jobs")["rows"]
                return jobs and jobs[0]["predicted_ms"] is not None

            wait_until(is_predicted)
            slow.terminate()
        assert jobs[0]["priority"] == -7 and jobs[0]["predicted_by"] in ("size", "network")


def test_every_question_takes_a_priority(desk_anywhere):
    rules, logs = ROOT / "examples/rules", ROOT / "examples/events"
    for command in [
        ["ingest", "boe", SAMPLES],
        ["ingest", "wells", WELLS],
        ["ingest", "logs", logs],
        ["search", "faro", "boe"],
        ["report", "pardons", "boe"],
        ["sql", QUERY],
        ["near", "wells", "--at", "40,-3", "-k", "2"],
        ["within", "wells", "--at", "40,-3", "--radius", "99km"],
        ["detect", "logs", "--rules", rules],
    ]:
        answer = desk_anywhere.ask(*command, "--priority", "-2")
        assert answer.get("added") or answer["total"]
    assert "--priority" in desk_anywhere.refusal("datasets", "--priority", "high")
    assert "fifo, msheft" in desk_anywhere.run("node", "--help")
    assert "not a queue policy" in desk_anywhere.refusal("node", "--queue", "lifo")


def test_the_benchmark_reports_what_its_jobs_took_and_agrees_with_scipy(desk):
    options = ["--size", "0.002", "--jobs", "10", "--repeats", "7", "--load", "3"]
    answer, out = desk.ask("bench", "schedule", "--out", "out", *options), desk.folder / "out"
    laps = defaultdict(list)
    for job in rows_of(out / "jobs.csv"):
        laps[job["policy"], int(job["repeat"])].append(job)
    assert len(laps) == 3 * 7
    for (_, repeat), jobs in laps.items():
        asked = [[[it[key] for key in ("kind", "arrival_ms", "priority", "run_ms")] for it in of]
                 for of in (jobs, laps["fifo", repeat])]  # fmt: skip
        assert len(jobs) == 10 and asked[0] == asked[1]

    def measures(jobs):
        times = [(float(job["turnaround_ms"]), float(job["run_ms"])) for job in jobs]
        waits = [max(whole - run, 0) for whole, run in times]
        return {
            "mean_wait_ms": statistics.mean(waits),
            "mean_turnaround_ms": statistics.mean(whole for whole, _ in times),
            "weighted_turnaround": statistics.mean(whole / run for whole, run in times),
            "longest_wait_ms": max(waits),
        }

    assert len(answer["rows"]) == 4
    for row in answer["rows"]:
        of = {
            policy: [measures(laps[policy, repeat])[row["measure"]] for repeat in range(1, 8)]
            for policy in ("fifo", "msheft", "predicted")
        }
        for policy, figures in of.items():
            assert row[policy] == pytest.approx(statistics.mean(figures), abs=0.006)
        for other in ("fifo", "msheft"):
            tested = wilcoxon(of["predicted"], of[other], method=PermutationMethod())
            assert row[f"p_vs_{other}"] == pytest.approx(tested.pvalue, abs=1e-6)

    predictions = rows_of(out / "predictions.csv")
    assert {it["kind"] for it in predictions} == {"search", "report", "sql", "points", "rules"}
    errors = [abs(float(it["predicted_ms"] or 0) / float(it["run_ms"]) - 1) for it in predictions]
    used = answer["errors"][-1]["used_percent"]
    assert used == pytest.approx(100 * statistics.median(errors), abs=0.06)
    page = (out / "schedule.html").read_text()
    assert "<svg" in page and "Weighted turnaround" in page and "<script" not in page
    assert not (desk.folder / "data").exists()
    assert "0.1 to 100" in desk.refusal("bench", "schedule", "--out", "out", "--load", "nan")
