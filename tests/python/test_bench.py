"""`crisol bench scale` runs what it says, and its arithmetic holds. Its speeds are not judged."""

import csv
import html.parser
import os

import pytest
from rig import NATS_SERVER, SAMPLES, Cluster

QUESTIONS = ["search", "pardons", "nationality", "signatures", "faults"]
HERE = {"CRISOL_SERVER": ""}


def bench(cluster, *options, **variables):
    cluster.answer("ingest", "boe", SAMPLES, **variables)
    out = cluster.folder / "out"
    cluster.answer("bench", "scale", "boe", "--out", out, "--runs", "1", *options, **variables)
    with open(out / "scale.csv") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        base = next(it for it in rows if all(it[key] == row[key] for key in ("question", "study")))
        cores, speed = int(row["cores"]), float(row["speed"])
        assert cores == int(row["nodes"]) * int(row["cores_per_node"])
        assert speed == pytest.approx(int(row["items"]) / float(row["seconds"]), rel=0.01)
        assert float(row["efficiency"]) == pytest.approx(speed / cores)
        growth, speed_up = cores / int(base["cores"]), speed / float(base["speed"])
        assert float(row["inefficiency"]) == pytest.approx(1 - speed_up / growth, abs=1e-4)
        assert 0 < float(row["useful"]) <= 1
    return rows, (out / "scale.html").read_text("utf-8")


def values(rows, column):
    return list(dict.fromkeys(row[column] for row in rows))


def tags(page):
    found, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_in_one_process_every_axis_is_covered_and_the_page_stands_alone(tmp_path):
    options = ["--cores", "2", "--nodes", "5", "--copies", "3", "--pattern", "<script>|faro"]
    rows, page = bench(Cluster(tmp_path), *options, **HERE)
    assert values(rows, "question") == QUESTIONS
    assert [values(rows, axis) for axis in ("nodes", "cores_per_node", "copies", "jobs")] == [
        ["1", "5"],
        ["1", "2"],
        ["1", "3"],
        ["1", "4", "8"],
    ]
    assert values(rows, "group_size") == ["4", "flat"]
    assert values(rows, "group_fusioners") == ["true", "false"]
    assert all(int(row["items"]) == 8 * int(row["copies"]) * int(row["jobs"]) for row in rows)

    found = tags(page)
    assert [tag for tag, _ in found].count("svg") == len(QUESTIONS) * 4
    assert not any(tag in ("script", "link") or {"src", "href"} & set(its) for tag, its in found)
    assert all(chart in page for chart in ("Time", "Speed", "Efficiency", "Inefficiency"))


def test_on_a_cluster_each_job_is_held_to_its_nodes_and_cores(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        for name in "abc":
            cluster.start_node(name, "--cores", "2")
        rows, _ = bench(cluster, "--group-size", "2,flat", "--jobs", "2", "--copies", "6")
        assert values(rows, "nodes") == ["1", "2", "3"]
        for row in rows:
            fits = int(row["cores"]) <= len(os.sched_getaffinity(0))
            assert row["mode"] == ("measured" if fits else "oversubscribed")

        def run(**allotment):
            wait = {"tasks": 12, "task_micros": 50_000, "task_items": 1}
            body = {"workload": {"wait": wait}, "allotment": allotment}
            return cluster.request("crisol.admin.bench", body)["stats"]

        assert run(nodes=1, cores=1)["elapsed_ms"] >= 12 * 50
        assert [run(group_size=size)["groups"] for size in (1, 2, 3)] == [3, 2, 1]
        too_many = cluster.crisol("bench", "scale", "boe", "--out", tmp_path, "--nodes", "4")
        assert (too_many.returncode, "more than the 3" in too_many.stderr) == (2, True)


def test_an_emulation_says_so_wherever_it_gives_a_figure(tmp_path):
    options = ["--emulate", "2", "--cores", "1", "--jobs", "1", "--nats-server", NATS_SERVER]
    rows, page = bench(Cluster(tmp_path), *options, **HERE)
    assert (values(rows, "mode"), values(rows, "nodes")) == (["emulated"], ["1", "2"])
    assert page.count("(emulated)") == page.count("<svg") == 1
