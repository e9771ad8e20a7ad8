"""A store that misbehaves gives a right answer or a clear error, loses nothing and shows no key."""

import itertools
import os
import random
import resource
import shutil
import subprocess

import pytest
from buckets import KEY_ID, SECRET
from holdings import ids, laptop
from rig import SAMPLES, free_port

PAPERS = sorted(SAMPLES.iterdir())


def failure(desk, *arguments, exits=3, **variables):
    with desk.start(*arguments, **variables) as process:
        said = "".join(process.communicate())
    assert process.returncode == exits, said
    assert not any(secret in said for secret in [KEY_ID, SECRET, "hush", "Signature="])
    return said


@pytest.mark.parametrize("fault", ["503", "slow", "cut", "reply lost", "garbled"])
def test_a_passing_fault_changes_nothing(tmp_path, s3, wire, fault):
    address, draw, spoilt = s3.new_address(), random.Random(fault), set()

    def sometimes(request):
        # Never twice for one object, and a garbled listing would be the server's own lie.
        can_be_garbled = request.method == "GET" and "?" not in request.path
        if request.path in spoilt or (fault == "garbled" and not can_be_garbled):
            spoilt.discard(request.path)
        elif draw.random() < (0.02 if fault == "slow" else 0.3):
            spoilt.add(request.path)
            return fault

    wire.fault = sometimes
    writer, reader = (laptop(tmp_path / name, address, wire.port) for name in "ab")
    for paper in PAPERS[:4]:
        assert writer.ask("ingest", "boe", paper)["added"] == 1
    assert writer.ask("ingest", "boe", SAMPLES)["added"] == 4
    assert reader.ask("search", "indulta", "boe")["total"] == 3
    assert reader.sql("select count(*) from boe where length(xml) > 9") == [[8]]
    backup = s3.new_address()
    reader.run("backup", backup)
    restored = laptop(tmp_path / "c", s3.new_address(), wire.port)
    restored.run("restore", backup)
    assert ids(restored) == [paper.stem for paper in PAPERS]
    assert restored.ask("describe", "boe")["commit"] == 5


def test_each_write_whose_reply_is_lost_is_made_once(tmp_path, s3, wire):
    desk = laptop(tmp_path, s3.new_address(), wire.port)
    turns = itertools.count()
    wire.fault = lambda it: (
        "reply lost" if "if-" in "".join(it.headers) and next(turns) % 2 == 0 else None
    )
    for number in range(1, 4):
        assert (
            desk.ask("ingest", "sales", desk.write(f"{number}.csv", f"id,n\n{number},1\n"))["added"]
            == 1
        )
    assert desk.sql("select count(*) from sales") == [[3]]
    assert desk.ask("describe", "sales")["commit"] == 3
    assert desk.ask("user", "add", "ana")["total"] == 1
    desk.run("drop", "sales", "--yes")


def test_a_store_that_ignores_conditions_is_refused_before_any_write(tmp_path, s3, wire):
    address = s3.new_address()
    laptop(tmp_path, address, s3.port).run("ingest", "boe", SAMPLES)
    before = s3.sizes(address)
    desk = laptop(tmp_path, address, wire.port)
    for condition in ["if-match", "if-none-match"]:
        wire.fault = lambda it, of=condition: "unconditional" if of in it.headers else None
        for command in [
            ["ingest", "other", SAMPLES],
            ["drop", "boe", "--yes"],
            ["backup", f"{address}/copy"],
        ]:
            assert "conditional writes" in failure(desk, *command, exits=2)
    assert s3.sizes(address) == before
    assert desk.ask("search", "indulta", "boe")["total"] == 3


def test_lasting_faults_are_named(tmp_path, s3, wire):
    address = s3.new_address()
    desk = laptop(tmp_path, address, wire.port)
    desk.run("ingest", "boe", PAPERS[0])
    commands = [
        ["search", "a", "boe"],
        ["ingest", "boe", SAMPLES],
        ["datasets"],
        ["backup", "copy"],
    ]
    for command in commands:
        for wrong in [{"AWS_SECRET_ACCESS_KEY": "hush"}, {"AWS_ACCESS_KEY_ID": "hush"}]:
            assert "access is denied" in failure(desk, *command, **wrong)
        assert "no such bucket" in failure(desk, *command, CRISOL_DATA="s3://absent/data")
    for wrong, words in [
        ({"AWS_SECRET_ACCESS_KEY": ""}, "needs keys"),
        ({"AWS_ACCESS_KEY_ID": "hush\nhush"}, "a character"),
        ({"AWS_ENDPOINT_URL": f"http://me:hush@127.0.0.1:{wire.port}"}, "not the address"),
        ({"AWS_ENDPOINT_URL": f"127.0.0.1:{wire.port}"}, "not the address"),
        ({"CRISOL_DATA": "s3://me:hush@lab/data"}, "bucket's name"),
        ({"CRISOL_DATA": "s3:/lab"}, "bucket's name"),
        ({"CRISOL_DATA": "gs://lab"}, "gs://"),
    ]:
        assert words in failure(desk, "datasets", exits=2, **wrong)
    assert "cannot list" in failure(
        desk, "datasets", AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}"
    )

    wire.fault = lambda it: "full" if it.method == "PUT" and "/segments/" in it.path else None
    assert "the store is full" in failure(desk, "ingest", "boe", SAMPLES)
    wire.fault = lambda _: "503"
    assert "HTTP 503, SlowDown" in failure(desk, "search", "a", "boe")
    wire.fault = lambda _: None
    assert len(ids(desk)) == 1 and desk.ask("ingest", "boe", SAMPLES)["added"] == 7


def test_a_full_disk_or_a_crash_at_any_write_loses_nothing(tmp_path, s3):
    for fault, exits in [("return", 3), ("return(crash)", -6)]:
        address = s3.new_address()
        desk = laptop(tmp_path, address, s3.port)
        desk.run("ingest", "boe", PAPERS[0])
        for writes in itertools.count():
            with desk.start(
                "ingest", "boe", SAMPLES, FAILPOINTS=f"durable-write={writes}*off->{fault}"
            ) as process:
                said = process.communicate()[1]
            assert process.returncode in [0, exits], said
            if len(ids(desk)) == 8:
                break
            assert len(ids(desk)) == 1 and process.returncode == exits
        assert writes > 4

    shutil.rmtree(tmp_path / "cache")
    limited = subprocess.run(
        [os.environ["CRISOL"], "search", "indulta", "boe"],
        env=desk.variables,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000)),
    )
    assert limited.returncode == 3 and "free some space" in limited.stderr
    assert desk.ask("search", "indulta", "boe")["total"] == 3
