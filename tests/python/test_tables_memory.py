"""A small file that stands for much takes no more memory than a part of it does."""

import io
import json
import os
import resource
import subprocess
import sys
import zipfile

import numpy
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

CAP_BYTES = 600 << 20
# A child starts with its parent's peak, so the parent must be a small one.
MEASURE = (
    "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
)


def ingest_within_the_cap(desk, name, exits=0):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * CAP_BYTES,) * 2)

    ingest = [os.environ["CRISOL"], "ingest", "t", name, "--cores", "1", "--format", "json"]
    where = {"cwd": desk.folder, "env": desk.variables, "preexec_fn": limit}
    ran = subprocess.run([sys.executable, "-c", MEASURE, *ingest], capture_output=True, **where)
    assert ran.returncode == exits, ran.stderr
    answer, peak_kib = ran.stdout.splitlines()
    assert int(peak_kib) << 10 < CAP_BYTES
    return json.loads(answer)


@pytest.mark.parametrize(("rows", "texts", "length"), [(3_000_000, 16, 200), (400_000, 1, 2200)])
def test_parquet_is_cut_by_what_its_dictionary_stands_for(desk, rows, texts, length):
    values = [chr(ord("a") + n) * length for n in range(texts)]
    indexes = (numpy.arange(rows) % texts).astype("int32")
    table = pyarrow.table({"message": pyarrow.DictionaryArray.from_arrays(indexes, values)})
    pyarrow.parquet.write_table(table, desk.folder / "a.parquet", row_group_size=rows)
    assert ingest_within_the_cap(desk, "a.parquet")["added"] == rows
    counted = desk.sql("select message, count(*) from t group by 1 order by 1")
    assert counted == [[value, rows // texts] for value in values]


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_short_rows_under_a_wide_header(desk, end):
    rows = 40_000 if end == "\n" else 9_000
    lines = [",".join(f"c{n}" for n in range(2000)), *(str(n % 10) for n in range(rows))]
    desk.write("a.csv", end.join(lines))
    assert ingest_within_the_cap(desk, "a.csv")["added"] == rows
    assert desk.sql("select sum(c0), count(c1999) from t") == [[rows * 45 // 10, 0]]


def test_json_whose_many_keys_come_late(desk):
    rows = [{"id": n} for n in range(38_100)] + [{f"k{n}": n} for n in range(1900)]
    desk.write("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert ingest_within_the_cap(desk, "a.jsonl")["added"] == 40_000
    assert desk.sql("select count(id), sum(k1899) from t") == [[38_100, 1899]]


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    content = f'<table:table table:name="a">{rows}</table:table>'
    content = f"<office:body><office:spreadsheet>{content}</office:spreadsheet></office:body>"
    content = f"<office:document-content {spaces}>{content}</office:document-content>"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return packed.getvalue()


def repeated(rows, columns, value='office:value-type="float" office:value="7"'):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" {value}/>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'


def test_a_sheet_that_is_nearly_all_repeats_or_gaps_is_refused_unopened(desk):
    desk.write("a.ods", ods(repeated(1 << 20, 90)))
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["CA1000000"] = "x"
    workbook.save(desk.folder / "a.xlsx")
    for name in ("a.ods", "a.xlsx"):
        [refusal] = ingest_within_the_cap(desk, name, exits=2)["refused"]
        assert "empty or repeated" in refusal["message"]

    # Spreadsheets end a sheet with a million empty rows.
    desk.write("b.ods", ods(repeated(3, 2) + repeated(1_048_000, 1024, "")))
    assert desk.ask("ingest", "u", "b.ods", "--header-row", "0")["added"] == 3
