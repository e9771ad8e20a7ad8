"""The answer cache."""

import os
import time

import pytest
from logs import Desk
from rig import ROOT, SAMPLES, Cluster, wait_until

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


def holds(folder, text):
    files = [path for path in (folder / "answers").rglob("*") if path.is_file()]
    return any(text.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("option", [[], ["--no-cache"]])
def test_a_drop_leaves_no_answer_of_its_dataset(keeper, option):
    data = keeper.folder / "data"
    for name in ["first", "second"]:
        keeper.ask("ingest", "people", keeper.write(f"{name}.csv", f"name\n{name}-secret\n"))
        keeper.sql("select name from people")
    keeper.sql("select name from people, t")
    keeper.sql(COUNT)
    # The first release named an entry by its key alone.
    keeper.write(f"data/answers/00/{'0' * 64}", "an earlier secret")
    assert holds(data, "second-secret")
    assert keeper.ask("drop", "people", "--yes", *option)["warnings"] == []
    assert not holds(data, "secret") and is_cached(keeper, "sql", COUNT)


def test_an_answer_that_comes_after_the_drop_is_not_kept(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("head", "--roles", "coordinator,splitter,fusioner")
        cluster.start_node("worker", "--roles", "worker", FAILPOINTS="task=sleep(1500)")
        desk = Desk(tmp_path, cluster)
        desk.ask("ingest", "boe", SAMPLES)
        with desk.start("search", "indulta", "boe") as search:
            wait_until(lambda: [it["activity"] for it in desk.ask("jobs")["rows"]] == ["reading"])
            desk.ask("drop", "boe", "--yes")
            assert "BOE-A" in search.communicate()[0]
        assert not holds(tmp_path, "BOE-A")


def test_a_drop_reaches_every_node_and_one_that_was_away(tmp_path):
    def start(name, *options):
        cluster.start_node(name, "--data", tmp_path / name, *options)

    def is_cached_everywhere():
        desk.sql("select name from people")
        return all(holds(tmp_path / name, "secret") for name in names)

    names = ["a", "b", "away"]
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        for name in names:
            start(name)
        desk = Desk(tmp_path, cluster)
        desk.ask("ingest", "people", desk.write("old.csv", "name\nsecret\n"))
        wait_until(is_cached_everywhere)
        cluster.processes["away"].terminate()
        cluster.processes["away"].wait()
        desk.ask("drop", "people", "--yes")
        assert [holds(tmp_path / name, "secret") for name in names] == [False, False, True]
        desk.ask("ingest", "people", desk.write("new.csv", "name\nopen\n"))
        start("away", "--roles", "worker", "--no-cache")
        wait_until(lambda: not holds(tmp_path / "away", "secret"))


def test_a_node_leaves_the_answers_of_its_folders_own_datasets(tmp_path):
    with Cluster(tmp_path) as cluster:
        here, there = Desk(tmp_path), Desk(tmp_path, cluster)
        here.ask("ingest", "t", here.write("t.csv", "n\n1\n"))
        here.sql(COUNT)
        cluster.start_server()
        cluster.start_node("a", "--data", tmp_path / "data")
        there.ask("ingest", "t", "t.csv")
        there.ask("drop", "t", "--yes")
        assert is_cached(here, "sql", COUNT)
