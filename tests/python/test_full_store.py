"""A server's store takes writes until it is full, and a drop then makes room."""

import random
import subprocess
from contextlib import contextmanager

import pytest
from logs import Desk
from rdf import LOAD, query
from rig import NATS_SERVER, Cluster, free_port

MIB = 1 << 20


def start_server(cluster, limit_mib):
    if server := cluster.processes.get("nats"):
        server.terminate()
        server.wait()
    store = f'store_dir: "{cluster.folder}", max_file_store: {limit_mib * MIB}'
    cluster.start_server(f'listen: "127.0.0.1:{cluster.port}"\njetstream {{ {store} }}')


@pytest.fixture
def lab(tmp_path):
    with Cluster(tmp_path) as cluster:
        start_server(cluster, 12)
        cluster.start_node("a")
        yield Desk(tmp_path, cluster)


def noise(desk, seed, mib=1):
    """A table that no compression makes smaller than `mib`."""
    bytes_ = random.Random(seed).randbytes
    rows = "".join(f"{seed},x{bytes_(4096).hex()}\n" for _ in range(256 * mib))
    return desk.write("noise.csv", f"seed,noise\n{rows}")


def replace_twenty_times(desk):
    for seed in range(20):
        desk.ask("ingest", "t", noise(desk, seed), "--replace")
    assert desk.sql("select seed, count(*) from t group by 1") == [[19, 256]]


def fill(desk, mib):
    """Gives the datasets that were stored before the first refusal."""
    for number in range(40):
        answer = desk.ask("ingest", f"t{number}", noise(desk, number, mib), exits=None)
        if "error" in answer:
            assert "is full" in answer["error"]["message"]
            return [f"t{stored}" for stored in range(number)]
    pytest.fail("the store never filled")


def names(desk):
    return [row["name"] for row in desk.ask("datasets")["rows"]]


def test_twenty_replacements_fit_in_a_store_that_holds_six(lab):
    replace_twenty_times(lab)


def test_a_drop_makes_room_in_a_store_that_is_over_its_limit(lab):
    lab.ask("ingest", "small", lab.write("small.csv", "n\n1\n"))
    lab.ask("ingest", "kept", "small.csv")
    lab.ask("ingest", "large", noise(lab, 0, mib=3))
    start_server(lab.cluster, 2)
    # This one leaves the store as full as it was.
    lab.ask("drop", "small", "--yes")
    lab.cluster.processes["a"].kill()
    lab.cluster.processes["a"].wait()
    lab.cluster.start_node("a")
    assert names(lab) == ["kept", "large"]
    lab.ask("drop", "large", "--yes")
    lab.ask("ingest", "large", "small.csv")
    assert (names(lab), lab.sql("select n from large")) == (["kept", "large"], [[1]])


def test_a_refused_query_sets_no_room_aside(lab):
    async def streams(client):
        return {it.config.name for it in await client.jetstream().streams_info()}

    def add(buffer, exits):
        text = lab.write("q.rq", query(*LOAD))
        return lab.ask("stream", "add", "q", text, "--buffer", buffer, exits=exits)

    start_server(lab.cluster, 100)
    lab.ask("stream", "list")
    before = lab.cluster.with_client(streams) - {"KV_crisol-seats"}
    # Its input fits, and then its results do not.
    assert "crisol-out-" in add("90MiB", exits=3)["error"]["message"]
    assert lab.cluster.with_client(streams) - {"KV_crisol-seats"} == before
    add("30MiB", exits=0)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=80m", "crisol-test", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def up(folder):
    desk, port = Desk(folder), free_port()
    desk.variables |= {"HOME": str(folder), "XDG_DATA_HOME": ""}
    with desk.start("up", "--nodes=1", f"--port={port}", f"--nats-server={NATS_SERVER}") as process:
        try:
            assert "is ready" in process.stdout.readline(), process.stderr.read()
            desk.variables["CRISOL_SERVER"] = f"nats://127.0.0.1:{port}"
            yield desk
        finally:
            process.terminate()


def used_share(disk):
    usage = subprocess.check_output(["df", "--output=pcent", disk], text=True)
    return int(usage.split()[-1].rstrip("%")) / 100


def test_up_takes_writes_after_a_restart_with_its_disk_60_percent_full(small_disk):
    with up(small_disk.parent) as desk:
        number = 0
        while used_share(small_disk) < 0.6:
            number += 1
            desk.ask("ingest", f"t{number}", noise(desk, number, mib=2))
    with up(small_disk.parent) as desk:
        desk.ask("ingest", "more", noise(desk, 0))
        desk.ask("drop", "t1", "--yes")
        assert len(names(desk)) == number


def test_up_takes_twenty_replacements_and_a_drop_on_a_small_disk(small_disk):
    with up(small_disk.parent) as desk:
        replace_twenty_times(desk)
        stored = fill(desk, mib=4)
        assert used_share(small_disk) > 0.6
        for name in stored[1:]:
            desk.ask("drop", name, "--yes")
        desk.ask("ingest", "after", noise(desk, 0, mib=4))
        assert names(desk) == ["after", "t", "t0"]


def test_up_drops_a_dataset_from_a_disk_that_something_else_has_filled(small_disk):
    with up(small_disk.parent) as desk:
        desk.ask("ingest", "kept", desk.write("small.csv", "n\n1\n"))
        desk.ask("ingest", "large", noise(desk, 0, mib=8))
        with pytest.raises(OSError, match="No space"):
            (small_disk / "other").write_bytes(bytes(80 * MIB))
        desk.ask("drop", "large", "--yes")
        assert (names(desk), desk.sql("select n from kept")) == (["kept"], [[1]])
        desk.ask("ingest", "after", "small.csv")
