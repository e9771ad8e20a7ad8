"""`backup` and `restore`, judged by the answers before and after the loss of everything."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from buckets import variables
from channels import arrive, matches
from console import EXAMPLES, serve
from holdings import answers, ids, laptop, store_everything
from logs import Desk, codes
from rig import ROOT, SAMPLES, Cluster


def statuses(answer):
    return {row["name"]: row["status"] for row in answer["rows"]}


def copied(answer):
    return {row["name"]: row["files_copied"] for row in answer["rows"] if row["files_copied"]}


def fresh(folder):
    folder.mkdir()
    return Desk(folder)


@pytest.mark.parametrize("where", ["a folder", "a bucket"])
def test_everything_comes_back_and_goes_on(desk, s3, site, where):
    backup = desk.folder / "backup" if where == "a folder" else s3.new_address()
    desk.variables |= variables(s3.port)
    token = store_everything(desk, site)
    assert set(copied(desk.ask("backup", backup))) == {
        "_follow",
        "alerts",
        "boe",
        "logs",
        "wells",
        "users",
    }
    assert copied(desk.ask("backup", backup)) == {}
    desk.run(
        "ingest",
        "wells",
        desk.write("more.csv", (EXAMPLES / "tables/wells.csv").read_text() + "\n"),
    )
    assert set(copied(desk.ask("backup", backup))) == {"wells"}
    expected = answers(desk)

    shutil.rmtree(desk.folder / "data")
    assert "no dataset to back up" in desk.refusal("backup", backup)
    assert set(statuses(desk.ask("restore", backup)).values()) == {"copied"}
    assert answers(desk) == expected
    assert set(statuses(desk.ask("restore", backup)).values()) == {"unchanged"}
    # Only each manifest, which notes the restore.
    assert set(copied(desk.ask("backup", backup)).values()) == {1}

    with serve(desk) as console, console.client(token) as client:
        assert client.post("/api/v1/datasets", json={}).json()["total"] == 4
    site.requests.clear()
    desk.run("crawl", "2015-03-02", "--base-url", site.url, "--rate", "inf")
    assert not any("BOE-A" in request.name for request in site.requests)
    arrive(desk, {3: "otra novedad"})
    desk.run("follow", "run")
    assert len(matches(desk, "news")) == 2


def test_from_a_laptop_to_a_cluster_to_a_bucket_and_back(tmp_path, s3, site):
    first = fresh(tmp_path / "first")
    store_everything(first, site)
    expected = answers(first)
    first.run("backup", tmp_path / "one")
    query = ["stream", "add", "load", EXAMPLES / "streams/load.rq", "--lateness", "5s"]
    with Cluster(fresh(tmp_path / "lab").folder) as cluster:
        cluster.start_server()
        cluster.start_node("a")
        lab = Desk(cluster.folder, cluster)
        lab.run("restore", tmp_path / "one")
        assert answers(lab) == expected
        # What a drop leaves is being collected meanwhile.
        lab.run("drop", "boe", "--yes")
        assert statuses(lab.ask("restore", tmp_path / "one"))["boe"] == "copied"
        lab.run(*query, "--static", EXAMPLES / "streams/services.ttl", "--buffer", "8MiB")
        lab.run("backup", tmp_path / "two")

    with Cluster(fresh(tmp_path / "cloud").folder) as cluster:
        cluster.start_server()
        cluster.start_node("a", "--objects", s3.new_address(), **variables(s3.port))
        cloud = Desk(cluster.folder, cluster)
        cloud.variables |= variables(s3.port)
        assert statuses(cloud.ask("restore", tmp_path / "two"))["load"] == "copied"
        assert answers(cloud) == expected
        assert set(statuses(cloud.ask("restore", tmp_path / "two")).values()) == {"unchanged"}
        cloud.run("stream", "remove", "load")
        cloud.run(*query)
        assert "continuous query `load`" in cloud.refusal("restore", tmp_path / "two")
        assert statuses(cloud.ask("restore", tmp_path / "two", "--replace"))["load"] == "replaced"
        cloud.run("backup", tmp_path / "three")

    for last in [fresh(tmp_path / "last"), laptop(tmp_path / "far", s3.new_address(), s3.port)]:
        assert codes(last.ask("restore", tmp_path / "three")) == ["query_skipped"]
        assert answers(last) == expected


def test_nothing_is_overwritten_unasked(desk):
    desk.run("ingest", "boe", SAMPLES)
    desk.run("ingest", "wells", EXAMPLES / "tables/wells.csv")
    desk.run("user", "add", "ana")
    desk.run("backup", "copy")
    arrive(desk, {1: "later"})
    desk.run("user", "add", "ana", "--replace")
    desk.run("user", "add", "luis")
    desk.run("drop", "wells", "--yes")
    assert "the dataset `boe`, the user `ana`" in desk.refusal("restore", "copy")
    assert len(ids(desk)) == 9 and desk.ask("datasets")["total"] == 1
    assert "it has: boe, wells" in desk.refusal("restore", "copy", "other")
    assert statuses(desk.ask("restore", "copy", "wells")) == {"wells": "copied"}
    desk.run("restore", "copy", "--replace")
    assert len(ids(desk)) == 8 and desk.ask("user", "list")["total"] == 2
    # Commit 2 has been handed out, and must not come to mean other documents.
    assert desk.ask("describe", "boe")["commit"] == 3

    desk.run("drop", "boe", "--yes")
    assert codes(desk.ask("backup", "copy")) == ["dataset_kept"]
    assert statuses(desk.ask("restore", "copy"))["boe"] == "skipped"
    arrive(desk, {1: "a new dataset"})
    assert "another dataset named `boe`" in desk.refusal("backup", "copy")
    desk.run("restore", "copy", "boe", "--replace")
    assert len(ids(desk)) == 8
    desk.run("drop", "boe", "--yes")
    assert statuses(desk.ask("backup", "copy", "--prune"))["boe"] == "removed"
    assert not (desk.folder / "copy/files/boe").exists()

    assert "is not a backup" in desk.refusal("backup", "data")
    assert "no finished backup" in desk.refusal("restore", "absent")
    assert all(path.stat().st_mode & 0o077 == 0 for path in desk.folder.glob("copy/**/*.*[nt]"))


def test_a_backup_is_not_taken_over_by_a_copy_that_went_its_own_way(tmp_path):
    first, second, third, other = (fresh(tmp_path / name) for name in "abcd")
    arrive(first, {1: "one"})
    first.run("backup", tmp_path / "copy")
    second.run("restore", tmp_path / "copy")
    arrive(first, {2: "only in the first"})
    first.run("backup", tmp_path / "copy")
    for number in [3, 4]:
        arrive(second, {number: "only in the second"})
        assert "other changes to `boe`" in second.refusal("backup", tmp_path / "copy")
    # A copy that goes on from the backup loses nothing of it.
    third.run("restore", tmp_path / "copy")
    for number in [5, 6]:
        arrive(third, {number: "later"})
        third.run("backup", tmp_path / "copy")
    other.run("ingest", "wells", EXAMPLES / "tables/wells.csv")
    assert "none of these datasets" in other.refusal("backup", tmp_path / "copy", "--prune")


def test_damage_to_any_file_is_found_and_can_be_mended(desk, tmp_path_factory):
    desk.run("ingest", "boe", SAMPLES)
    desk.run("ingest", "wells", EXAMPLES / "tables/wells.csv")
    desk.run("backup", "copy")
    for path in sorted((desk.folder / "copy/files").rglob("*.*")):
        sound = path.read_bytes()
        path.write_bytes(sound[:50] + bytes([sound[50] ^ 1]) + sound[51:])
        other = Desk(tmp_path_factory.mktemp("other"))
        answer = other.ask("restore", desk.folder / "copy", exits=3)
        assert path.name in answer["error"]["message"]
        assert sorted(statuses(answer).values()) == ["copied", "failed"]
        assert other.ask("datasets")["total"] == 1
        assert sum(copied(desk.ask("backup", "copy", "--verify")).values()) == 1
        assert path.read_bytes() == sound

    (segment,) = desk.segments("boe")
    with open(segment, "r+b") as file:
        file.write(b"damage")
    assert statuses(desk.ask("backup", "new", exits=3)) == {"boe": "failed", "wells": "copied"}
    assert statuses(desk.ask("restore", "copy")) == {"boe": "replaced", "wells": "unchanged"}
    desk.write("data/datasets/boe/manifest.json", "{")
    desk.run("restore", "copy", "--replace")
    desk.run("verify", "boe")

    record = desk.folder / "copy/backup.json"
    record.write_text(record.read_text().replace('"wells"', '"walls"'))
    assert desk.ask("restore", "copy", exits=3)["error"]["code"] == "damaged"


@pytest.mark.parametrize("fault", ["return", "return(crash)"])
def test_a_backup_or_a_restore_that_is_killed_leaves_the_last_state_whole(desk, fault):
    def is_cut_short(*command, writes):
        with desk.start(*command, FAILPOINTS=f"durable-write={writes}*off->{fault}") as process:
            return process.communicate() and process.returncode != 0

    def restored():
        shutil.rmtree(desk.folder / "elsewhere", ignore_errors=True)
        desk.run("restore", "copy", "--data", "elsewhere")
        return desk.ask("search", "later", "boe", "--data", "elsewhere", exits=None)["total"]

    arrive(desk, {1: "earlier", 2: "earlier"})
    desk.run("backup", "copy")
    shutil.copytree(desk.folder / "copy", desk.folder / "first")
    arrive(desk, {1: "later", 3: "later"})
    seen = []
    while is_cut_short("backup", "copy", writes=len(seen)):
        seen.append(restored())
        shutil.rmtree(desk.folder / "copy")
        shutil.copytree(desk.folder / "first", desk.folder / "copy")
    assert seen == sorted(seen) and set(seen) == {0, 2} and restored() == 2

    for writes in itertools.count():
        if not is_cut_short("restore", "first", "--replace", writes=writes):
            break
        assert len(ids(desk)) in [2, 3]
    assert writes > 4 and len(ids(desk)) == 2


def test_a_backup_is_whole_while_writes_go_on(desk_anywhere, tmp_path_factory):
    desk, stop = desk_anywhere, threading.Event()
    arrive(desk, {0: "turn"})

    def write():
        for turn in itertools.count(1):
            # Each replaces a document too, and so a segment.
            arrive(desk, {0: f"turn {turn}", turn: "added"})
            if stop.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            for _ in range(6):
                desk.run("backup", "copy")
                other = Desk(tmp_path_factory.mktemp("other"))
                other.run("restore", desk.folder / "copy")
                assert len(ids(other)) == other.ask("describe", "boe")["commit"]
        finally:
            stop.set()
        writing.result()


def test_every_stored_format_can_be_backed_up_and_restored(desk, s3, tmp_path):
    manifests = sorted((ROOT / "tests/stored").glob("**/manifest.json"))
    for number, manifest in enumerate(it for it in manifests if it.parent.name != "_follow"):
        shutil.copytree(manifest.parent, tmp_path / f"data/datasets/d{number}")
    desk.run("backup", "copy")
    far = laptop(tmp_path / "far", s3.new_address(), s3.port)
    far.run("restore", tmp_path / "copy")
    names = [row["name"] for row in desk.ask("datasets")["rows"]]
    assert len(names) > 10
    for name in names:
        assert sorted(map(str, far.sql(f"select * from {name}"))) == sorted(
            map(str, desk.sql(f"select * from {name}"))
        )


def test_a_backup_and_a_bucket_of_format_1_still_open(desk, s3):
    stored, address = ROOT / "tests/stored", s3.new_address()
    desk.run("restore", stored / "backup/format-1")
    for path in (stored / "bucket/format-2").rglob("*.*"):
        s3.write(
            f"{address.split('/', 3)[3]}/{path.relative_to(stored / 'bucket/format-2')}",
            path.read_bytes(),
        )
    for opened in [desk, laptop(desk.folder / "far", address, s3.port)]:
        assert opened.sql("select name, depth from pits order by 1") == [
            ["north", 12],
            ["south", 30],
        ]
        assert [row["name"] for row in opened.ask("user", "list")["rows"]] == ["ana"]
