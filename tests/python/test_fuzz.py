"""Each parser and decoder, on mutants of sound input: an answer or a refusal, and never a crash."""

import gzip
import json
import re
import subprocess

import pyarrow.csv
import pyarrow.parquet
import pytest
from crawling import publish
from fuzzing import EFFORT, binary_mutant, draw_for, mutant, mutants
from logs import burst, event, rule
from rdf import LOAD, nquads, query, readings
from rig import ROOT

EXAMPLES = ROOT / "examples"
HUNG_SECONDS = 300


def samples(*patterns):
    found = [path.read_bytes() for it in patterns for path in sorted(EXAMPLES.glob(it))]
    assert found
    return found


def survive(desk, *arguments, exits=(0, 1, 2)):
    with desk.start(*arguments, "--format", "json", "--cores", "2") as process:
        try:
            out, err = process.communicate(timeout=HUNG_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            raise
    panic = re.search("panicked.*\n.*", err)
    assert not panic, (panic[0], arguments)
    assert process.returncode in exits, (arguments, err[-2000:])
    answer = json.loads(out)
    assert answer.get("error", {}).get("code") != "internal", (arguments, err[-2000:])
    return answer


def write_all(desk, extension, contents):
    for number, content in enumerate(contents):
        desk.write(f"in/{number}.{extension}", content)


def test_documents(desk):
    files = mutants("documents", samples("gazette/*.xml"), 1000)
    # Each keeps an id of its own.
    named = (
        re.sub(rb"(?<=<identificador>BOE-.-\d{4}-)\d+", b"%d" % n, it) for n, it in enumerate(files)
    )
    write_all(desk, "xml", named)
    write_all(desk, "txt", mutants("plain", samples("books/*"), 100))
    stored = survive(desk, "ingest", "boe", "in")
    assert stored["added"] > 100 and len(stored["refused"]) > 100
    for report in [["pardons"], ["nationality"], ["faults"], ["signatures", "--all-acts"]]:
        assert survive(desk, "report", *report, "boe")["total"]
    patterns = [
        r"Real Decreto.* indult.*",
        r"(?i)\b(?P<a>faros|energía)\s+\w{2,}$",
        r"\d{4}\n[^a-f]+?",
    ]
    for pattern in mutants("patterns", [it.encode() for it in patterns], 40):
        text = pattern.decode(errors="ignore").replace("\0", "")
        flags = draw_for(text).choice([[], ["-i"], ["-w"], ["-i", "--ignore-accents"]])
        indexed, scanned = (
            survive(desk, "search", f"--and={text}", "", "boe", "--by=id", "--all", *flags, *how)
            for how in [[], ["--no-index"]]
        )
        assert indexed.get("rows") == scanned.get("rows"), (text, flags)


def test_the_publishers_summaries(user, site):
    days = [f"2015{month:02}{day:02}" for month in range(1, 13) for day in range(1, 29)]
    draw = draw_for("summaries")
    for number, day in enumerate(days, 1):
        publish(site, day, count=1, number=number)
        site.put(day, mutant(draw, gzip.decompress(site.files[day])))
    crawled = user.crawl("2015", exits=3)
    assert crawled["added"] and "panicked" not in user.err
    assert {"complete", "incomplete"} <= set(user.statuses("2015"))


LOGS = {
    "xml": [*samples("events/*.xml"), event(1, User=["a", "b"]).encode()],
    "jsonl": [
        b'{"EventID": 1, "TimeCreated": "2030-03-14T09:00:00.1234567+01:00", "User": ["a", 2]}\n',
        b'{"@timestamp": "2030-03-14T09:00:00Z", "winlog": {"event_id": "4625", "record_id": 7, '
        b'"channel": "Security", "event_data": {"IpAddress": "192.0.2.1"}}}\n',
        b'[{"Id": 104, "TimeCreated": "\\/Date(1899709200000)\\/", "Message": "a\\r\\nb"}]',
    ],
    "csv": [
        b"Level,Date and Time,Source,Event ID,Task Category\r\n"
        b'Error,3/14/2030 9:00:00 AM,Service Control Manager,7045,None,"A\r\nservice"\r\n',
        b"Nivel;Fecha y hora;Origen;Id. del evento\nAviso;14/03/2030 9:00:00 p. m.;Disco;7\n",
    ],
}


@pytest.mark.parametrize("extension", LOGS)
def test_exported_logs(desk, extension):
    write_all(desk, extension, mutants(extension, LOGS[extension], 600))
    assert survive(desk, "detect", "in", "--rules", EXAMPLES / "rules")["searched"]
    assert survive(desk, "ingest", "logs", "in", "--kind", "events")["added"]


def test_evtx(desk, real_events):
    draw, logs = draw_for("evtx"), real_events / "logs"
    one_chunk = 4096 + 65536
    sounds = [(logs / "security_selected.evtx").read_bytes()[:one_chunk]]
    sounds.append(gzip.decompress((logs / "capi2.evtx.gz").read_bytes())[:one_chunk])

    def damaged(sound):
        end = draw.choice([4096 + 600, 12_000])
        return binary_mutant(draw, sound[:end]) + sound[end:]

    write_all(desk, "evtx", (damaged(draw.choice(sounds)) for _ in range(100 * EFFORT)))
    assert survive(desk, "detect", "in", "--rules", EXAMPLES / "rules")["searched"]


def test_rules(desk):
    values = {"A|base64offset|contains": "ab", "B|cidr": "192.0.2.0/24", "C|windash|all": ["-a"]}
    values |= {"D|re|i": "a+", "E|gte": 5, "F|fieldref": "A", "G|wide|base64": "x", "H": "a?\\*b*"}
    detection = {"one": values, "two": ["key"], "condition": "(1 of o* and not two) or all of them"}
    own = [rule("values", detection=detection), burst(kind="value_count", field="IpAddress")]
    write_all(desk, "yml", mutants("rules", samples("rules/*") + [it.encode() for it in own], 800))
    answer = survive(desk, "detect", EXAMPLES / "events", "--rules", "in")
    assert answer["stats"]["rules_run"] > 20 and answer["stats"]["rules_not_run"] > 100


TABLES = {
    "csv": [
        *samples("tables/harvest.csv", "tables/wells.csv"),
        b'a\tb\tc\r\n"1,234.5"\t14 mar 2031 9:05 PM\t2031-03-14T09:00:00.5+01:00'
        b'\r\n-7%\t\t"x""y"\r\n',
    ],
    "jsonl": [b'{"a": 1, "b": {"c": [1.5e3, null]}, "day": "2031-03-14"}\n{"a": "x", "lat": 4}\n'],
    "geojson": [
        b'{"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {"a": 1},'
        b' "geometry": {"type": "Point", "coordinates": [-3.7, 40.4]}}]}'
    ],
}


def ingest_tables(desk, extension, files, *options):
    """A few at a time, since the files of a table are typed together."""
    added = 0
    for first in range(0, len(files), 10):
        paths = [
            desk.write(f"{first}/{n}.{extension}", it) for n, it in enumerate(files[first:][:10])
        ]
        added += survive(desk, "ingest", f"t{first}", *paths, "--kind=table", *options).get(
            "added", 0
        )
        survive(desk, "sql", f"select * from t{first}")
    assert added


@pytest.mark.parametrize("extension", TABLES)
def test_text_tables(desk, extension):
    ingest_tables(desk, extension, mutants(extension, TABLES[extension], 150))


def test_tables_in_html(desk):
    page = (
        b"<meta charset=utf-8><table><tr><th colspan=2>well<th>cost<tr><td rowspan=2>a<td>b"
        b"<td>(9 &euro;)<tr><td>c<td>1.250,5 &euro;<tr><td>Total<td><td>1.241,5</table>"
    )
    ingest_tables(desk, "xls", mutants("html", [page], 100))


def test_a_parquet_footer_that_needs_mending(desk, real_tables):
    sound = (real_tables / "parquet" / "dict-page-offset-zero.parquet").read_bytes()
    draw = draw_for("footer")
    files = [sound] + [binary_mutant(draw, sound) for _ in range(100 * EFFORT)]
    ingest_tables(desk, "parquet", files)


@pytest.mark.parametrize("extension", ["parquet", "xlsx", "xls"])
def test_binary_tables(desk, real_tables, extension):
    wells = pyarrow.csv.read_csv(EXAMPLES / "tables" / "wells.csv")
    pyarrow.parquet.write_table(
        wells, desk.folder / "wells", compression="none", store_schema=False
    )
    paths = {"parquet": desk.folder / "wells", "xlsx": EXAMPLES / "tables" / "load.xlsx"}
    draw, sound = draw_for(extension), paths.get(extension, real_tables / "brent.xls").read_bytes()
    count = {"parquet": 320, "xlsx": 80, "xls": 10}[extension] * EFFORT
    files = [sound] + [binary_mutant(draw, sound) for _ in range(count)]
    ingest_tables(desk, extension, files, *["--sheet=Data 1"] * (extension == "xls"))


def test_continuous_queries(desk):
    streams, answered = EXAMPLES / "streams", 0
    for text in mutants("queries", [*samples("streams/*.rq"), query(*LOAD).encode()], 120):
        inputs = [streams / "metrics.trig", "--static", streams / "services.ttl", "--engines", "3"]
        answered += "rows" in survive(desk, "stream", "run", desk.write("q.rq", text), *inputs)
    assert answered


@pytest.mark.parametrize("extension", ["nq", "trig"])
def test_streams(desk, extension):
    sound = [nquads(readings(3)).encode()] if extension == "nq" else samples("streams/*.trig")
    text = desk.write("q.rq", query("SELECT ?p (SUM(?o) AS ?n)", "?s ?p ?o", "GROUP BY ?p"))
    files = mutants(extension, sound, 60)
    answers = [
        survive(desk, "stream", "run", text, desk.write(f"in.{extension}", it)) for it in files
    ]
    assert any(answer.get("rows") for answer in answers)
