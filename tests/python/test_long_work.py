"""Long work can be stopped, gone on with, and undone."""

import os
import random

import pyarrow.parquet
import pytest
from crawling import document
from logs import Desk, codes, event
from rig import Cluster, wait_until

MIB = 1 << 20


def counts(answer):
    return [answer[count] for count in ("added", "replaced", "unchanged")]


def large_folder(desk, extension, content):
    """Six tasks, each of one small file and a large hole that is refused at once."""
    for n in range(6):
        desk.write(f"in/{n}a.{extension}", content(n))
        os.truncate(desk.write(f"in/{n}b.{extension}", b"\xff"), 45 * MIB)


FOLDERS = {
    "documents": lambda n: document(f"BOE-A-{n}", "20300101"),
    "events": event,
}


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_killed_ingest_keeps_its_finished_parts(desk, kind):
    large_folder(desk, "xml", FOLDERS[kind])
    ingest = ["ingest", "it", "in", "--kind", kind, "--cores", "1"]
    writes_before = 0
    while not desk.ask("datasets")["rows"]:
        writes_before += 4
        killed = desk.start(*ingest, FAILPOINTS=f"durable-write={writes_before}*off->return(crash)")
        killed.communicate()
        assert killed.returncode < 0
    again = desk.ask(*ingest, exits=2)
    assert (counts(again), len(again["refused"])) == ([4, 0, 2], 6)
    desk.run("verify", "it")


def test_the_parts_of_an_ingest_give_one_answer(desk_anywhere):
    desk = desk_anywhere
    large_folder(desk, "xml", FOLDERS["documents"])
    for n in range(6, 12):
        os.truncate(desk.write(f"in/{n}b.xml", b"\xff"), 45 * MIB)
    desk.write("in/z.xml", document("BOE-A-0", "20300101", "corregido"))
    desk.write("in/foto.png", "")
    answer = desk.ask("ingest", "boe", "in", exits=2)
    assert (counts(answer), len(answer["refused"])) == ([6, 1, 0], 12)
    assert codes(answer).count("files_skipped") == 1
    assert desk.ask("search", "corregido", "boe")["total"] == 1


def long_text(size):
    chance = random.Random(1)
    words = ["que", "la", "casa", "año", "para", "Faro", "a", "1234"]
    return " ".join(chance.choices(words, k=size // 4))


def test_counting_every_match_by_a_long_value_does_not_copy_it_for_each(desk):
    text = long_text(2 * MIB)
    desk.run("ingest", "boe", desk.write("a.txt", text))
    [row] = desk.ask("search", "-o", "que", "boe", "--by", "text", "--timeout", "2m")["rows"]
    assert (row["text"], row["count"]) == (text, text.count("que"))


@pytest.mark.parametrize("pattern", [r"(?s)a.{300}zzz", r"\bañ.{1,300}zzz\b", r"(?s)o.{298}zzz.*"])
def test_a_heavy_pattern_finds_the_same_in_a_long_document_as_in_a_short_one(desk, pattern):
    end = "\naño año año " + "x" * 296 + " zzz"
    desk.write("in/long.txt", long_text(200_000) + end)
    desk.write("in/short.txt", long_text(200_000)[-400:] + end)
    long, short = desk.ask("search", "-o", pattern, "in")["rows"]
    assert long["match"] == short["match"]


def test_a_deadline_frees_a_nodes_core_in_the_middle_of_a_document(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a", "--cores", "1")
        desk = Desk(tmp_path, cluster)
        desk.run("ingest", "boe", desk.write("a.txt", long_text(4 * MIB)))
        # Left alone, this takes many minutes.
        heavy = ["search", "-o", r"(?s)a.{9000}zzz|\w.{500}\d{9}", "boe", "--no-index"]
        assert desk.ask(*heavy, "--timeout", "3s", exits=3)["error"]["code"] == "timeout"
        wait_until(lambda: desk.ask("jobs")["rows"] == [])


@pytest.mark.parametrize("rows", [300, 140_000])
@pytest.mark.parametrize("header", ["n,a,b", "n,lat,lon"])
def test_undoing_clusters_gives_the_table_back(desk, header, rows):
    chance = random.Random(1)
    lines = (f"{n},{chance.randrange(80)},{chance.randrange(80)}\n" for n in range(rows))
    desk.run("ingest", "t", desk.write("t.csv", f"{header}\n" + "".join(lines)))
    assert "not clustered" in desk.refusal("cluster-rows", "t", "--undo")

    def state():
        described = desk.ask("describe", "t")
        # In the manifest's order, which a query without ORDER BY need not keep.
        stored = pyarrow.concat_tables(map(pyarrow.parquet.read_table, desk.segments("t")))
        in_tiles = "lat" in header and rows > 300
        total = desk.sql("select count(*), sum(n * n) from t")
        return described["rows"], described.get("lat"), in_tiles or stored["n"].to_pylist(), total

    before = state()
    desk.run("cluster-rows", "t", "--columns", header.split(",")[2])
    assert state() != before
    desk.run("cluster-rows", "t", "--undo")
    assert state() == before
    assert counts(desk.ask("ingest", "t", "t.csv")) == [0, 0, rows]
    desk.run("verify", "t")
