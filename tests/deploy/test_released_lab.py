"""A lab of one machine that the first release's playbooks set up, on NATS 2.9, and its upgrade."""

import os
import subprocess
from pathlib import Path

import pytest
from lab import Lab, changes
from machines import Room, wait_until
from rig import ROOT, SAMPLES

RELEASE = "97266eb"
QUESTION = ["report", "signatures", "boe", "--no-cache"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, grafana_deb):
    folder = tmp_path_factory.mktemp("lab")
    released = subprocess.check_output(["git", "archive", RELEASE, "deploy", "grafana"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=released, check=True)
    with Room(1, Path(os.environ["CRISOL_LAB_IMAGE"]), folder) as room:
        room["lab1"].wait_for_boot()
        lab = Lab(room, folder)
        lab.nodes = {"lab1": {}}
        lab.always_on = ["lab1"]
        lab.variables |= {"lab_binary": os.environ["CRISOL"], "grafana_deb": grafana_deb}
        lab.play(folder / "deploy" / "ansible" / "site.yml")
        yield lab


def server(lab):
    return lab.get("lab1", "127.0.0.1:8222/varz")


def test_a_server_that_syncs_takes_the_data_over(lab):
    assert server(lab)["version"].startswith("2.9.")
    for name in ["boe", "dropped"]:
        lab.answer("admin", "ingest", name, SAMPLES)
    lab.answer("admin", "drop", "dropped", "--yes")
    lab.answer("admin", "stream", "add", "alert", ROOT / "examples" / "streams" / "alert.rq")
    expected = lab.answer("analyst1", *QUESTION)["rows"]

    output = lab.play("site.yml", fails=True, nats_debian_mirror="file:/srv/none")
    assert "Set nats_debian_mirror" in output
    assert server(lab)["version"].startswith("2.9.")

    lab.play("site.yml", "--diff")
    store = server(lab)["jetstream"]["config"]
    assert server(lab)["version"].startswith("2.10.") and store["sync_always"]
    config = lab.room["lab1"].run("sudo grep max_file_store /etc/crisol-nats/nats.conf")
    assert config == f"max_file_store: {store['max_storage']}"
    assert [row["name"] for row in lab.answer("admin", "datasets")["rows"]] == ["boe"]
    assert [row["name"] for row in lab.answer("admin", "stream", "list")["rows"]] == ["alert"]
    assert lab.answer("analyst1", *QUESTION)["rows"] == expected
    # This reads the server's copy, and not the node's.
    lab.answer("admin", "export", "boe", lab.folder / "backup")
    assert len(list(lab.folder.glob("backup/*/*.xml"))) == len(list(SAMPLES.glob("*.xml")))


def test_only_prometheus_reads_the_metrics(lab):
    ask = "curl -s -o /dev/null -w '%{http_code}' lab1:9464"
    assert lab.room["lab1"].run(f"{ask}/metrics") == "401"
    assert lab.room["lab1"].run(f"{ask}/health") == "200"
    token = (lab.state / "private" / "_metrics.password").read_text().strip()
    assert token not in lab.room["lab1"].run("curl -sf 127.0.0.1:9090/api/v1/status/config")
    now = lab.room["lab1"].run("date -u +%FT%T")

    def is_scraped():
        (target,) = lab.prometheus("targets")["activeTargets"]
        return target["health"] == "up" and target["lastScrape"] > now

    wait_until(is_scraped, seconds=120)


def test_an_ingest_outlives_a_power_cut(lab):
    machine = lab.room["lab1"]
    machine.run("sync")
    lab.answer("admin", "ingest", "fresh", SAMPLES)
    machine.cut_the_power()
    machine.switch_on()
    machine.wait_for_boot()
    wait_until(lambda: lab.crisol("analyst1", "datasets").returncode == 0)
    assert lab.answer("analyst1", "search", "indulta", "fresh")["total"] == 3


def test_another_run_needs_no_mirror_and_changes_nothing(lab):
    assert changes(lab.play("site.yml", nats_debian_mirror="file:/srv/none")) == {}


def test_a_server_that_does_not_sync_is_refused(lab):
    earlier = lab.folder / "nats-2.9"
    earlier.write_text("#!/bin/sh\necho nats-server: v2.9.25\n")
    assert "loses writes in a power cut" in lab.play("site.yml", fails=True, nats_binary=earlier)
    assert "v2.10." in lab.room["lab1"].run("/usr/local/sbin/crisol-nats-server --version")


def test_a_data_source_that_does_not_answer_fails_the_play(lab):
    lab.room["lab1"].run("sudo touch /var/lib/grafana/no-plugin")
    assert "its data source does not answer" in lab.play("site.yml", fails=True)
