"""Real tables give DuckDB's answers: in one process, on one node, on eight, and in DataFusion."""

import json

import datafusion
import pytest
from logs import Desk


def ingest_all(desk, folder):
    expected = json.loads((folder / "expected.json").read_text())
    for name, file in expected["tables"].items():
        options = ["--sheet", expected["sheets"][name]] if name in expected["sheets"] else []
        options += ["--encoding", "latin1"] if name == "montreal_bikes" else []
        desk.ask("ingest", name, folder / file, *options)
    return expected


def check(rows, query):
    def near(value):
        if not isinstance(value, float):
            return value
        return pytest.approx(value, abs=1.01 * 10 ** -len(repr(value).split(".")[1]), rel=0)

    assert rows == [[near(value) for value in row] for row in query["rows"]], query["id"]


def test_the_expected_answers(lasting_desk, real_tables):
    for query in ingest_all(lasting_desk, real_tables)["queries"]:
        answer = lasting_desk.ask("sql", query["sql"])
        assert [column["name"] for column in answer["columns"]] == query["columns"]
        check([list(row.values()) for row in answer["rows"]], query)


def test_plain_datafusion_gives_them_from_the_stored_files(tmp_path, real_tables):
    desk, context = Desk(tmp_path), datafusion.SessionContext()
    expected = ingest_all(desk, real_tables)
    for name in expected["tables"]:
        context.register_parquet(name, f"{tmp_path}/data/datasets/{name}/segments/")
    for query in expected["queries"]:
        rows = json.loads(json.dumps(context.sql(query["sql"]).to_pylist(), default=str))
        check([list(row.values()) for row in rows], query)


def test_words_of_books(desk, real_tables):
    for file, book in json.loads((real_tables / "expected.json").read_text())["books"].items():
        name = file.removesuffix(".txt")
        desk.ask(
            "ingest", name, real_tables / file, "--encoding", book["encoding"].replace("n-", "n")
        )
        words = rf"(select lower(match) as word from matches('{name}', '\p{{L}}+'))"
        counts = desk.sql(f"select count(*), count(distinct word) from {words}")
        assert counts == [[book["words"], book["distinct"]]]
        top = f"select word, count(*) from {words} group by 1 order by 2 desc, 1 limit 5"
        assert desk.sql(top) == book["top"]


def test_what_a_real_file_leaves_open_is_named(desk, real_tables):
    assert "--encoding" in desk.refusal("ingest", "t", real_tables / "montreal_bikes.csv")
    assert "Data 1" in desk.refusal("ingest", "t", real_tables / "brent.xls")
    first = desk.sql(f"""select "Year" from '{real_tables}/gistemp.csv' order by 1 limit 1""")
    assert first == [[1880]]


def test_namibia_and_postal_codes_stay_text(desk, real_points):
    cities = real_points / "geonames_cities500.csv.gz"
    assert desk.sql(f"select count(*) from '{cities}' where countrycode = 'NA'") == [[93]]
    answer = desk.ask("sql", f"select * from '{real_points}/us_zipcodes.csv.gz' order by 1 limit 1")
    assert next(iter(answer["rows"][0].values())).startswith("00")


def test_conditions_on_text_use_the_index_and_find_what_a_scan_does(desk, real_data):
    desk.ask("ingest", "boe", real_data / "documents")
    for condition in [
        "{} like '%carta de naturaleza%'",
        "{} ilike '%REAL DECRETO%indult%'",
        "{} ~ '^Real Decreto.* indult'",
        "regexp_like({}, 'energía (eólica|solar)', 'i')",
    ]:
        query = "select id from boe where " + condition + " order by id"
        indexed = desk.ask("sql", query.format("text"))
        scanned = desk.ask("sql", query.format("substr(text, 1)"))
        assert indexed["rows"] == scanned["rows"] != []
        assert indexed["stats"]["bytes_skipped"] > 0


def test_parquet_of_careless_writers(desk_anywhere, real_tables):
    desk = desk_anywhere
    for name in ["dict-page-offset-zero", "repeated_no_annotation", "int96_from_spark"]:
        desk.ask("ingest", name.split("-")[0], real_tables / "parquet" / f"{name}.parquet")
    assert desk.sql("select * from dict") == [[1552]] * 39
    phones = desk.sql("select * from repeated_no_annotation order by id")
    assert [row[0] for row in phones] == [1, 2, 3, 4, 5, 6]
    assert phones[3][1] == "{phone: [{number: 5555555555, kind: null}]}"
    assert desk.sql("select a from int96_from_spark order by a") == [
        ["2024-01-01T01:00:00Z"],
        ["2024-01-01T20:34:56.123456Z"],
        ["2024-12-30T23:00:00Z"],
        ["9999-12-31T03:00:00Z"],
        ["290000-12-30T23:00:00Z"],
        [None],
    ]
