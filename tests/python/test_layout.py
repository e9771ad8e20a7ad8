"""`cluster-rows`: no answer changes, and what it reports is what DuckDB finds in the files."""

import json
import random
import shutil

import duckdb
import pytest
from logs import Desk, codes
from rig import ROOT, SAMPLES

METHODS = ["sort", "ssae"]


def shipments(count, seed=0):
    chance, lines = random.Random(seed), ["id,port,tons,sailed,cold,flag,never"]
    for number in range(count):
        port = chance.randrange(5)
        tons = "" if number % 11 == 0 else round(chance.expovariate(1 / (1 + port * 50)), 2)
        sailed = f"2030-{chance.randrange(1, 13):02}-{chance.randrange(1, 29):02}"
        lines.append(f"{seed * 10**6 + number},p{port},{tons},{sailed},{port < 2},x,")
    return "\n".join(lines) + "\n"


def sizes(answer):
    return [row["count"] for row in answer["rows"]]


def clusters(desk, table="ships"):
    return dict(desk.sql(f"select id, cluster from {table}"))


@pytest.mark.parametrize("method", METHODS)
def test_answers_stay_and_later_rows_get_the_same_clusters(desk_anywhere, method):
    desk, text = desk_anywhere, shipments(2000)
    desk.run("ingest", "ships", desk.write("a.csv", text))
    before = desk.sql("select * from ships order by id")
    columns = ["--columns", "PORT, tons,sailed", "--columns", "cold,flag,never"]
    answer = desk.ask("cluster-rows", "ships", "--method", method, *columns)
    assert answer["clustered_by"] == ["port", "tons", "sailed", "cold"]
    after = desk.sql("select * from ships order by id")
    assert [row[:-1] for row in after] == before
    assert sizes(answer) == [sum(row[-1] == cluster for row in after) for cluster in range(8)]
    assert sum(size > 0 for size in sizes(answer)) >= 4
    if method == "ssae":
        # Each axis is split at its median.
        for axis in (1, 2, 4):
            assert sum(row[-1] & axis > 0 for row in after) == pytest.approx(1000, abs=20)
        stages = list(dict.fromkeys(lesson["trained"] for lesson in answer["training"]))
        assert stages == ["layer 1", "layer 2", "layer 3", "all layers"]

    # The same rows, with a new column and a stray cell; then a file that makes `tons` text.
    first, (header, *lines) = clusters(desk), text.splitlines()
    again = [
        f"{header},note",
        *(f"9{10**6 + n}{line[line.index(',') :]},n" for n, line in enumerate(lines)),
    ]
    desk.run("ingest", "ships", desk.write("b.csv", "\n".join([*again, "-1,new,lots,,,,,"])))
    desk.run("ingest", "ships", desk.write("c.csv", "id,tons\n-2,plenty\n"))
    types = {it["name"]: it["type"] for it in desk.ask("describe", "ships")["rows"]}
    assert list(types)[-3:] == ["note", "tons_text", "cluster"] and types["tons"] == "text"
    for _ in range(2):
        later = clusters(desk)
        assert all(later[n] == later[int(f"9{10**6 + n}")] == first[n] for n in first)
        assert later[-1] in range(8)
        desk.run("compact", "ships")
    assert (
        desk.ask("ingest", "ships", desk.write("b.csv", shipments(5, 1)), "--replace")["replaced"]
        == 5
    )
    assert len(clusters(desk)) == 2006
    desk.run("verify", "ships")


def test_it_is_seeded_and_shows_its_loss_as_it_goes(desk):
    desk.run("ingest", "ships", desk.write("a.csv", shipments(500)))
    with desk.start("cluster-rows", "ships", "--method", "ssae") as process:
        out, err = process.communicate()
    assert err.count("loss") >= 9 and "one row group" in out
    first = clusters(desk)
    desk.run("cluster-rows", "ships", "--method", "ssae", "--cores", "1")
    assert clusters(desk) == first
    desk.run("cluster-rows", "ships", "--method", "ssae", "--seed", "1")
    assert clusters(desk) != first


def test_filters_on_real_flights_skip_what_it_says(desk, real_tables):
    shuffled = desk.folder / "flights.parquet"
    source = f"read_csv('{real_tables}/flights.csv.gz', nullstr='NA')"
    columns = "month, carrier, origin, dep_delay, distance"
    twice = f"select {columns} from {source}, range(2) order by hash(tailnum, time_hour, range)"
    duckdb.sql(twice).write_parquet(str(shuffled))
    desk.run("ingest", "flights", shuffled)
    answer = desk.ask("cluster-rows", "flights", "--columns", "distance,month")
    assert answer["skipped_before"] < 0.05 and answer["skipped_after"] > 0.3
    files = desk.segments("flights")
    kept, stored = f"select * from '{shuffled}'", f"select {columns} from read_parquet({files})"
    assert not duckdb.sql(
        f"({kept} except all {stored}) union all ({stored} except all {kept})"
    ).fetchall()

    groups = f"""select stats_min::int as low, stats_max::int as high from parquet_metadata({files})
                 where path_in_schema = 'distance'"""
    [(skipped, count)] = duckdb.sql(f"""select avg((distance not between low and high)::int),
        (select count(*) from ({groups})) from ({groups}), '{shuffled}'""").fetchall()
    reported = {row["column"]: row["after"] for row in answer["skipped"]}
    assert reported["distance"] == pytest.approx(skipped, abs=0.04)
    assert answer["row_groups"] == count > 4
    # Segments follow one another by cluster, and so do the rows within each.
    for file in files:
        order = [it for (it,) in duckdb.sql(f"select cluster from '{file}'").fetchall()]
        assert order == sorted(order)
    query = "select count(*), sum(dep_delay) from {} where distance > 2500 and month = 3"
    [expected] = duckdb.sql(query.format(f"'{shuffled}'")).fetchall()
    assert desk.sql(query.format("flights")) == [list(expected)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "content",
    ["a,b\n", "a,b\n1,x\n", "a,b\n1,x\n1,x\n", "a,b\n1,\n2,\n,z\n", "a,b\n1e308,1\n-1e308,2\n"],
    ids=["no row", "one row", "constant", "nulls", "huge"],
)
def test_tiny_tables(desk, method, content):
    desk.run("ingest", "t", desk.write("t.csv", content), "--header-row", "1")
    before = desk.sql("select * from t")
    assert sum(sizes(desk.ask("cluster-rows", "t", "--method", method))) == len(before)
    assert sorted(str(row[:-1]) for row in desk.sql("select * from t")) == sorted(map(str, before))
    desk.run("ingest", "t", desk.write("u.csv", "a,b\n5,y\n"))
    assert desk.sql("select count(cluster) from t") == [[len(before) + 1]]


def test_points_keep_their_answers_and_their_ties(desk):
    chance = random.Random(1)
    rows = [
        f"{n},{chance.randrange(5)},{chance.randrange(5)},{chance.random()}" for n in range(900)
    ]
    desk.run("ingest", "t", desk.write("t.csv", "\n".join(["id,lat,lon,size", *rows])))

    def ask():
        questions = [["near", "t", "--at", "2,2", "-k", "70"], ["within", "t", "--box", "1,1,2,3"]]
        return [[row["id"] for row in desk.ask(*question)["rows"]] for question in questions]

    before = ask()
    assert codes(desk.ask("cluster-rows", "t", "--columns", "size")) == ["points_scattered"]
    assert ask() == before
    assert desk.ask("near", "t", "--at", "2,2", "-k", "900", "--where", "cluster = 7")[
        "total"
    ] in range(110, 115)


def test_refusals_name_the_cause_and_change_nothing(desk):
    desk.run("ingest", "boe", SAMPLES)
    desk.run("ingest", "t", desk.write("t.csv", "a,Cluster\n1,5\n2,6\n"))
    assert "holds documents" in desk.refusal("cluster-rows", "boe")
    assert "nowhere" in desk.refusal("cluster-rows", "nowhere")
    assert "--as" in desk.refusal("cluster-rows", "t")
    assert "_" in desk.refusal("cluster-rows", "t", "--as", "_row")
    assert "choose among: a, Cluster" in desk.refusal(
        "cluster-rows", "t", "--as", "c", "--columns", "b"
    )
    assert desk.sql("select * from t order by 1") == [[1, 5], [2, 6]]
    for options in (["--as", "c"], ["--as", "pile"], []):
        desk.run("cluster-rows", "t", *options)
    assert list(desk.ask("sql", "select * from t")["rows"][0]) == ["a", "Cluster", "pile"]
    assert "`Pile`" in desk.refusal("ingest", "t", desk.write("u.csv", "a,Pile\n1,2\n"))


def test_a_crash_at_any_write_leaves_the_old_table_or_the_new(tmp_path):
    desk = Desk(tmp_path)
    desk.run("ingest", "ships", desk.write("a.csv", shipments(50)))
    before = desk.sql("select * from ships order by id")
    for writes in range(100):
        with desk.start(
            "cluster-rows", "ships", FAILPOINTS=f"durable-write={writes}*off->return(crash)"
        ) as process:
            process.communicate()
        rows = desk.sql("select * from ships order by id")
        assert rows == before or [row[:-1] for row in rows] == before
        if process.returncode == 0:
            break
    assert 3 < writes < 99 and rows != before


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_layout_gives_the_clusters_that_it_gave(desk, method):
    stored = ROOT / "tests/stored/clustered/format-3" / method
    shutil.copytree(stored, desk.folder / "data/datasets/t")
    assert json.loads((stored / "manifest.json").read_text())["table"]["cluster"] == "cluster"
    before = desk.sql("select * from t")
    desk.run("export", "t", "out")
    exported = duckdb.sql(f"select * exclude cluster from '{desk.folder}/out/*.parquet'")
    exported.write_parquet(f"{desk.folder}/again.parquet")
    assert desk.ask("ingest", "t", "again.parquet")["added"] == len(before)
    assert sorted(desk.sql("select * from t"), key=str) == sorted(before * 2, key=str)
    assert len({row[-1] for row in before}) > 2


@pytest.mark.parametrize("columns", ["f", "g"])
def test_no_filter_skips_a_nan(desk, columns):
    source = desk.folder / "t.parquet"
    rows = """select case when i < 300 then 'nan'::double else hash(i) % 1000 end as f,
              case when i < 300 then 0 else hash(i) % 1000 end::int as g from range(150000) t(i)"""
    duckdb.sql(rows).write_parquet(str(source))
    duckdb.sql(f"create or replace table nans as {rows}")
    desk.run("ingest", "nans", source)
    filters = ["f > 2000", "f > 900", "f = 'NaN'::double", "f <> 3", "f < 2000", "not f <= 999"]
    for _ in range(2):
        for condition in filters:
            query = f"select count(*), sum(g) from nans where {condition}"
            assert desk.sql(query) == [list(row) for row in duckdb.sql(query).fetchall()], query
        answer = desk.ask("cluster-rows", "nans", "--columns", columns)
    # One of the two row groups has the NaNs.
    assert answer["row_groups"] == 2
    assert all(it["after"] <= 0.5 for it in answer["skipped"] if it["column"] == "f")
