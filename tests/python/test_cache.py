"""The answer cache."""

import os
import time

import pytest
from logs import Desk
from rig import ROOT, SAMPLES, Cluster

COUNT = "select count(*) as n from t"
QUESTIONS = [
    ["search", "faro", "boe"],
    ["report", "signatures", "boe"],
    ["detect", "logs", "--rules", ROOT / "examples/rules"],
    ["sql", COUNT],
    ["near", "t", "--at", "0,0", "-k", "1"],
    ["within", "t", "--at", "0,0", "--radius", "900km"],
]


@pytest.fixture(params=["in one process", "on a node"])
def keeper(request, tmp_path):
    """With one coordinator, as each has its own cache."""
    with Cluster(tmp_path) as cluster:
        if request.param == "on a node":
            cluster.start_server()
            cluster.start_node("a", "--data", tmp_path / "data")
        desk = Desk(tmp_path, cluster if cluster.processes else None)
        desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n1,2\n"))
        yield desk


def is_cached(desk, *arguments):
    return desk.ask(*arguments)["stats"]["cached"]


def entries(desk):
    return [path for path in (desk.folder / "data/answers").rglob("*") if path.is_file()]


def test_every_kind_of_question_is_kept(keeper):
    keeper.ask("ingest", "boe", SAMPLES)
    keeper.ask("ingest", "logs", ROOT / "examples/events")
    for question in QUESTIONS:
        answers = [keeper.ask(*question, *option) for option in [[], [], ["--no-cache"]]]
        assert [answer.pop("stats")["cached"] for answer in answers] == [False, True, False], (
            question
        )
        assert answers[0]["rows"] and answers[0] | {"job": 0} == answers[1] | {"job": 0}
    assert is_cached(keeper, "sql", "SELECT  count(*)\nAS n -- again\nFROM t;")


def test_no_answer_is_stale(keeper):
    assert keeper.sql(COUNT) == [[1]]
    keeper.ask("ingest", "t", keeper.write("more.csv", "lat,lon\n3,4\n"))
    assert keeper.sql(COUNT) == [[2]]
    keeper.run("drop", "t", "--yes")
    keeper.refusal("sql", COUNT)
    keeper.ask("ingest", "t", "more.csv")
    assert keeper.sql(COUNT) == [[1]]
    assert [keeper.sql(f"select '{text}'") for text in ["a b", "a  B"]] == [[["a b"]], [["a  B"]]]


def test_what_can_change_is_not_kept(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n1,2\n"))
    for question in [
        *(["sql", f"select {it} from t"] for it in ["now()", "RANDOM()", "current_date", "uuid()"]),
        ["sql", "select * from 't.csv'"],
        ["search", "faro", SAMPLES],
        ["near", "t.csv", "--at", "0,0", "-k", "1"],
        ["near", "t", "--at", "0,0", "-k", "1", "--where", "random() < 2"],
    ]:
        assert [is_cached(desk, *question) for _ in range(2)] == [False, False], question


def test_a_damaged_entry_is_a_miss(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "n\n1\n"))
    desk.sql(COUNT)
    (entry,) = entries(desk)
    whole = entry.read_bytes()
    for damaged in [b"", whole[:-1], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]]:
        entry.write_bytes(damaged)
        answer = desk.ask("sql", COUNT)
        assert (answer["rows"], answer["stats"]["cached"]) == ([{"n": 1}], False)


def test_a_purge_forgets_what_is_unused(keeper):
    keeper.sql(COUNT)
    for entry in entries(keeper):
        os.utime(entry, (time.time() - 3 * 86400,) * 2)
    keeper.sql("select lat from t")
    assert keeper.ask("cache", "purge", "2")["rows"][0]["purged"] == 1
    assert is_cached(keeper, "sql", "select lat from t") and not is_cached(keeper, "sql", COUNT)
    assert keeper.ask("cache", "purge", "0")["rows"][0]["purged"] == 2
    assert entries(keeper) == []
