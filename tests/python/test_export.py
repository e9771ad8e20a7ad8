"""An export is a backup: the last one whole, and the same dataset when it is ingested."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import duckdb
import pytest
from crawling import document, publish
from logs import codes, event, rule
from publisher import ROBOTS
from rig import ROOT


def visible(folder):
    files = (path for path in Path(folder).rglob("*") if ".crisol-export" not in path.parts)
    return {str(it.relative_to(folder)): it.read_bytes() for it in files if it.is_file()}


def counts(answer):
    return [answer[count] for count in ("added", "replaced", "unchanged")]


def add_rows(desk, day, rows=1):
    lines = "".join(f"{day},{row}\n" for row in range(rows))
    desk.run("ingest", "t", desk.write(f"day{day}.csv", "day,row\n" + lines))


def restored(desk, query="select * from restored"):
    desk.run("drop", "restored", "--yes", exits=None)
    desk.run("ingest", "restored", "out")
    return desk.sql(query)


def test_each_export_replaces_the_last_and_leaves_other_files(desk):
    own = {"notes.txt": b"mine", "sums.parquet.bak": b"mine", "old/2020.csv": b"day\n9\n"}
    for name, content in own.items():
        desk.write(f"out/{name}", content)
    for day in range(9):
        add_rows(desk, day)
        desk.run("export", "t", "out")
    assert sorted(restored(desk)) == [[day, 0] for day in range(9)]
    assert duckdb.read_parquet(f"{desk.folder}/out/*.parquet").shape == (9, 2)
    assert own.items() <= visible(desk.folder / "out").items()
    assert codes(desk.ask("ingest", "again", "out")) == ["files_skipped"]


def test_a_document_that_moves_leaves_nothing_behind_and_takes_nobodys_place(desk):
    for day in ("20300101", "20310101"):
        desk.run("ingest", "boe", desk.write("a.xml", document("BOE-A-1", day)))
        desk.run("export", "boe", "out")
    assert [path.name for path in (desk.folder / "out").glob("2*")] == ["2031"]

    desk.write("out/acta.txt", "mine")
    before = visible(desk.folder / "out")
    desk.run("ingest", "boe", desk.write("acta.txt", "stored"))
    assert "acta.txt" in desk.refusal("export", "boe", "out")
    add_rows(desk, 1)
    assert "an export of `boe`" in desk.refusal("export", "t", "out")
    assert visible(desk.folder / "out") == before


def test_the_stale_files_of_the_first_releases_exports_go(desk):
    add_rows(desk, 1)
    desk.run("export", "t", "first")
    [content] = visible(desk.folder / "first").values()
    desk.write(f"out/{0:012}-{hashlib.md5().hexdigest()[:16]}.parquet", content)
    desk.run("export", "t", "out")
    assert visible(desk.folder / "out").keys() == visible(desk.folder / "first").keys()


@pytest.mark.parametrize("fault", ["crash", "full"])
def test_an_export_that_stops_anywhere_leaves_the_last_or_the_new(desk, fault):
    for day in range(2):
        add_rows(desk, day, rows=3)
    desk.run("export", "t", "last")
    add_rows(desk, 2, rows=3)
    desk.run("compact", "t")
    sizes = []
    for writes_before in range(50):
        shutil.rmtree(desk.folder / "out", ignore_errors=True)
        shutil.copytree(desk.folder / "last", desk.folder / "out")
        point = f"durable-write={writes_before}*off->return({fault})"
        export = desk.start("export", "t", "out", FAILPOINTS=point)
        export.communicate()
        if export.returncode == 0:
            break
        [[size]] = restored(desk, "select count(*) from restored")
        sizes.append(size)
        if size == 6:
            assert visible(desk.folder / "out") == visible(desk.folder / "last")
        desk.run("export", "t", "out")
        assert duckdb.read_parquet(f"{desk.folder}/out/**/*.parquet").shape == (9, 2)
    assert (set(sizes), sizes) == ({6, 9}, sorted(sizes))


def damage(path):
    path.write_bytes(bytes(len(path.read_bytes())))


def test_damage_on_either_side_is_never_passed_on(desk):
    for day in range(2):
        add_rows(desk, day)
    desk.run("export", "t", "out")
    before = visible(desk.folder / "out")
    damage(Path(desk.segments("t")[0]))
    assert "left as it was" in desk.ask("export", "t", "out", exits=3)["error"]["message"]
    assert visible(desk.folder / "out") == before

    desk.run("verify", "t", "--drop-damaged")
    assert counts(desk.ask("ingest", "t", "out")) == [1, 0, 1]
    assert sorted(desk.sql("select day from t")) == [[0], [1]]

    damage(desk.folder / "out" / min(before))
    assert min(before) in desk.refusal("ingest", "u", "out")
    assert [row["name"] for row in desk.ask("datasets")["rows"]] == ["t"]


def test_a_table_comes_back_with_its_files_its_point_and_its_order(desk_anywhere):
    desk, chance = desk_anywhere, random.Random(1)
    lines = [f"{n},{chance.uniform(-80, 80):.3f},{chance.uniform(-9, 9):.3f}" for n in range(500)]
    desk.write("places.csv", "n,north,east\n" + "\n".join(lines))
    desk.run("ingest", "t", "places.csv", "--lat", "north", "--lon", "east")
    desk.run("cluster-rows", "t", "--columns", "east")
    desk.run("export", "t", "out")
    assert counts(desk.ask("ingest", "u", "out")) == [500, 0, 0]

    box = ["--box", "-90,-180,90,180", "--all"]
    assert [row["n"] for row in desk.ask("within", "u", *box)["rows"]] == list(range(500))
    assert desk.sql("select * from u") == desk.sql("select * from t")
    for name in ("t", "u"):
        for source in ("places.csv", "out"):
            assert counts(desk.ask("ingest", name, source)) == [0, 0, 500]
    desk.run("verify", "u")


def test_a_restore_never_drops_or_doubles_what_a_table_has(desk):
    add_rows(desk, 1)
    desk.run("export", "t", "out")
    add_rows(desk, 2)
    assert counts(desk.ask("ingest", "t", "out")) == [0, 0, 1]
    desk.run("ingest", "other", "day2.csv")
    assert "--append" in desk.refusal("ingest", "other", "out")
    assert counts(desk.ask("ingest", "other", "out", "--append")) == [1, 0, 0]
    assert sorted(desk.sql("select * from other")) == sorted(desk.sql("select * from t"))


def test_a_table_that_lost_its_list_of_files_is_not_doubled(desk):
    add_rows(desk, 1)
    folder = desk.folder / "data/datasets/t"
    damage(folder / json.loads((folder / "manifest.json").read_text())["lists"]["files"]["file"])
    desk.run("verify", "t", "--drop-damaged")
    desk.write("day2.csv", "day,row\n2,0\n")
    desk.run("ingest", "t", "day2.csv", "--append")
    assert "lost its list of files" in desk.refusal("ingest", "t", "day1.csv")
    desk.write("day2.csv", "day,row\n3,0\n")
    desk.run("ingest", "t", "day2.csv", "--replace")
    assert sorted(desk.sql("select day from t")) == [[1], [3]]


def test_documents_come_back_whatever_their_names_and_encodings(desk_anywhere):
    desk = desk_anywhere
    desk.run("ingest", "boe", desk.write(".hid.txt", "oculto"))
    for name, encoding in (("latin", "iso-8859-15"), ("ruso", "koi8-r")):
        text = "año €" if name == "latin" else "год"
        desk.write(f"{name}.txt", text.encode(encoding))
        desk.run("ingest", "boe", f"{name}.txt", "--encoding", encoding)
    desk.run("export", "boe", "out")
    query = "select id, text, original from {} order by id"
    assert restored(desk, query.format("restored")) == desk.sql(query.format("boe"))

    (desk.folder / "out/ruso.txt").unlink()
    assert "has lost it" in desk.refusal("ingest", "boe", "out")


def test_a_crawls_record_comes_back_with_its_gaps_and_marks(user_anywhere, site):
    user = user_anywhere
    marked, lost, _ = publish(site, "20150302")
    del site.files[lost]
    user.crawl("2015-03-01..2015-03-03", exits=3)
    site.put(ROBOTS, f"User-agent: *\nDisallow: /*{marked}$".encode())
    user.crawl("2015-03-01")
    days = user.days()
    user.run("export", "boe", user.folder / "out")
    user.run("drop", "boe", "--yes")
    user.run("ingest", "boe", user.folder / "out")
    assert user.days() == days
    assert user.warnings() == ["incomplete_days", "no_gazette_on_weekday"]
    assert user.run("sql", "select id from boe where withheld")["rows"] == [{"id": marked}]


def test_alerts_come_back_with_the_record_of_their_watch(desk_anywhere):
    desk = desk_anywhere
    desk.write("logs/a.xml", event(1) + event(2))
    desk.write("rules.yml", rule("any", {"EventID": 1}))
    watch = ["watch", "logs", "--rules", "rules.yml", "--once", "--settle", "1ms"]
    desk.run(*watch)
    query = "select *, added_at as added from alerts order by id"
    alerts, files = desk.sql(query), desk.ask("alerts", "--files")["rows"]
    desk.run("export", "alerts", "out")
    desk.run("drop", "alerts", "--yes")
    assert counts(desk.ask("ingest", "alerts", "out")) == [2, 0, 0]
    assert counts(desk.ask("ingest", "alerts", "out")) == [0, 0, 2]
    desk.run(*watch)
    assert (desk.sql(query), desk.ask("alerts", "--files")["rows"]) == (alerts, files)


def test_a_record_cannot_lead_out_of_its_folder(desk):
    add_rows(desk, 1)
    desk.run("export", "t", "out")
    path = desk.folder / "out/.crisol-export/record.json"
    record = json.loads(path.read_text())
    record["files"]["../day1.csv"] = {"hash": ""}
    path.write_text(json.dumps(record))
    for command in ("export", "ingest"):
        assert "leads out of the folder" in desk.refusal(command, "t", "out")


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored/export").glob("format-*")))
def test_a_stored_export_is_restored(desk, stored):
    assert counts(desk.ask("ingest", "wells", stored)) == [8, 0, 0]
    assert desk.ask("near", "wells", "--at", "40.4,-3.7", "-k", "1")["rows"][0]["depth_m"] == 210.5
