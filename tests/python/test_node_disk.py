"""A node whose disk is full or failing."""

import json
import os
import resource
import shutil
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig import ROOT, SAMPLES, Cluster, free_port, wait_until

SEARCH = {"dataset": "boe", "pattern": "indulta", "no_cache": True}
WELLS = ROOT / "examples/tables/wells.csv"


def states(cluster):
    return {row["name"]: row["state"] for row in cluster.answer("status")["rows"]}


def start_on_small_disk(cluster, name, *options):
    """The mount is the node's own and ends with it. Gives a way into it."""
    disk = cluster.folder / name
    disk.mkdir()
    script = 'mount -t tmpfs -o size=4m small "$0" && exec "$@"'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs")
    node = [os.environ["CRISOL"], "node", "--name", name, "--server", cluster.url, "--data", disk]
    cluster.start(name, [*mounted, *node, *options], "node is ready")
    return Path(f"/proc/{cluster.processes[name].pid}/root{disk}")


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(b"x" * (5 << 20))


def limit_files(cluster, name, most_bytes):
    limits = (most_bytes, resource.RLIM_INFINITY)
    resource.prlimit(cluster.processes[name].pid, resource.RLIMIT_FSIZE, limits)


def get(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        yield cluster


@pytest.mark.parametrize("group", ["g0", "g1"], ids=["in a group", "alone in its group"])
def test_the_others_do_its_work_until_it_has_room(cluster, group):
    port = free_port()
    cluster.start_node("sound", "--group", "g0")
    disk = start_on_small_disk(cluster, "small", "--group", group, "--metrics", str(port))
    wait_until(lambda: states(cluster) == {"sound": "ready", "small": "ready"})
    fill(disk)
    assert cluster.answer("ingest", "boe", SAMPLES)["added"] == 8
    assert cluster.answer("ingest", "wells", WELLS)["added"] == 8
    assert [cluster.request("crisol.ask.search", SEARCH).get("total") for _ in range(20)] == [
        3
    ] * 20
    assert cluster.answer("sql", "select count(*) as n from wells")["rows"] == [{"n": 8}]

    wait_until(lambda: states(cluster) == {"sound": "ready", "small": "disk_failing"})
    [warning] = cluster.answer("status")["warnings"]
    assert warning["code"] == "disk_failing"
    assert "node small" in warning["message"] and "No space" in warning["message"]
    assert get(port, "/health") == (503, "the disk is full or failing\n")
    assert "\ncrisol_disk_failing 1\n" in get(port, "/metrics")[1]

    (disk / "filler").unlink()
    wait_until(lambda: states(cluster)["small"] == "ready")
    assert get(port, "/health")[0] == 200
    cluster.processes["sound"].terminate()
    cluster.processes["sound"].wait()
    assert cluster.answer("search", "indulta", "boe", "--no-cache")["total"] == 3


def start_without_manifests(cluster, name, *options):
    """Its probes pass, and it cannot write a manifest of `boe`."""
    copies = cluster.folder / name / "copies/0/boe"
    copies.mkdir(parents=True)
    (copies / "manifests").touch()
    cluster.start_node(name, "--data", cluster.folder / name, *options)


def test_a_coordinator_that_finds_out_during_a_job_passes_it_on(cluster):
    start_without_manifests(cluster, "bad", "--roles", "coordinator")
    cluster.start_node("slow", "--roles", "splitter,worker,fusioner", FAILPOINTS="task=pause")
    with ThreadPoolExecutor() as pool:
        ingest = pool.submit(cluster.answer, "ingest", "boe", SAMPLES)
        wait_until(lambda: cluster.answer("jobs")["total"] == 1)
        cluster.start_node("sound")
        cluster.processes["slow"].kill()
        assert ingest.result()["added"] == 8
    assert "job goes to another coordinator" in cluster.log("bad")
    assert cluster.answer("search", "indulta", "boe")["total"] == 3


def test_a_list_of_datasets_is_whole_or_an_error(cluster):
    cluster.start_node("sound")
    cluster.answer("ingest", "boe", SAMPLES)
    start_without_manifests(cluster, "bad")
    assert cluster.answer("datasets")["rows"][0]["rows"] == 8
    cluster.processes["sound"].terminate()
    cluster.processes["sound"].wait()
    error = json.loads(cluster.crisol("datasets").stdout)["error"]
    assert error["code"] == "io" and "node bad: " in error["message"]


def test_with_no_other_node_the_error_names_it_and_status_still_answers(cluster):
    disk = start_on_small_disk(cluster, "small")
    cluster.answer("ingest", "boe", SAMPLES)
    fill(disk)
    wait_until(lambda: states(cluster) == {"small": "disk_failing"})
    assert cluster.request("crisol.ask.search", SEARCH)["total"] == 3
    ran = cluster.crisol("ingest", "wells", WELLS)
    error = json.loads(ran.stdout)["error"]
    assert (ran.returncode, error["code"]) == (3, "io")
    assert "node small: " in error["message"] and "No space" in error["message"]
    (disk / "filler").unlink()
    assert cluster.answer("ingest", "wells", WELLS)["added"] == 8


def test_a_disk_with_room_for_small_files_only(cluster):
    cluster.start_node("sound", "--group", "g0")
    cluster.start_node("tight", "--group", "g0", "--data", cluster.folder / "tight")
    limit_files(cluster, "tight", 200_000)
    table = cluster.folder / "noise.csv"
    table.write_text("code\n" + "".join(f"x{os.urandom(16).hex()}\n" for _ in range(20_000)))
    assert cluster.answer("ingest", "noise", table)["added"] == 20_000
    query = {"query": "select count(distinct code) as n from noise", "no_cache": True}
    for _ in range(10):
        assert cluster.request("crisol.ask.sql", query).get("rows") == [{"n": 20_000}]
    wait_until(lambda: states(cluster)["tight"] == "disk_failing")
    limit_files(cluster, "tight", resource.RLIM_INFINITY)
    wait_until(lambda: states(cluster)["tight"] == "ready")
