"""Which lines of a file are its rows: none vanishes, and no total is counted twice."""

import csv
import io
import json
import random

import openpyxl
import pytest
from logs import codes

BODY = "town,units,price\nSoria,10,1.5\nLugo,25,2.5\nVigo,7,3.5\n"
TOTALLED = {
    "plain": BODY + "Total,42,7.5\n",
    "with a mean": BODY + "TOTAL 2031:,42,2.5\n",
    "a long label": BODY + "Importe total del año,42,7.5\n",
    "one sum": BODY + "\nGrand Total,42,\n,,\n",
    "notes below": BODY + "Suma,42,7.5\nAverage,14,2.5\n\nSource: the town halls\n",
    "on top": BODY.replace("price\n", "price\nTotal nacional,42,7.5\n"),
    "subtotals": BODY.replace("Vigo", "North total,35,4\nVigo") + "West total,7,3.5\nAll,42,7.5\n",
    "amounts": "town;units;price\nSoria;10;1.000,5 €\nLugo;25;(2,5)\nVigo;7;2 €\nTotal;;1.000 €\n",
    "rounded": "town,units,share\nSoria,10,33.3%\nLugo,25,33.3%\nVigo,7,33.3%\nTotal,,100.0%\n",
    "among dates": "day,units\n2031-01-01,10\n2031-01-02,25\n2031-01-03,7\nTotal,42\n",
    "among years": "year,units\n2029,10\n2030,25\n2031,7\nTotales,42\n",
}


@pytest.mark.parametrize("name", TOTALLED)
def test_totals_are_left_out_and_named(desk, name):
    desk.write("t.csv", TOTALLED[name])
    [warning] = desk.ask("ingest", "t", "t.csv")["warnings"]
    assert warning["code"] == "total_row" and "left out" in warning["message"]
    assert desk.sql("select count(*), sum(units) from t") == [[3, 42]]
    desk.ask("ingest", "t", "t.csv", "--replace", "--keep-totals")
    rows = [line for line in TOTALLED[name].splitlines()[1:] if line.strip(",")]
    assert desk.sql("select count(*) from t") == [[len(rows)]]


@pytest.mark.parametrize(
    "content",
    [
        "firm,sales\nFaro,10\nOlmo,25\nTotal,30\n",
        "rank,firm,sales\n1,Faro,90\n2,Olmo,80\n3,Total,70\n",
        "town,units\nSoria,10\nLugo,25\nVigo,35\n",
        "film,stars\nAlien,5\nTotal Recall,5\n",
        "town,units\nSoria,0\nLugo,0\nTotal,0\n",
        "sex,year,n\nMen,2030,10\nWomen,2030,20\nTotal,2030,30\n"
        "Men,2031,100\nWomen,2031,200\nTotal,2031,300\n",
    ],
)
def test_a_label_alone_or_a_sum_alone_leaves_nothing_out(desk, content):
    added = desk.ask("ingest", "t", desk.write("t.csv", content))["added"]
    assert added == content.count("\n") - 1


def test_the_total_of_a_file_of_many_parts(desk_anywhere):
    desk, count = desk_anywhere, 120_000
    body = "".join(f"{'town ' * 12},{n}\n" for n in range(count))
    desk.write("t.csv", f"town,n\n{body}Total,{sum(range(count))}\n")
    assert codes(desk.ask("ingest", "t", "t.csv")) == ["total_row"]
    assert desk.sql("select count(*), sum(n) from t") == [[count, sum(range(count))]]


def test_totals_in_a_workbook_and_in_json(desk_anywhere):
    desk, book = desk_anywhere, openpyxl.Workbook()
    rows = [["Soria", 0.1], ["Lugo", 0.2], ["Total", 0.1 + 0.2]]
    for row in [["town", "total"], *rows]:
        book.active.append(row)
    book.save(desk.folder / "t.xlsx")
    desk.write("t.json", json.dumps([{"town": town, "total": n} for town, n in rows]))
    for name in ["xlsx", "json"]:
        assert desk.ask("ingest", name, f"t.{name}")["added"] == 2


TITLES = ['"Faro sin cerrar', "Olmo", "Vega", 'disco de 12"', "Soto"]


@pytest.mark.parametrize("layout", ["{0}\t{1}", "{1}\t{0}", "{0}\t{1}\tx", "n{0}\t{1}"])
@pytest.mark.parametrize("titles", [TITLES, TITLES[::3], ["Olmo", '"', '"']])
def test_two_stray_quotes_in_a_tsv_take_no_rows(desk, layout, titles):
    lines = [layout.format("id", "title"), *(layout.format(*row) for row in enumerate(titles))]
    desk.ask("ingest", "t", desk.write("t.tsv", "\r\n".join(lines)))
    assert sorted(it for [it] in desk.sql("select title from t")) == sorted(titles)


@pytest.mark.parametrize("layout", ["{0},{1}", "{1};n{0}", "{1}"])
def test_two_stray_quotes_in_a_csv_are_named(desk, layout):
    lines = [layout.format("id", "title"), *(layout.format(*row) for row in enumerate(TITLES))]
    desk.write("t.csv", "\n".join(lines))
    message = desk.refusal("ingest", "t", "t.csv")
    assert "line 2" in message and "--quotes no" in message
    assert desk.ask("ingest", "rows", "t.csv", "--quotes", "no")["added"] == 5
    assert desk.ask("ingest", "cell", "t.csv", "--quotes", "yes")["added"] == 2


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_cell_of_several_lines_stays_one(desk, delimiter):
    rows = [[1, "Calle Mayor\nSoria, España"], [2, "uno; dos\ntres"], [3, "a\n\tb"]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["id", "note"], *rows])
    desk.ask("ingest", "t", desk.write("t.csv", text.getvalue()))
    assert desk.sql("select * from t order by id") == rows


def values_of_one_column(desk, values):
    desk.write("t.csv", "\n".join(["note", *values]) + "\n")
    return sorted(it for [it] in desk.sql("select note from 't.csv'"))


@pytest.mark.parametrize(
    "values",
    [
        ["comprar pan", "llamar a Berta; urgente"],
        ["comprar pan", "llamar a Berta; urgente", "regar"],
        ["uno", "dos", "a;b", "tres"],
        ["uno", "a|b|c"],
        ["uno", "a\tb"],
        ["uno", "dos", "1;2"],
        ["Olmo, Berta", "Vega, Ana", "Mora, Luis"],
        ["piso, 3", "calle, 5"],
        ["uno", '"Faro" dijo', "dos, tres"],
    ],
)
def test_a_file_of_one_column_keeps_every_line(desk, values):
    assert values_of_one_column(desk, values) == sorted(values)


@pytest.mark.parametrize("seed", range(20))
def test_generated_sentences_in_one_column(desk, seed):
    chance = random.Random(seed)
    gaps = [" ", " ", ", ", "; ", " | "]
    values = [
        "".join(word + chance.choice(gaps) for word in chance.choices(["pan", "Berta"], k=k)) + "ya"
        for k in chance.choices(range(4), k=chance.randrange(1, 9))
    ]
    assert values_of_one_column(desk, values) == sorted(values)


def test_one_column_of_numbers_with_commas(desk):
    assert values_of_one_column(desk, ["1,5", "2", "3,25 €"]) == [1.5, 2, 3.25]


def test_what_may_be_titles_or_values_is_named(desk):
    desk.write("t.csv", "note\nuno\na;b\nc;d\n")
    assert "--header-row 3, or --delimiter none" in desk.refusal("ingest", "t", "t.csv")
    assert desk.ask("ingest", "one", "t.csv", "--delimiter", "none")["added"] == 3
    assert desk.ask("ingest", "two", "t.csv", "--header-row", "3")["added"] == 1


@pytest.mark.parametrize(
    "content",
    [
        "Towns\ntown;mayor\nSoria;Ana\nLugo;Luis\n",
        "Towns, by mayor\ntown;mayor\nSoria;Ana\nLugo;Luis\n",
        "Towns\nof 2031\n\ntown,mayor\nSoria,Ana\nLugo,Luis\n",
        "Towns\ntown, n\nSoria, 1\nLugo, 2\n",
        "Place,,Figures\ntown,mayor,n\nSoria,Ana,1\nLugo,Luis,2\n",
        "town,n\n\nSoria,NA\nLugo,2\n",
    ],
)
def test_the_header_is_found_and_no_row_with_it(desk, content):
    desk.write("t.csv", content)
    assert desk.sql("select town from 't.csv' order by 1") == [["Lugo"], ["Soria"]]
