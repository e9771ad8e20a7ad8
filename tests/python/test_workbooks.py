"""`--format xlsx` and `--output`, read back by openpyxl."""

import io
import json
import os
import subprocess
from datetime import datetime

import openpyxl
from openpyxl.utils.escape import unescape
from rig import SAMPLES


def book_of(desk, *arguments):
    desk.run(*arguments, "--output", "out.xlsx")
    return openpyxl.load_workbook(desk.folder / "out.xlsx")


def test_cells_have_real_types_and_text_stays_text(desk):
    texts = [
        "=1+1",
        "+SUM(A1)",
        "007",
        "<r><t>x</t></r>",
        "a&b\x01",
        "_x0041_",
        " a\nb ",
        "file:///etc",
    ]
    path = desk.write("t.jsonl", "\n".join(json.dumps({"=t": text}) for text in texts))
    sheet = book_of(desk, "sql", f"select * from '{path}'", "--text", "*").active
    cells = [row[0] for row in sheet.iter_rows()]
    assert [unescape(cell.value) for cell in cells] == ["=t", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    values = {
        "date '2031-03-14'": datetime(2031, 3, 14),
        "timestamp '2031-03-14 08:30:15'": datetime(2031, 3, 14, 8, 30, 15),
        "date '1812-03-19'": "1812-03-19",
        "123456789012345": 123456789012345,
        "1234567890123456789": "1234567890123456789",
        "19.99": 19.99,
        "1 / 0": "inf",
        "true": True,
        "null": None,
        "1": 1,
    }
    sheet = book_of(desk, "sql", f"select {', '.join(values)}").active
    assert [cell.value for cell in sheet[2]] == list(values.values())


def test_a_workbook_has_links_a_frozen_header_and_what_its_rows_lack(desk):
    book = book_of(desk, "find", "faros", SAMPLES, "--facets", "--limit", "2")
    assert book.sheetnames == ["rows", "by_year", "by_section", "by_department", "by_rank", "notes"]
    sheet = book.active
    assert (sheet.freeze_panes, sheet.max_row) == ("A2", 3)
    assert sheet["G2"].hyperlink.target == sheet["G2"].value
    assert sheet["G2"].value.endswith(sheet["A2"].value)
    assert "the first 2 of" in book["notes"]["B2"].value
    command = [os.environ["CRISOL"], "report", "awards", SAMPLES, "--format", "xlsx"]
    piped = subprocess.check_output(command, env=desk.variables)
    assert openpyxl.load_workbook(io.BytesIO(piped)).active["E2"].value == 48200.5
    assert book_of(desk, "ingest", "boe", SAMPLES).active["A2"].value == 8


def test_an_answer_past_a_limit_is_refused_and_the_old_file_stays(desk):
    old = desk.write("out.xlsx", "old")
    for query, cause in [
        ("select * from range(1048576)", "1048576 rows"),
        ("select repeat('a', 32768) as long", "`long` of row 1"),
        ("select repeat('😀', 16384) as long", "`long` of row 1"),
    ]:
        with desk.start("sql", query, "--output", old) as process:
            assert cause in process.communicate()[1]
        assert process.returncode == 2
    assert (old.read_text(), list(desk.folder.glob(".crisol-*"))) == ("old", [])
    assert len(book_of(desk, "sql", "select repeat('é', 32767)").active["A2"].value) == 32767


def test_output_takes_any_format_and_fails_before_the_work(desk):
    assert desk.run("sql", "select 'ñ' as a", "--output", "a.csv") == ""
    assert (desk.folder / "a.csv").read_text() == "\ufeffa\nñ\n"
    desk.run("sql", "select 1 as a", "--output", "a.csv", "--format", "jsonl")
    assert (desk.folder / "a.csv").read_text() == '{"a":1}\n'
    assert (
        desk.run("sql", "select 1 as a", "--output", "/dev/stdout", "--format", "csv") == "a\n1\n"
    )
    assert "folder that exists" in desk.refusal("ingest", "boe", SAMPLES, "--output", "no/a.json")
    assert desk.ask("datasets")["rows"] == []
