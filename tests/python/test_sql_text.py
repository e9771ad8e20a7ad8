"""Text in SQL: its order where it holds numbers, spaces in names, and patterns on documents."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def store_texts(desk, values):
    """Parquet's text stays text, whatever it holds."""
    places = list(range(len(values)))
    table = pa.table({"n": places, "lat": [1.0] * len(values), "lon": places, "v": values})
    pq.write_table(table, desk.folder / "t.parquet")
    desk.ask("ingest", "t", "t.parquet")


@pytest.mark.parametrize(
    ("values", "greatest"),
    [
        (["95", "210.5", "48", "unknown"], 1),
        (["95 m", "210.5 m", "48 m"], 1),
        (["9 €", "100 €", "20 €"], 1),
        (["45", "60", "33", "n/a"], 1),
        (["31.01.2020", "02.02.2020", "15.01.2020", "25.01.2020 - 26.01.2020"], 1),
        (["1/31/2020", "10/2/2020", "9/15/2020"], 1),
        (["31 Jan 2020", "2 Feb 2020", "9 Dec 2019"], 1),
        (["2020-01-31", "2020-02-02", "2020-01-15", "pending"], 1),
    ],
)
def test_numbers_and_dates_are_never_compared_as_text(desk, values, greatest):
    store_texts(desk, values)
    for query in [
        f"select n from t where v >= '{values[0]}'",
        f"select n from t where trim(v) between '{values[0]}' and '{values[1]}'",
        "select min(x) from (select v as x from t where n > 0) join t on n = 1",
        "with u as (select n, v from t) select max(v) over () from u",
    ]:
        assert "mostly holds" in desk.refusal("sql", query), query
    assert "mostly holds" in desk.refusal(
        "near", "t", "--at", "0,0", "-k", "1", "--where", "v > '1'"
    )

    advice = re.search("write (.*) in its place", desk.refusal("sql", "select max(v) from t"))
    assert desk.sql(f"select arg_max(n, {advice[1]}) from t") == [[greatest]]
    assert desk.sql("select max(v::text) from t") == [[max(values)]]
    assert desk.sql(f"select n from t where v = '{values[1]}'") == [[1]]
    assert desk.sql("select v from t order by v") == [[value] for value in sorted(values)]


def test_the_first_rows_are_not_picked_by_the_order_of_text(desk_anywhere):
    store_texts(desk_anywhere, ["95", "210", "48"])
    for query in [
        "select n from t order by v desc limit 1",
        "select arg_max(n, v) from t",
        "select n from t qualify rank() over (order by v) = 1",
    ]:
        assert "mostly holds" in desk_anywhere.refusal("sql", query), query
    assert desk_anywhere.sql("select n from t where v > 100") == [[1]]


@pytest.mark.parametrize(
    "values",
    [
        ["08001", "28001", "AD500", "01002"],
        ["2020-01-31", "2020-02-02 10:00:00", "2019-12-01"],
        ["Ana", "Luis", "7"],
        ["10.0.0.1", "9.0.0.1", "192.168.1.1"],
        ["12B", "3A", "7C"],
    ],
)
def test_text_that_is_in_order_as_text_is_compared(desk, values):
    store_texts(desk, values)
    assert desk.sql("select min(v), max(v) from t") == [[min(values), max(values)]]


@pytest.mark.parametrize("stored", ["Price  per barrel", "Price per barrel"])
def test_a_run_of_spaces_in_a_name_is_as_one(desk, stored):
    desk.ask("ingest", "t", desk.write("t.csv", f"lat,lon,{stored}\n1,2,70\n"))
    for typed in ['"Price  per barrel"', '"price per barrel"']:
        assert desk.ask("sql", f"select {typed} from t where {typed} > 1")["rows"] == [{stored: 70}]
        assert (
            desk.ask("near", "t", "--at", "0,0", "-k", "1", "--where", f"{typed} = 70")["total"]
            == 1
        )


def test_a_query_that_reads_a_column_with_stray_cells_says_so(desk_anywhere):
    rows = "".join(f"{n},{n}\n" for n in range(20))
    desk_anywhere.ask("ingest", "t", desk_anywhere.write("t.csv", f"n,depth\n{rows}20,deep\n"))

    def warnings(query):
        return [it["code"] for it in desk_anywhere.ask("sql", query)["warnings"]]

    assert warnings("select count(*) from t where depth > 9") == ["stray_cells"]
    assert warnings("select max(n) from t") == []


@pytest.mark.parametrize(
    "typed", ["Jose\u0301 Pe\u0301rez", "o\ufb01cial", "Ruiz\u2011Soto", "acta\u00a0 o\u00adficial"]
)
def test_a_pattern_on_documents_finds_what_a_search_finds(desk, typed):
    desk.write("books/a.txt", "José Pérez Ruiz-Soto firma el acta oficial.\n")
    desk.write("books/b.txt", "Jose\u0301 Pe\u0301rez Ruiz\u2011Soto firma el acta o\ufb01cial.\n")
    desk.write("books/c.txt", "Nadie firma nada.\n")
    desk.ask("ingest", "books", "books")
    expected = sorted([row["id"]] for row in desk.ask("search", typed, "books")["rows"])
    assert len(expected) == 2
    for condition in [
        f"text like '%{typed}%'",
        f"text ilike '%{typed.lower()}%'",
        f"text ~ '{typed}'",
        f"regexp_like(text, '{typed}')",
        f"regexp_matches(text, '{typed}', 'i')",
        f"contains(text, '{typed}')",
    ]:
        query = f"select id from books where {condition} order by id"
        assert "n-gram index" in str(desk.ask("sql", query, "--explain")["rows"]), condition
        assert desk.sql(query) == expected, condition
        assert (
            desk.sql(f"select id from books where {condition} or id = '' order by id") == expected
        )
    assert desk.sql(f"select id from matches('books', '{typed}') order by id") == expected
    assert desk.sql(f"select count(*) from books where text not like '%{typed}%'") == [[1]]


@pytest.mark.parametrize(
    ("values", "greatest"),
    [
        (["9:05", "10:30", "8:00"], "10:30"),
        (["Mar 2020", "Jan 2021", "Sep 2019"], "2021-01"),
        (["95*", "350*", "120", "80 (p)"], None),
        (["1.2M", "3.5M", "900K"], None),
        (["1.2 million", "900 thousand", "2 billion"], None),
        (["1.200,50 €", "300,00 €", "99,50 €"], None),
    ],
    ids=str,
)
def test_a_refusal_offers_only_an_expression_that_gives_the_right_value(desk, values, greatest):
    desk.write("t.csv", "k;v\n" + "".join(f"a;{value}\n" for value in values))
    desk.run("ingest", "t", "t.csv", "--text", "v")
    offered = re.search("write (try_.*) in its place", desk.refusal("sql", "select max(v) from t"))
    assert bool(offered) == bool(greatest)
    assert not offered or desk.sql(f"select max({offered[1]}) from t")[0][0].startswith(greatest)
