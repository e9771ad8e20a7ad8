"""Files that the first release read wrongly are put right when they are ingested again."""

import shutil

import pytest
from logs import codes
from rig import ROOT

STORED = ROOT / "tests/stored/misread"


@pytest.fixture
def desk(desk):
    shutil.copytree(STORED / "format-3", desk.folder / "data/datasets")
    shutil.copytree(STORED / "files", desk.folder, dirs_exist_ok=True)
    return desk


def ingest(desk, *arguments):
    counts = desk.ask("ingest", *arguments)
    return [counts[key] for key in ["added", "replaced", "unchanged"]]


def test_they_open_whole(desk):
    assert desk.sql("select count(*) from sales") == [[5]]
    assert desk.sql("select depth from wells where name = 'Noria'") == [["95 m"]]
    assert desk.sql('select sum("Price per barrel") from oil') == [[4]]
    for name in ["sales", "wells", "titles", "oil"]:
        assert codes(desk.ask("verify", name)) == []


def test_amounts_that_are_stored_as_text_have_no_wrong_maximum(desk):
    assert "depth" in desk.refusal("sql", "select max(depth) from wells")


def test_a_total_goes_and_the_other_file_stays(desk):
    assert ingest(desk, "sales", "north.csv") == [0, 2, 0]
    assert desk.sql("select count(*), sum(units) from sales") == [[4, 50]]
    assert ingest(desk, "sales", "north.csv", "south.csv") == [0, 0, 4]
    assert desk.sql("select count(*), sum(units) from sales") == [[4, 50]]


def test_lost_rows_come_back(desk):
    assert ingest(desk, "titles", "titles.tsv") == [3, 2, 0]
    assert ingest(desk, "titles", "titles.tsv") == [0, 0, 5]
    assert desk.sql("select sum(id) from titles") == [[15]]


def test_amounts_become_numbers_once_every_file_is_read_again(desk):
    assert codes(desk.ask("ingest", "wells", "deep.csv")) == ["reader_outdated"]
    assert codes(desk.ask("ingest", "wells", "shallow.csv")) == ["reader_outdated"]
    assert ingest(desk, "wells", "deep.csv", "shallow.csv") == [0, 3, 0]
    assert desk.sql("select count(*), max(depth) from wells") == [[3, 210.5]]


def test_a_file_is_read_again_only_with_its_own_options(desk):
    answer = desk.ask("ingest", "oil", "oil.csv")
    assert answer["unchanged"] == 2 and codes(answer) == ["reader_outdated"]
    desk.ask("ingest", "oil", desk.write("more.csv", "Price  per barrel\n3\n"))
    assert ingest(desk, "oil", "oil.csv", "--time-zone", "+02:00") == [0, 0, 2]
    assert desk.sql("select * from oil order by 2") == [
        ["2031-03-14T10:00:00Z", 1.5],
        ["2031-03-15T10:00:00Z", 2.5],
        [None, 3],
    ]
