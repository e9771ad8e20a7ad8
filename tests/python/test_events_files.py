"""Every way to save the same events gives the same events."""

import gzip
import json
import shutil

import pytest
from logs import codes, event, fired, rule
from rig import ROOT, SAMPLES

MESSAGE = 'Se detuvo "Ayudante", año 3;\r\nvea C:\\Temp'
XML = event(7, 5, 7036, "System", Message=MESSAGE)
SYSTEM = {"EventID": 7036, "Level": 4, "EventRecordID": 7, "Channel": "System", "Computer": "pc"}
TIME = "2030-03-14T09:00:05.000000Z"
QUOTED = '"' + MESSAGE.replace('"', '""') + '"'
DUMPED = {
    "Provider": {"#attributes": {"Name": "Lab"}},
    "EventID": {"#attributes": {"Qualifiers": 16384}, "#text": 7036},
    "TimeCreated": {"#attributes": {"SystemTime": TIME}},
}
POWERSHELL = {"Id": 7036, "RecordId": 7, "LogName": "System", "MachineName": "pc", "Level": 4}
POWERSHELL |= {"ProviderName": "Lab", "TimeCreated": "/Date(1899709205000)/", "Message": MESSAGE}
WINLOG = {"event_id": "7036", "record_id": 7, "channel": "System", "computer_name": "pc"}
WINLOG |= {"provider_name": "Lab", "level": "information", "event_data": {"Message": MESSAGE}}
HEADER = "TimeCreated,Id,LevelDisplayName,ProviderName,LogName,MachineName,RecordId,Message"


def sheet(time, separator=",", above=""):
    cells = [time, "7036", "Information", "Lab", "System", "pc", "7", QUOTED]
    return f"{above}{HEADER.replace(',', separator)}\r\n\r\n{separator.join(cells)}\r\n,,,\r\n"


SPELLINGS = {
    "viewer.XML": f'<?xml version="1.0" encoding="utf-8"?>\r\n<Events>{XML}</Events>'.encode(
        "utf-8-sig"
    ),
    "redirected.xml": XML.encode("utf-16"),
    "packed.xml.gz": gzip.compress(XML.encode()),
    "dump.jsonl": json.dumps(
        {"Event": {"System": SYSTEM | DUMPED, "EventData": {"Message": MESSAGE}}}
    ),
    "flat.ndjson": json.dumps(
        SYSTEM | {"Provider_Name": "Lab", "TimeCreated": TIME, "Message": MESSAGE}
    ),
    "winlogbeat.json": json.dumps({"@timestamp": TIME, "winlog": WINLOG, "agent": {"id": 1}}),
    "powershell.json": json.dumps([POWERSHELL], indent=4).encode("utf-16"),
    "us.csv": sheet("3/14/2030 9:00:05 AM", above="#TYPE System.Diagnostics\r\n"),
    "excel.csv": sheet("14/03/2030 9:00:05", ";", "sep=;\r\nSucesos;;\r\n").replace(",,,", ";;;"),
    "pandas.csv": sheet("2030-03-14 09:00:05").replace("7036", " 7036.0").replace(",7,", ",7.0,"),
    "unicode.tsv": sheet("14.03.2030 09:00:05", "\t").replace(",,,", "").encode("utf-16"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelling_gives_the_same_event(desk, name):
    def read(path):
        rows = desk.events(path, columns="text,provider,event_level")["rows"]
        return [{key: value for key, value in row.items() if key != "context"} for row in rows]

    clean, other = desk.write("clean.xml", XML), desk.write(name, SPELLINGS[name])
    assert read(other) == read(clean)
    assert read(clean)[0]["text"].endswith("\nMessage: " + MESSAGE.replace("\n", "\n\t"))
    summary = desk.ask("ingest", "logs", clean, other)
    assert (summary["added"], summary["unchanged"]) == (1, 1)


@pytest.mark.parametrize(
    "header, level",
    [
        ("Level,Date and Time,Source,Event ID,Task Category", "Warning"),
        ("Nivel,Fecha y hora,Origen,Id. del evento,Categoría de la tarea", "Advertencia"),
    ],
)
def test_equal_rows_of_event_viewer_are_two_events(desk, header, level):
    row = f"{level},14/03/2030 10:00:05,Disk,51,None,{QUOTED}\r\n"
    log = desk.write("log.csv", f"{header}\r\n{row}{row}".encode("utf-8-sig"))
    assert [desk.ask("ingest", "logs", log)["added"] for _ in range(2)] == [2, 0]
    selection = {"Level": 3, "Provider_Name": "disk", "Message|contains": "AÑO"}
    rules = desk.write("rules.yml", rule("disk", selection, logsource={"service": "system"}))
    unnamed = desk.ask("detect", log, "--rules", rules)
    assert unnamed["total"] == 0
    assert codes(unnamed) == ["channel_unknown", "messages_only", "time_zone_assumed"]
    options = ["--channel", "System", "--time-zone", "Europe/Madrid"]
    named = desk.ask("detect", log, "--rules", rules, *options)
    assert [row["time"] for row in named["rows"]] == [TIME[:19] + "Z"] * 2
    assert codes(named) == ["messages_only"]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.xml", event(1) + event(2)[:150] + event(3) + event(4)[:-30]),
        ("b.xml", event(1) + event(2).replace("2030", "x") + event(3) + "<Event>" + "<a>" * 9999),
        ("c.jsonl", "\n".join([json.dumps(POWERSHELL), '{"Id": 1, ', json.dumps(POWERSHELL), "7"])),
        ("e.xml", event(1)[100:] + event(2) + "\0" * 900 + event(4)),
        ("d.csv", f"Time,Id,Message\n{TIME},1,a\nsoon,2,b\n{TIME},3,c\n{TIME},four,d\n"),
    ],
    ids=lambda it: it[:7],
)
def test_a_bad_event_costs_no_other(desk, name, content):
    answer = desk.events(desk.write(name, content))
    assert (answer["searched"], answer["stats"]["events_lost"]) == (2, 2)


def test_a_bad_event_in_a_list_on_one_line_costs_no_other(desk):
    items = (
        f'{{"EventID":{at},"TimeCreated":"2030-03-14T09:00:00Z","F":{value}}}'
        for at, value in enumerate(["1", r'"\ud800"', "2", "NaN", "3"])
    )
    answer = desk.events(desk.write("log.json", f"[{','.join(items)}]"))
    assert sorted(row["event_id"] for row in answer["rows"]) == [0, 2, 4]
    assert answer["stats"]["events_lost"] == 2


def test_a_level_with_a_point_is_that_level(desk):
    log = desk.write("log.csv", "TimeCreated,Id,Level\n2030-03-14T09:00:00Z,7.0,3.0\n")
    [row] = desk.events(log, columns="event_level")["rows"]
    assert (row["event_id"], row["event_level"]) == (7, 3)


@pytest.mark.parametrize("content", ["", sheet(TIME)[:-20]])
def test_an_empty_or_cut_export_is_doubted(desk, content):
    assert "events_doubtful" in codes(desk.ask("ingest", "logs", desk.write("log.csv", content)))


def test_each_bad_file_is_named_and_the_rest_are_stored(desk_anywhere):
    bad = {"a.evtx": "", "b.evtx": "x" * 99999, "c.xml": "<html/>", "d.csv": "a,b\n1,2\n"}
    bad |= {"e.jsonl": "[" * 9999 + "x", "f.parquet": "PAR1", "g.evtx.gz": "x", "h.csv": b"\xf1"}
    for name, content in (bad | {"good.xml": event(1)}).items():
        desk_anywhere.write(f"in/{name}", content)
    summary = desk_anywhere.ask("ingest", "logs", "in", exits=2)
    assert summary["added"] == 1
    assert [it["source"] for it in summary["refused"]] == [f"in/{name}" for name in bad]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_export_is_read_in_parts(desk_anywhere, encoding):
    desk, records = desk_anywhere, range(1, 2001)
    log = "<Events>" + "".join(event(it, it, Name="Ñu") for it in records) + "</Events>"
    desk.write("drop/log.xml", log.encode(encoding))
    desk.write("drop/gnu.yml", "regex: ^Ñu$")
    answer = desk.ask("watch", "drop", "--once", "--settle", "10ms", "--batch", "150")
    assert (fired(answer), answer["warnings"]) == ([("gnu", it) for it in records], [])
    assert answer["stats"]["tasks"] > 10


def test_overlapping_logs_are_stored_once_whoever_brings_them(desk_anywhere):
    desk, padding = desk_anywhere, "x" * 3000
    for part in range(4):
        records = range(part * 1000, part * 1000 + 1500)
        desk.write(f"in/{part}.xml", "".join(event(it, it, Pad=padding) for it in records))
    writers = [desk.start("ingest", "logs", "in", "--format", "json") for _ in range(3)]
    assert sum(json.loads(writer.communicate()[0])["added"] for writer in writers) == 4500
    for record in range(4500, 4512):
        desk.ask("ingest", "logs", desk.write("one.xml", event(record, record)))
    assert len(desk.ask("describe", "logs")["segments"]) < 10
    desk.ask("compact", "logs")
    assert [row["record_id"] for row in desk.events("logs")["rows"]] == list(range(4512))


def test_kinds_do_not_mix(desk):
    log, rules = desk.write("log.xml", event(1)), desk.write("rule.yml", "regex: x")
    desk.ask("ingest", "logs", log)
    desk.ask("ingest", "boe", SAMPLES)
    for wrong in [
        ["ingest", "logs", SAMPLES],
        ["report", "pardons", "logs"],
        ["detect", "boe", "--rules", rules],
        ["watch", ".", "--once", "--into", "logs"],
    ]:
        assert " holds " in desk.ask(*wrong, exits=2)["error"]["message"]
    assert desk.ask("ingest", "boe", log, exits=2)["added"] == 0


def test_what_a_release_stored_opens_and_goes_on(desk):
    """Never make these datasets again: add a folder for a new format."""
    shutil.copytree(ROOT / "tests/stored/events/format-2", desk.folder / "data/datasets")
    rules, logs = ROOT / "examples/rules", ROOT / "examples/events"
    assert fired(desk.ask("detect", "logs", "--rules", rules)) == fired(desk.ask("alerts"))
    assert (desk.ask("alerts")["total"], desk.ask("alerts", "--files")["total"]) == (5, 2)
    record = desk.ask("alerts", "--files")
    assert record["outdated"] == [{"file": row["file"]} for row in record["rows"]]
    again = desk.ask("ingest", "logs", logs)
    assert (again["added"], again["replaced"]) == (0, 0)
    # With the one that is left over in the record, four more failed logons make five.
    later = (
        event(200 + it, 780, 4625, computer="AULA-07", TargetUserName="conserje") for it in range(4)
    )
    shutil.copytree(logs, desk.folder / "drop")
    desk.write("drop/later.xml", "".join(later))
    answer = desk.ask("watch", "drop", "--rules", rules, "--once", "--settle", "10ms")
    assert [row["record_id"] for row in answer["rows"]] == [203]
    assert desk.ask("alerts", "--files")["outdated"] == record["outdated"]


def test_stored_events_are_counted_by_year(desk):
    desk.run("ingest", "logs", desk.write("a.xml", event(1) + event(2)))
    [row] = desk.ask("search", "", "logs", "--by", "year")["rows"]
    assert (int(row["year"]), row["count"]) == (2030, 2)
