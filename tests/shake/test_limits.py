"""Each stated limit: what is within it is answered, and what is past it is refused, both within a
cap on memory and processor time. Run scripts/test-limits."""

import gzip
import time
from pathlib import Path

import openpyxl
import pytest
from crawling import document
from logs import Desk, event, rule
from rdf import PREFIX, nquads, query, readings
from rig import ROOT, SAMPLES

KIB, MIB = 1 << 10, 1 << 20
MEMORY_BYTES_MAX, SECONDS_MAX = 2 << 30, 60
WELLS, LOGS = ROOT / "examples/tables/wells.csv", ROOT / "examples/events"
LIMITS = []


def limit(within, past):
    """Its function makes a command of that size."""

    def add(command):
        for size in [within, past, *[past * 20] * (past < 100_000)]:
            name = f"{command.__name__}-{size}"
            LIMITS.append(pytest.param(command, size, size == within, id=name))

    return add


def nested(opening, middle, closing, depth):
    return opening * depth + middle + closing * depth


def ingest(desk, name, content, *options):
    return ["ingest", "it", desk.write(name, content), *options]


def detect(desk, rules):
    return ["detect", LOGS, "--rules", desk.write("rules.yml", rules)]


def replay(desk, text, *options):
    return [
        "stream",
        "run",
        desk.write("q.rq", text),
        desk.write("in.nq", nquads(readings(4))),
        *options,
    ]


def sql(desk, text):
    """Through stdin, since an argument can have 128 KiB."""
    desk.write("stdin", f"{text};")
    return ["sql"]


@limit(127, 129)
def document_mib(desk, size):
    paragraph = "<p>" + "ley del faro " * 78 + "abc</p>"
    body = paragraph * (min(size, 300) * KIB)
    return ingest(desk, "a.xml.gz", gzip.compress(document("BOE-A-2030-1", "20300101", body), 1))


@limit(127, 129)
def one_line_mib(desk, size):
    return ingest(desk, "a.txt.gz", gzip.compress(b"a" * MIB, 1) * size)


@limit(190, 201)
def document_nesting(desk, depth):
    return ingest(
        desk, "a.xml", document("BOE-A-2030-1", "20300101", nested("<b>", "a", "</b>", depth))
    )


@limit(90, 101)
def event_nesting(desk, depth):
    data = f"<UserData>{nested('<b>', 'a', '</b>', depth)}</UserData>"
    return ingest(desk, "a.xml", event(1).replace("<EventData></EventData>", data))


@limit(32 * KIB, 100_000)
def pattern_bytes(_, size):
    return ["search", "|".join(f"w{n:06}" for n in range(size // 8)), SAMPLES]


@limit(95, 101)
def pattern_nesting(_, depth):
    return ["search", nested("(", "a", ")", depth), SAMPLES]


@limit(100, 1000)
def pattern_compiled(_, count):
    return ["search", rf"\w{{{count}}}", SAMPLES]


@limit(64, 65)
def wide_classes(_, count):
    return ["search", "-i", r"\pL" * count, SAMPLES]


@limit(32, 33)
def conditions(_, count):
    return ["search", "a", SAMPLES, *[rf"--not=\w{{100}}{n}" for n in range(count)]]


@limit(100, 200)
def distinct_values_mib(desk, size):
    for part in range(min(size, 300) // 10):
        desk.write(f"in/{part}.txt", "".join(f"{part} {n:01000}\n" for n in range(10 * KIB)))
    return ["search", "-o", ".+", "in", "--by", "match"]


@limit(64, 65)
def dataset_name(_, length):
    return ["ingest", "a" * length, SAMPLES]


@limit(2000, 2001)
def table_columns(desk, count):
    return ingest(
        desk, "a.csv", ",".join(f"c{n}" for n in range(count)) + ("\n" + ",".join("1" * count)) * 50
    )


@limit(2000, 2001)
def json_columns(desk, count):
    return ingest(desk, "a.jsonl", "".join(f'{{"c{n}": 1}}\n' for n in range(count)))


@limit(63, 129)
def row_mib(desk, size):
    parts = [gzip.compress(it, 1) for it in [b'a,b\n1,x\n2,"', b"x" * MIB, b'"\n3,y\n']]
    return ingest(desk, "a.csv.gz", parts[0] + parts[1] * size + parts[2])


@limit(0, 513)
def workbook_mib(desk, size):
    sound = gzip.compress((ROOT / "examples/tables/load.xlsx").read_bytes())
    return ingest(desk, "a.xlsx.gz", sound + gzip.compress(bytes(MIB), 1) * size)


@limit(1000, 1_048_576)
def workbook_corner(desk, row):
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active.append([1, 2])
    book.active.cell(row, min(row, 16_384), 3)
    book.save(desk.folder / "a.xlsx")
    return ["ingest", "it", "a.xlsx"]


@limit(99 * KIB, 101 * KIB)
def query_bytes(desk, size):
    numbers = ",".join(f"{n:7}" for n in range(size // 8))
    return sql(desk, f"select * from '{WELLS}' where depth_m in ({numbers})")


@limit(100, 105)
def query_brackets(desk, depth):
    return sql(desk, f"select {nested('abs(', 'lat', ')', depth)} from '{WELLS}'")


@limit(490, 510)
def expression_levels(desk, count):
    return sql(desk, f"select {' + '.join(['lat'] * count)} from '{WELLS}'")


@limit(390, 410)
def selects(desk, count):
    return sql(desk, " union all ".join(f"select {n}" for n in range(count)))


@limit(60, 65)
def repeated_text_mib(desk, size):
    return sql(desk, f"select length(repeat('a', {size * MIB}))")


@limit(1_000_000, 1_000_001)
def places(desk, count):
    lines = (f"{n % 179 - 89},{n % 359 - 179}\n" for n in range(count))
    return [
        "near",
        WELLS,
        "--queries",
        desk.write("a.csv", "lat,lon\n" + "".join(lines)),
        "-k",
        "1",
    ]


@limit(20_000, 20_001)
def neighbours(desk, k):
    points = desk.write("b.csv", "lat,lon\n" + "".join(f"1,{n / 1e4}\n" for n in range(500_000)))
    places = desk.write("a.csv", "lat,lon\n" + "1,2\n" * 1000)
    return ["near", points, "--queries", places, "-k", str(k)]


@limit(15, 17)
def rules_mib(desk, size):
    def one(n):
        return rule(f"r{n}", {"CommandLine|contains": [f"{n}-{m:090}" for m in range(10)]})

    return detect(desk, "".join(one(n) for n in range(size * MIB // len(one(10_000)))))


@limit(100, 501)
def rule_brackets(desk, depth):
    return detect(desk, rule("r", {"A": 1}, notes="x").replace('"x"', nested("[", "1", "]", depth)))


@limit(60, 65)
def condition_depth(desk, depth):
    condition = nested("it and (", "it", ")", depth // 2 if depth < 65 else depth)
    return detect(desk, rule("r", detection={"it": {"A": 1}, "condition": condition}))


@limit(49, 51)
def condition_thousands(desk, count):
    tests = {f"F{n}": n for n in range(1000)}
    return detect(
        desk, rule("r", detection={"it": tests, "condition": " or ".join(["it"] * count)})
    )


@limit(16 * KIB - 2, 16 * KIB + 1)
def value_bytes(desk, size):
    return detect(desk, rule("r", {"A|contains": "a" * size}))


@limit(250, 257)
def wildcards(desk, count):
    return detect(desk, rule("r", {"CommandLine": "a*" * count}))


@limit(10, 1000)
def compiled_regexes(desk, count):
    return detect(desk, rule("r", {"CommandLine|re": [rf"\w{{50}}{n}" for n in range(count)]}))


@limit(63, 65)
def continuous_query_kib(desk, size):
    values = " ".join(f"{n:7}" for n in range(size * KIB // 8))
    return replay(desk, query("SELECT ?r", f"?r :load ?load VALUES ?load {{ {values} }}"))


@limit(480, 510)
def continuous_query_patterns(desk, count):
    return replay(desk, query("SELECT ?r", " ".join(f"?r :load ?v{n} ." for n in range(count))))


@limit(13, 17)
def continuous_query_brackets(desk, depth):
    return replay(desk, query("SELECT ?r", f"?r :load ?v FILTER {nested('(', '?v', ')', depth)}"))


@limit(16, 17)
def windows(desk, count):
    sources = " ".join(f"FROM NAMED WINDOW :w{n} ON :s [RANGE PT{n + 1}S]" for n in range(count))
    return replay(desk, f"{PREFIX} SELECT ?r {sources} {{ WINDOW :w0 {{ ?r :load ?v }} }}")


@limit(366, 367)
def range_days(desk, days):
    return replay(desk, query("SELECT ?r", "?r :load ?v", window=f"RANGE P{days}D"))


@limit(100_000, 100_001)
def range_steps(desk, steps):
    return replay(desk, query("SELECT ?r", "?r :load 1", window=f"RANGE PT{steps}S STEP PT1S"))


@limit(64, 65)
def engines(desk, count):
    return replay(desk, query("SELECT ?r", "?r :load ?v"), "--engines", str(count))


@limit(5, 6)
def window_rows(desk, patterns):
    """16 readings, to that power."""
    product = " ".join(f"?r{n} :load ?v{n} ." for n in range(min(patterns, 12)))
    return replay(desk, query("SELECT ?v0", product, window="RANGE PT10S"))


@limit(60, 72)
def static_mib(desk, size):
    lines = (
        f"<http://t/a{n:030}> <http://t/p> <http://t/b{n:024}> .\n"
        for n in range(min(size, 200) * MIB // 97)
    )
    static = desk.write("static.nt", "".join(lines))
    return replay(desk, query("SELECT ?r", "?r :load ?v"), "--static", static)


@limit(3000, 5000)
def entailed_classes(desk, count):
    chain = "".join(
        f":c{n} <http://www.w3.org/2000/01/rdf-schema#subClassOf> :c{n + 1} . :x{n} a :c{n} .\n"
        for n in range(count)
    )
    return replay(
        desk, query("SELECT ?r", "?r a :c9"), "--static", desk.write("static.ttl", PREFIX + chain)
    )


@limit(500, 501)
def replayed_files(desk, count):
    for n in range(count):
        desk.write(f"in/{n}.nq", nquads(readings(1), first=4 * n))
    return ["stream", "run", desk.write("q.rq", query("SELECT ?r", "?r :load ?v")), "in"]


def capped(desk, command):
    """Its exit code, and what it said."""
    started, peak = time.monotonic(), 0
    with open(desk.folder / "stdin", "a+") as given, open(desk.folder / "said", "w+") as said:
        given.seek(0)
        process = desk.start(*command, "--limit", "1", "--cores", "2", out=said, stdin=given)
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            peak, seconds = max(peak, pages * 4096), time.monotonic() - started
            if peak > MEMORY_BYTES_MAX or seconds > SECONDS_MAX:
                process.kill()
                pytest.fail(f"over the cap: {peak / 1e6:.0f} MB, {seconds:.0f} s")
            time.sleep(0.01)
        print(f" {time.monotonic() - started:.1f} s, {peak / 1e6:.0f} MB ", end="")
        said.seek(0)
        return process.returncode, said.read(1500)


@pytest.mark.parametrize("command, size, is_within", LIMITS)
def test_limit(tmp_path, command, size, is_within):
    desk = Desk(tmp_path)
    code, said = capped(desk, command(desk, size))
    assert code in ([0, 1] if is_within else [2]), said
    assert "panicked" not in said
