"""Tables as people save them."""

import datetime
import decimal
import gzip
import json
import math
import random
import shutil

import duckdb
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from logs import codes
from rig import ROOT

CLEAN = "code,town,day,price,units\n007,Ávila,2031-03-14,1234.5,3\n120,Soria,2031-04-02,,-4\n"
ROWS = [["007", "Ávila", "2031-03-14", 1234.5, 3], ["120", "Soria", "2031-04-02", None, -4]]
SPANISH = (
    "code;town;day;price;units\r\n007;Ávila;14/03/2031;1.234,5;3\r\n120;Soria;02/04/2031;;-4\r\n"
)
LINES = [dict(zip(CLEAN.split("\n")[0].split(","), row, strict=True)) for row in ROWS]
SAVED = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "bars.CSV": CLEAN.replace(",", "|"),
    "spanish.csv": "\ufeff" + SPANISH,
    "hinted.csv": "sep=;\r\n" + SPANISH,
    "american.csv": CLEAN.replace("2031-03-14", "3/14/2031").replace("2031-04-02", "4/2/2031"),
    "titled.csv": "Sales by town\n\n" + CLEAN.replace("\n1", "\n,,,,\n\n1") + ",,,,\n",
    "marked.csv": CLEAN.replace(",,", ",NA,"),
    "spaced.csv": CLEAN.replace(",1234.5,", ", 1234.5 ,"),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "wide.csv": CLEAN.replace(",", "\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, LINES)),
    "array.json": json.dumps(LINES, indent=2),
}


def types(desk, dataset):
    return [row["type"] for row in desk.ask("describe", dataset)["rows"]]


@pytest.mark.parametrize("name", SAVED)
def test_any_way_to_save_it_gives_the_same_table(desk, name):
    assert desk.ask("ingest", "t", desk.write(name, SAVED[name]))["added"] == 2
    assert types(desk, "t") == ["text", "text", "date", "float", "integer"]
    assert desk.ask("sql", "select * from t order by code")["rows"] == LINES


def test_a_workbook(desk_anywhere):
    desk, book = desk_anywhere, openpyxl.Workbook()
    for row in [["Sales"], [], list(LINES[0])]:
        book.active.append(row)
    for code, town, day, *rest in ROWS:
        book.active.append([code, town, datetime.date.fromisoformat(day), *rest])
    book.create_sheet("Notes").append(["nothing here"])
    book.save(desk.folder / "book.xlsx")
    assert "--sheet" in desk.refusal("ingest", "t", "book.xlsx")
    desk.ask("ingest", "t", "book.xlsx", "--sheet", "sheet")
    assert desk.sql("select * from t order by code") == ROWS


def test_a_formula_with_no_saved_value_is_named(desk):
    book = openpyxl.Workbook()
    for row in [["town", "n", "twice"], ["Soria", 1, 2], ["Lugo", 2, "=B3*2"], ["Vigo", None, 0]]:
        book.active.append(row)
    book.save(desk.folder / "book.xlsx")
    (warning,) = desk.ask("ingest", "t", "book.xlsx")["warnings"]
    assert warning["code"] == "formula_without_value"
    assert "1 formula" in warning["message"] and "row 3, column 3" in warning["message"]
    assert desk.sql("select twice from t order by town") == [[None], [2], [0]]


def test_parquet_times_of_any_century_and_of_no_zone(desk_anywhere):
    desk, times = desk_anywhere, [datetime.datetime(year, 7, 1, 12) for year in [1500, 2031, 9000]]
    old = pyarrow.table({"at": times, "inside": [{"n": 1, "at": [it]} for it in times]})
    pyarrow.parquet.write_table(
        old, desk.folder / "old.parquet", use_deprecated_int96_timestamps=True
    )
    desk.ask("ingest", "old", "old.parquet")
    for (at, inside), time in zip(desk.sql("select * from old order by 1"), times, strict=True):
        assert at == f"{time.isoformat()}Z" and time.isoformat() in inside
    new = pyarrow.table({"wall": [times[1]], "utc": [times[1].replace(tzinfo=datetime.UTC)]})
    pyarrow.parquet.write_table(new, desk.folder / "new.parquet")
    desk.ask("ingest", "new", "new.parquet", "--time-zone", "Europe/Madrid")
    assert desk.sql("select * from new") == [["2031-07-01T10:00:00Z", "2031-07-01T12:00:00Z"]]


def test_parquet_intervals_unsigned_integers_and_nans(desk_anywhere):
    desk = desk_anywhere
    spans = "select unnest([interval '14 months 3 days', interval '3 days', null]) as span"
    duckdb.sql(spans).to_parquet(f"{desk.folder}/spans.parquet")
    desk.ask("ingest", "spans", "spans.parquet")
    assert desk.sql("select * from spans order by 1") == [["14 mons 3 days"], ["3 days"], [None]]
    unsigned = {"big": [1, 2, 2**64 - 1], "small": [1, 2, 3]}
    columns = {name: pyarrow.array(it, pyarrow.uint64()) for name, it in unsigned.items()}
    table = pyarrow.table(columns | {"x": [math.nan, -math.nan, 1.0]})
    pyarrow.parquet.write_table(table, desk.folder / "t.parquet", row_group_size=2)
    desk.ask("ingest", "t", "t.parquet")
    assert types(desk, "t") == ["decimal", "integer", "float"]
    assert desk.sql("select max(big)::text, min(x) from t") == [[str(2**64 - 1), 1]]
    assert desk.sql("select count(*), count(distinct x) from t where x > 5") == [[2, 1]]


def test_parquet_keeps_its_types_in_and_out(desk_anywhere):
    desk, noon = desk_anywhere, datetime.datetime(2031, 3, 14, 12, tzinfo=datetime.UTC)
    columns = {"n": [2**60, None], "d": [decimal.Decimal("0.10"), None], "b": [True, False]}
    columns |= {"at": [noon, None], "tags": [["a", "b"], []]}
    pyarrow.parquet.write_table(pyarrow.table(columns), desk.folder / "t.parquet")
    desk.ask("ingest", "t", "t.parquet")
    assert desk.sql("select * from t where b") == [
        [2**60, 0.1, True, "2031-03-14T12:00:00Z", ["a", "b"]]
    ]
    desk.run("export", "t", "out")
    assert pyarrow.parquet.read_table(desk.folder / "out").to_pydict() == columns


@pytest.mark.parametrize(
    ("content", "column", "option", "value"),
    [
        ("day,n\n01/02/2031,1\n03/04/2031,2\n", "day", ["--date-format", "dmy"], "2031-02-01"),
        ("day,n\n31-01-15,1\n31-01-16,2\n", "day", ["--date-format", "ymd"], "2031-01-15"),
        ("sum;n\n1.234;1\n2.500;2\n", "sum", ["--decimal", ","], 1234),
        ("town,n\nÁvila,1\nÉcija,2\n".encode("latin1"), "", ["--encoding", "latin1"], "Ávila"),
        ("5,1\n6,2\n7,3\n", "", ["--header-row", "0"], 5),
    ],
)
def test_what_is_ambiguous_names_its_flag(desk, content, column, option, value):
    desk.write("t.csv", content)
    message = desk.refusal("ingest", "t", "t.csv")
    assert option[0] in message and column in message
    desk.ask("ingest", "t", "t.csv", *option)
    assert desk.sql("select * from t order by 2")[0][0] == value


def test_types_come_from_the_whole_file(desk_anywhere):
    desk, count = desk_anywhere, 300_000
    body = "".join(f"{n},{n},{n},01/02/2031\n" for n in range(count))
    desk.write("t.csv", f"a,b,c,day\n{body}1.5,n/k,007,13/02/2031\n")
    assert codes(desk.ask("ingest", "t", "t.csv")) == ["stray_cells"]
    assert types(desk, "t") == ["float", "integer", "text", "date", "text"]
    found = desk.sql("select count(a), max(b), max(b_text), min(day), sum(a) from t")
    assert found == [[count + 1, count - 1, "n/k", "2031-02-01", sum(range(count)) + 1.5]]


def test_a_total_that_no_sum_proves_is_kept_and_named(desk):
    desk.write("t.csv", "town,n\nSoria,1\nLugo,about 2\nTOTAL,3\n")
    assert codes(desk.ask("ingest", "t", "t.csv")) == ["stray_cells", "total_row"]
    assert desk.sql("select count(*), count(n), count(n_text) from t") == [[3, 2, 1]]


def test_numbers_that_a_sheet_holds_as_text(desk):
    book = openpyxl.Workbook()
    for row in [["town", "n"], ["Soria", "41,5"], ["Lugo", 2]]:
        book.active.append(row)
    book.save(desk.folder / "book.xlsx")
    assert desk.sql("select sum(n) from 'book.xlsx'") == [[43.5]]


def test_no_digit_is_lost_or_taken_for_thousands(desk):
    desk.write("t.csv", f"id;ip;lat;n\n{2**53 + 1};192.168.100.200;40.416;1,5\n")
    desk.ask("ingest", "t", "t.csv")
    assert "column_widened" in codes(desk.ask("ingest", "t", desk.write("more.csv", "id\n1.5\n")))
    assert desk.sql("select * from t where n > 0") == [
        [str(2**53 + 1), "192.168.100.200", 40.416, 1.5]
    ]


def test_a_copy_of_a_file_is_left_out_only_with_a_warning(desk):
    for day in ["mon", "tue"]:
        desk.write(f"week/{day}.csv", "n\n1\n")
    assert desk.sql("select count(*) from './week'") == [[2]]
    assert codes(desk.ask("ingest", "t", "week")) == ["file_is_copy"]
    assert [desk.ask("ingest", "t", "week", "--append")["added"] for _ in range(2)] == [1, 0]


def test_repeated_and_empty_names_lose_no_column(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "a,a,,A,_row\n1,2,3,4,5\n"))
    assert desk.sql("select * from t") == [[1, 2, 3, 4, 5]]


def test_a_known_file_is_kept_replaced_or_appended(desk_anywhere):
    def ingest(*options):
        counts = desk.ask("ingest", "t", "t.csv", *options)
        return [counts[key] for key in ["added", "replaced", "unchanged"]]

    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("other.csv", "n\n9\n"))
    desk.write("t.csv", "n\n1\n2\n")
    assert (ingest(), ingest()) == ([2, 0, 0], [0, 0, 2])
    desk.write("t.csv", "N,more\n0.5,x\n")
    assert "--replace" in desk.refusal("ingest", "t", "t.csv")
    ingest("--replace")
    assert desk.sql("select * from t order by 1") == [[0.5, "x"], [9, None]]
    desk.write("t.csv", "n\n3\n")
    assert ingest("--append") == [1, 0, 0]
    desk.run("compact", "t")
    assert desk.sql("select n from t order by 1") == [[0.5], [3], [9]]
    assert codes(desk.ask("verify", "t")) == []


@pytest.mark.parametrize(
    "name", ["t.csv", "t.xlsx", "t.parquet", "t.jsonl", "t.geojson", "t.csv.gz"]
)
def test_a_bad_file_is_refused_and_the_rest_stored(desk, name):
    bad = desk.write(name, random.Random(1).randbytes(3000))
    counts = desk.ask("ingest", "t", desk.write("good.csv", CLEAN), bad, exits=2)
    assert counts["added"] == 2 and [file["source"] for file in counts["refused"]] == [str(bad)]


@pytest.mark.parametrize("seed", range(8))
def test_generated_text_comes_back_as_written(desk, seed):
    chance = random.Random(seed)
    rows = [[n, "x" + "".join(chance.choices('añ,;"\n\t| ', k=8)) + "y"] for n in range(50)]
    delimiter = chance.choice(",;\t|")
    lines = [f'{n}{delimiter}"' + text.replace('"', '""') + '"' for n, text in rows]
    desk.ask("ingest", "t", desk.write("t.csv", "\n".join([f"n{delimiter}text", *lines])))
    assert desk.sql("select * from t order by n") == rows
    stored = duckdb.read_parquet(desk.segments("t")).select("n, text").order("n").fetchall()
    assert list(map(list, stored)) == rows


def test_a_spreadsheet_gets_no_formula(desk):
    query = """select '=1+1' as "=a", -1.5e-7 as n"""
    assert desk.run("sql", query, "--format", "csv") == "'=a,n\n'=1+1,-1.5e-7\n"


def test_the_first_stored_table_opens_and_grows(desk):
    shutil.copytree(ROOT / "tests/stored/table/format-3", desk.folder / "data/datasets/wells")
    assert desk.sql("select count(*), max(depth_m), min(drilled) from wells") == [
        [8, 210.5, "2029-05-17"]
    ]
    assert (
        desk.ask("near", "wells", "--at", "40.4,-3.7", "-k", "1")["rows"][0]["name"] == "Pozo Hondo"
    )
    assert codes(desk.ask("verify", "wells")) == []
    desk.ask("ingest", "wells", desk.write("more.csv", "name,lat,lon\nNuevo,40.4,-3.7\n"))
    assert desk.ask("near", "wells", "--at", "40.4,-3.7", "-k", "1")["rows"][0]["name"] == "Nuevo"


def test_a_name_keeps_its_spaces_and_other_spellings_find_it(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("a.csv", 'Price  per barrel,"on\ntwo lines"\n1.5,a\n'))
    desk.ask("ingest", "t", desk.write("b.csv", "price per barrel,on two lines\n2,b\n"))
    answer = desk.ask("sql", 'select * from t where "Price  per barrel" > 1.7')
    assert answer["rows"] == [{"Price  per barrel": 2, "on two lines": "b"}]


PAGE = """<html><head><meta http-equiv=Content-Type content="text/html; charset=windows-1252">
<style>td { color: red }</style></head><body><table><tr><td><table><tr><td>Sales</td></tr></table>
<tr><td><TABLE><tr><th colspan=5>Sales by town<tr><th>code<th>town<th>day<th>price<th>units
<tr><td>007</td><td><b>&Aacute;</b>vila</td><td>14/03/2031</td><td>1.234,5 €</td><td>
  3<script>"<td>"</script></td></tr>
<tr><td>120<td>Soria<td>02/04/2031<td>&nbsp;<td>-4</TABLE></table></body></html>"""


def test_html_that_is_named_as_a_workbook(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("t.xls", PAGE.encode("cp1252")))
    assert desk.ask("sql", "select * from t order by code")["rows"] == LINES


def test_merged_cells_and_several_tables_in_html(desk):
    one = "<table><tr><th>a<th>b<th>n<tr><td rowspan=2>x<td>y<td>1<tr><td>z<td>2</table>"
    desk.write("t.xls", one + one.replace(">2<", ">5<"))
    assert "HTML with 2 tables" in desk.refusal("ingest", "t", "t.xls")
    desk.ask("ingest", "t", "t.xls", "--sheet", "2")
    assert desk.sql("select * from t order by n") == [["x", "y", 1], [None, "z", 5]]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("<!DOCTYPE html><p>Please sign in", "HTML with no table"),
        ('<?xml version="1.0"?><Workbook><Table/></Workbook>', "XML of Excel 2003"),
        ("MIME-Version: 1.0\n\n<html>", "MHTML"),
    ],
)
def test_what_else_passes_for_a_workbook_is_named(desk, content, named):
    assert named in desk.refusal("ingest", "t", desk.write("t.xls", content))
