"""Amounts, codes and stray cells: a column gets its type, and no cell is lost."""

import csv
import datetime
import decimal
import gzip
import json
import random

import openpyxl
import pytest
from logs import codes


def table(cells, delimiter=";"):
    return f"id{delimiter}v\n" + "".join(f"{n}{delimiter}{it}\n" for n, it in enumerate(cells))


def column(desk, name="v"):
    return [value for [value] in desk.sql(f"select {name} from t order by id")]


def types(desk):
    return {row["name"]: row["type"] for row in desk.ask("describe", "t")["rows"]}


AMOUNTS = [
    (["99 €", "1.234,50 €", "-5 €", "- €"], [99, 1234.5, -5, 0]),
    (["€99", "100", "EUR 7", "8 euros"], [99, 100, 7, 8]),
    (["-$1,200.00", "$-3", "($4.50)", "$(6)"], [-1200, -3, -4.5, -6]),
    (["1\u00a0200\u00a0€", "3,5\u202f€"], [1200, 3.5]),
    (["12%", "7.1 %", "-0.5%", "(2%)", "0"], [0.12, 0.071, -0.005, -0.02, 0]),
    (["12,5%", "100%"], [0.125, 1]),
    (["(3.6)", "3.5-", "2", "–1"], [-3.6, -3.5, 2, -1]),
    (["210.5 m", "95 m", "48m"], [210.5, 95, 48]),
    (["-3,5 °C", "20 ºC"], [-3.5, 20]),
    (["1 day", "12 days"], [1, 12]),
    (["1e3", "2.5E3", "3E2"], [1000, 2500, 300]),
]


@pytest.mark.parametrize(("cells", "numbers"), AMOUNTS)
def test_amounts_are_numbers(desk, cells, numbers):
    assert codes(desk.ask("ingest", "t", desk.write("t.csv", table(cells)))) == []
    assert column(desk) == numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["12E3", "45E1", "7E2"],
        ["12E3", *map(str, range(1000, 1020))],
        ["12e3", "4567"],
        ["12B", *map(str, range(20))],
        ["X", "Y", *map(str, range(1, 23))],
        ["50-59", *map(str, range(20))],
        ["1.2.1", "1.2", "1.10", "2.1", "2.2", "2.3"],
        ["210.5 m", "95 ft", "48 m", "50 m", "51 m", "52 m"],
        ["99 €", "$5", "7 €"],
        ["3.7 W", "4.1 W"],
        ["3 pm", "4 pm"],
        ["13/01/2031", "01/13/2031", "02/03/2031", "14/01/2031", "15/01/2031", "16/01/2031"],
    ],
)
def test_codes_and_mixed_units_stay_as_written(desk, cells):
    desk.ask("ingest", "t", desk.write("t.csv", table(cells)))
    assert column(desk) == cells


def test_amounts_in_json_and_in_a_workbook(desk_anywhere):
    desk, book = desk_anywhere, openpyxl.Workbook()
    rows = [[0, "1.234,50 €", 0.5], [1, "99 €", 1.25]]
    for row in [["id", "v", "rate"], *rows]:
        book.active.append(row)
    book.save(desk.folder / "t.xlsx")
    desk.write("t.json", json.dumps([{"id": n, "v": v, "rate": rate} for n, v, rate in rows]))
    for name in ["xlsx", "json"]:
        desk.ask("ingest", name, f"t.{name}")
        assert desk.sql(f"select sum(v), sum(rate) from {name}") == [[1333.5, 1.75]]
        assert desk.ask("describe", name)["units"] == ["v: €"]


def test_money_with_three_digits_after_its_mark_is_not_guessed(desk):
    desk.write("t.csv", table(["1.500 €", "2.000 €"], ","))
    assert "--decimal" in desk.refusal("ingest", "t", "t.csv")
    desk.write("t.csv", table(['"$1,500"', '"$2,000"'], ","))
    assert desk.sql("select sum(v) from 't.csv'") == [[3500]]


@pytest.mark.parametrize(("first", "second"), [("210.5 m", "95 ft"), ("7.1%", "12"), ("9 €", "$5")])
def test_files_in_different_units_are_never_added_up(desk_anywhere, first, second):
    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("a.csv", f"id;v\n0;{first}\n1;-\n"))
    assert column(desk)[1] is None
    later = desk.ask("ingest", "t", desk.write("b.csv", f"id;v\n2;{second}\n"))
    assert "column_widened" in codes(later)
    assert column(desk) == [first, "-", second]


def test_a_few_stray_cells_go_to_a_column_of_their_own(desk_anywhere):
    desk = desk_anywhere
    cells = ["9", "100", "n.d.", "25", "3", "-", "NA", "41", "about 20"]
    [warning] = desk.ask("ingest", "t", desk.write("t.csv", table(cells)))["warnings"]
    assert warning["code"] == "stray_cells" and "`v_text`" in warning["message"]
    assert column(desk) == [9, 100, None, 25, 3, None, None, 41, None]
    assert column(desk, "v_text") == [None, None, "n.d.", None, None, "-", None, None, "about 20"]
    assert codes(desk.ask("ingest", "t", desk.write("clean.csv", "id;v\n20;5\n"))) == []
    desk.ask("ingest", "t", desk.write("small.csv", "id;v\n21;6\n22;pending\n"))
    assert desk.sql("select sum(v), count(v_text) from t") == [[189, 4]]
    assert codes(desk.ask("sql", "select max(v) from t")) == ["stray_cells"]
    assert codes(desk.ask("sql", "select max(id) from t")) == []


def test_text_keeps_a_column_as_it_is_written(desk):
    desk.write("t.csv", "id;v\n0;9 €\n1;NA\n2;n.d.\n3;5 €\nNA;6 €\n")
    assert codes(desk.ask("ingest", "t", "t.csv", "--text", "v")) == []
    assert column(desk) == ["9 €", "NA", "n.d.", "5 €", "6 €"]


def test_the_column_of_strays_takes_no_other_name(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "id,v,V_text\n0,1,a\n1,2,b\n2,n.d.,c\n"))
    assert desk.sql("select * from t where id = 2") == [[2, None, "c", "n.d."]]


def test_a_stray_string_among_the_numbers_of_json(desk):
    lines = [{"id": n, "v": it, "code": str(n)} for n, it in enumerate([9, 100, "unknown"])]
    desk.ask("ingest", "t", desk.write("t.jsonl", "\n".join(map(json.dumps, lines))))
    assert types(desk) == {"id": "integer", "v": "integer", "code": "text", "v_text": "text"}


def test_namibia_is_no_null_beside_missing_numbers(desk):
    desk.write("t.csv", "id,country_code,town,n\n0,NA,NA,NA\n1,ES,Soria,2\n")
    assert desk.sql("select * from 't.csv' where id = 0") == [[0, "NA", None, None]]


def test_the_line_list_compares_by_date(desk_anywhere, real_points):
    desk, file = desk_anywhere, real_points / "covid_open_line_list.csv.gz"
    desk.ask("ingest", "t", file)
    since = "date_confirmation >= '2020-02-01'"
    answer = desk.ask("within", "t", "--at", "30.59,114.30", "--radius", "500km", "--where", since)
    assert answer["total"] == 2065 and "stray_cells" in codes(answer)
    with gzip.open(file, "rt", encoding="utf-8-sig") as lines:
        written = [row["date_confirmation"] for row in csv.DictReader(lines)]
    cell = "coalesce(date_confirmation_text, to_char(date_confirmation, '%d.%m.%Y'))"
    stored = desk.sql(f"select {cell} from t where {cell} is not null", "--all")
    assert sorted(it for [it] in stored) == sorted(filter(None, written))


@pytest.mark.parametrize("seed", range(6))
def test_every_generated_cell_is_a_value_or_a_stray(desk, seed):
    chance = random.Random(seed)
    dress = chance.choice(["{} €", "$ {}", "{} km", "{}"])
    comma = str.maketrans(",.", ".,") if seed % 2 else {}
    lines, rows = ["id;v;day"], []
    for n in range(200):
        number = decimal.Decimal(chance.randrange(-(10**7), 10**7)) / 100
        day = datetime.date(2031, 1, 1) + datetime.timedelta(chance.randrange(365))
        cells = [dress.format(f"{number:,.2f}".translate(comma)), f"{day:%d.%m.%Y}"]
        row = [n, float(number), day.isoformat(), None, None]
        for place in range(2):
            if n == place or chance.random() < 0.05:
                cells[place] = chance.choice(["?", "see note 3", "< 5", "31.02.2031 or so"])
                row[1 + place], row[3 + place] = None, cells[place]
        lines.append(";".join([str(n), *cells]))
        rows.append(row)
    desk.ask("ingest", "t", desk.write("t.csv", "\n".join(lines)))
    assert desk.sql("select * from t order by id", "--all") == rows


def test_a_footnotes_mark_in_html_is_no_part_of_its_cell(desk):
    rows = [
        "<th>Pais<th>km<sup>2</sup>",
        "<td>Italia<sup>a</sup><td>120<sup><a href='#n'>1</a></sup>",
        "<td>1.<sup>a</sup> zona<td>300<sup>[2]",
    ]
    desk.write("a.xls", f"<table><tr>{'<tr>'.join(rows)}</table>")
    assert desk.sql("select pais, km2 from 'a.xls'") == [["Italia", 120], ["1.a zona", 300]]
