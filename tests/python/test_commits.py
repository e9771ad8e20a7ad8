"""Commit numbers, asking for what is new since one, and waiting for the next."""

import json
import shutil
import time

import pytest
from crawling import document, publish
from logs import event
from rig import ROOT


def write(desk, number, text="texto"):
    name = f"BOE-A-2015-{number}"
    return desk.write(f"{name}.xml", document(name, f"201503{number:02}", text))


def commit(desk, dataset="boe"):
    return desk.ask("describe", dataset)["commit"]


def new_since(desk, after, *options):
    answer = desk.ask("search", "Acto", "boe", "--after-commit", str(after), *options, exits=None)
    assert answer["stats"]["commit"] == commit(desk)
    return [int(row["id"].split("-")[-1]) for row in answer["rows"]]


def test_documents_keep_their_commit_through_merges_and_corrections(desk_anywhere):
    desk = desk_anywhere
    for number in range(1, 7):
        desk.ask("ingest", "boe", write(desk, number))
        assert commit(desk) == number
        assert new_since(desk, number - 1) == [number]
    desk.ask("ingest", "boe", write(desk, 3))
    assert commit(desk) == 6, "an ingest that changes nothing is no commit"
    desk.ask("ingest", "boe", write(desk, 2, "corregido"))
    desk.ask("compact", "boe")

    described = desk.ask("describe", "boe")
    assert (described["commit"], described["gazette"], len(described["segments"])) == (8, "boe", 1)
    commits = {1: 1, 2: 7, 3: 3, 4: 4, 5: 5, 6: 6}
    for after in [*range(9), 4]:
        assert new_since(desk, after) == [it for it in commits if commits[it] > after]
    assert new_since(desk, 3, "--from", "2015-03-05") == [5, 6]
    assert desk.ask("report", "faults", "boe", "--after-commit", "5", exits=None)["searched"] == 2
    assert desk.ask("sql", "select count(*) from matches('boe', 'Acto')")["stats"]["commit"] == 8


def test_writers_that_race_each_get_a_number_of_their_own(desk_anywhere):
    desk = desk_anywhere
    writers = [desk.start("ingest", "boe", write(desk, number)) for number in range(1, 7)]
    for writer in writers:
        _, errors = writer.communicate()
        assert writer.returncode == 0, errors
    assert [len(new_since(desk, after)) for after in range(7)] == [6, 5, 4, 3, 2, 1, 0]


def test_documents_of_the_first_release_count_as_commit_0(desk):
    shutil.copytree(ROOT / "tests/stored/folder/format-1", desk.folder / "data/datasets/boe")
    described = desk.ask("describe", "boe")
    assert (described["commit"], described["gazette"]) == (0, "boe")

    def searched(*options):
        return desk.ask("search", ".", "boe", *options, exits=None)["searched"]

    assert searched("--after-commit", "0") == 0
    desk.ask("ingest", "boe", write(desk, 1))
    desk.ask("compact", "boe")
    assert (searched(), searched("--after-commit", "0")) == (described["row_count"] + 1, 1)


def test_a_restored_table_does_not_take_its_export_s_number(desk):
    for number in range(3):
        desk.ask("ingest", "t", desk.write(f"{number}.csv", f"a,b\n{number},2\n"))
    desk.ask("export", "t", "backup")
    desk.ask("ingest", "copy", "backup")
    assert (commit(desk, "t"), commit(desk, "copy")) == (3, 1)
    assert "gazette" not in desk.ask("describe", "t")


def test_after_commit_is_refused_where_it_cannot_be_exact(desk):
    file = write(desk, 1)
    desk.ask("ingest", "boe", file)
    desk.ask("ingest", "logs", desk.write("log.xml", event(1)))
    for source in [file, "logs"]:
        assert "dataset of documents" in desk.refusal("search", "a", source, "--after-commit", "0")
    for after in ["2", str(2**64 - 1)]:
        assert "latest is 1" in desk.refusal("search", "a", "boe", "--after-commit", after)


def test_next_commit_waits_for_a_write(desk_anywhere):
    desk = desk_anywhere
    assert "no dataset" in desk.refusal("next-commit", "boe", "--after", "0")
    desk.ask("ingest", "boe", write(desk, 1))
    assert desk.ask("next-commit", "boe", "--after", "0")["rows"] == [{"commit": 1}]
    late = desk.ask("next-commit", "boe", "--after", "1", "--timeout", "300ms", exits=None)
    assert late["error"]["code"] == "timeout"
    assert "no commit after 1" in late["error"]["message"]
    assert "its latest is 1" in desk.refusal("next-commit", "boe", "--after", "99")

    with desk.start(
        "next-commit", "boe", "--after", "1", "--timeout", "1m", "--format", "json"
    ) as it:
        # A client gives up on a cluster that says nothing of its request for 8 s.
        time.sleep(9 if desk.cluster else 0.5)
        assert it.poll() is None
        desk.ask("ingest", "boe", write(desk, 2))
        assert json.loads(it.communicate()[0])["rows"] == [{"commit": 2}]


@pytest.mark.parametrize("desk_anywhere", ["on a cluster"], indirect=True)
def test_a_wait_is_a_job_that_can_be_cancelled(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "boe", write(desk, 1))
    with desk.start(
        "next-commit", "boe", "--after", "1", "--timeout", "1m", "--format", "json"
    ) as it:
        while not (jobs := desk.ask("jobs")["rows"]):
            assert it.poll() is None
        assert (jobs[0]["kind"], jobs[0]["dataset"]) == ("next_commit", "boe")
        desk.run("jobs", "cancel", jobs[0]["job"])
        assert json.loads(it.communicate()[0])["error"]["code"] == "cancelled"


def test_a_crawl_names_its_gazette(user, site):
    publish(site, "20150302")
    assert "not a gazette" in user.crawl("2015", "--gazette", "x", exits=2)["error"]["message"]
    user.crawl("2015-03-02", "--gazette", "boe")
    manifest = json.loads((user.folder / "data/datasets/boe/manifest.json").read_text())
    assert (manifest["gazette"], manifest["format"]) == ("boe", 1)
