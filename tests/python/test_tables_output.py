"""Lists, instants and accents on their way out."""

import datetime

import pyarrow
import pyarrow.parquet

MARK = "\ufeff".encode()


def test_a_null_in_a_list_is_null(desk_anywhere):
    desk, tags = desk_anywhere, ["a", None, ""]
    table = pyarrow.table({"lat": [1.0], "lon": [2.0], "tags": [tags], "sizes": [[1, None]]})
    pyarrow.parquet.write_table(table, desk.folder / "t.parquet")
    desk.ask("ingest", "t", "t.parquet")
    assert desk.sql("select tags, sizes, ['b', null] from t") == [[tags, "[1, null]", ["b", None]]]
    assert desk.ask("near", "t", "--at", "1,2", "-k", "1")["rows"][0]["tags"] == tags
    assert desk.run("sql", "select tags from t", "--format", "csv") == "tags\na; null; \n"


def test_instants_in_csv_sort_as_text(desk_anywhere):
    desk, noon = desk_anywhere, datetime.datetime(2031, 3, 14, 12)
    times = [noon + datetime.timedelta(microseconds=n) for n in [0, 250_000, 250_001, 10**6]]
    desk.write("t.csv", "at,whole\n" + "".join(f"{it},{noon}\n" for it in times))
    desk.ask("ingest", "t", "t.csv")
    lines = desk.run("sql", "select * from t order by 1", "--format", "csv").splitlines()[1:]
    assert lines == [f"{it:%FT%T.%f}Z,2031-03-14T12:00:00Z" for it in times] == sorted(lines)


def test_only_a_new_file_of_csv_starts_with_a_byte_order_mark(desk):
    def save(name, mode, form):
        command = ["sql", "select 'Ávila' as town", "--format", form]
        with open(desk.folder / name, mode) as file, desk.start(*command, out=file) as process:
            assert process.wait() == 0
        return (desk.folder / name).read_bytes()

    plain = "town\nÁvila\n".encode()
    assert save("out.csv", "wb", "csv") == MARK + plain
    assert desk.sql("select town from 'out.csv'") == [["Ávila"]]
    assert save("out.csv", "ab", "csv") == MARK + plain + plain
    assert not save("out.jsonl", "wb", "jsonl").startswith(MARK)
    assert desk.run("sql", "select 'Ávila' as town", "--format", "csv").encode() == plain
