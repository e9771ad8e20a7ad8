"""Jobs that are cancelled or late, while a task of theirs does not stop."""

import json

import pytest
from logs import Desk
from rig import ROOT, SAMPLES, Cluster, wait_until

FOR_EVER = "scan=sleep(600000)"
WELLS = ROOT / "examples/tables/wells.csv"


@pytest.mark.parametrize(
    "command",
    [
        ["search", "faro", "boe"],
        ["search", "faro", SAMPLES],
        ["ingest", "other", SAMPLES],
        ["sql", f"select count(*) from '{WELLS}'"],
    ],
)
def test_a_command_in_one_process_ends_without_its_task(desk, command):
    desk.ask("ingest", "boe", SAMPLES)
    late = desk.start(*command, "--timeout", "300ms", "--format", "json", FAILPOINTS=FOR_EVER)
    try:
        error = json.loads(late.communicate(timeout=90)[0])["error"]
    finally:
        late.kill()
    assert (late.returncode, error["code"]) == (3, "timeout") and "300ms" in error["message"]
    assert [row["name"] for row in desk.ask("datasets")["rows"]] == ["boe"]


def test_a_job_is_listed_for_as_long_as_it_keeps_a_core(tmp_path):
    def listed():
        keys = ["kind", "dataset", "activity", "coordinator"]
        return [[row[key] for key in keys] for row in desk.ask("jobs")["rows"]]

    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("head", "--roles", "coordinator,splitter,fusioner")
        cluster.start_node("first", "--roles", "worker")
        desk = Desk(tmp_path, cluster)
        desk.ask("ingest", "boe", SAMPLES)
        assert listed() == []
        cluster.processes["first"].terminate()
        cluster.processes["first"].wait()
        cluster.start_node("deaf", "--roles", "worker", FAILPOINTS=FOR_EVER)

        late = desk.ask("search", "faro", "boe", "--timeout", "2s", exits=3)
        assert late["error"]["code"] == "timeout"
        wait_until(lambda: listed() == [["search", "boe", "stopping", "head"]])
        cluster.processes["deaf"].kill()
        assert listed() == []
