"""Events' own fields, what alerts say of their rules, and narrowing them, against brute force."""

import csv
import io
import json
import os
import pty
import random
import shutil
import tarfile
import termios
from collections import Counter
from datetime import timedelta

import pytest
from console import EXAMPLES
from logs import START, burst, codes, event, fired, rule
from rig import ROOT

TAGS = {
    "odd": ["attack.defense_evasion", "attack.execution", "attack.t1059.001", "attack.g0032"],
    "root": ["attack.execution", "cve.2030-1"],
}
TACTICS = {"odd": ["defense-evasion", "execution"], "root": ["execution"]}
RULES = rule("odd", {"Command|contains": "1"}, tags=TAGS["odd"], description="Two\nlines.")
RULES += rule("root", {"User": "root"}, tags=TAGS["root"], level="high")


@pytest.fixture(scope="module")
def logged(lasting_desk):
    """Events in `one` and `two`, which share a third of them, and each alert as (rule, event)."""
    draw, events = random.Random(1), []
    for record in range(900):
        fields = {"User": draw.choice(["ana", "root", "Íñigo"]), "Command": f"a,\n{record % 13}"}
        fields |= {"Port": draw.choice([22, 445])} if record % 3 else {}
        events.append(
            dict(record=record, second=record * 7.5, computer=f"pc{record % 4}", **fields)
        )
    for name, part in [("one", events[:600]), ("two", events[300:])]:
        file = lasting_desk.write(f"{name}.xml", "".join(event(**it) for it in part))
        lasting_desk.run("ingest", name, file)
    lasting_desk.write("rules.yml", RULES)
    alerts = [
        (name, it)
        for it in events
        for name, fires in [("odd", "1" in it["Command"]), ("root", it["User"] == "root")]
        if fires
    ]
    return events, alerts


def detect(desk, *options):
    return desk.ask("detect", "one", "two", "--rules", "rules.yml", *options)


def counts(answer):
    return {tuple(row.values())[:-1]: row["count"] for row in answer["rows"]}


def test_alerts_have_their_rules_tags_and_their_events_fields(lasting_desk, logged):
    _, alerts = logged
    answer = detect(lasting_desk, "--with", "user,Port,fields")
    assert fired(answer) == [(name, it["record"]) for name, it in alerts] and not codes(answer)
    for row, (name, it) in zip(answer["rows"], alerts, strict=True):
        own = {key: str(value) for key, value in it.items() if key[0].isupper()}
        assert (row["fields"], row["user"], row["Port"]) == (own, it["User"], own.get("Port"))
        assert row["matched"] == ({"Command": it["Command"]} if name == "odd" else {"User": "root"})
        assert (row["tags"], row["tactics"]) == (TAGS[name], TACTICS[name])
        assert row["techniques"] == ["T1059.001"] * (name == "odd")
        assert row["description"] == ("Two lines." if name == "odd" else None)
    assert {it["level"]: it["count"] for it in answer["levels"]} == Counter(
        "high" if name == "root" else "medium" for name, _ in alerts
    )
    computers = Counter(it["computer"] for _, it in alerts)
    assert {it["computer"]: it["count"] for it in answer["computers"]} == computers
    ends = [answer["rows"][place]["time"] for place in [0, -1]]
    assert [answer["first_alert"], answer["last_alert"]] == ends


def test_alerts_are_narrowed_and_counted(lasting_desk, logged):
    desk, (_, alerts) = lasting_desk, logged
    assert counts(detect(desk, "--by", "tactic,Port", "--by", "computer")) == Counter(
        (tactic, it.get("Port") and str(it["Port"]), it["computer"])
        for name, it in alerts
        for tactic in TACTICS[name]
    )
    condition = "Port = 445 and user <> 'ana' and list_contains(tactics, 'defense-evasion')"
    assert fired(detect(desk, "--where", condition)) == [
        (name, it["record"])
        for name, it in alerts
        if it.get("Port") == 445 and it["User"] != "ana" and name == "odd"
    ]
    for first, last, seconds in [
        ("2030-03-14T09:10", "2030-03-14 9:20", (600, 1259.99)),
        ("2030-03-14T10:10:07.5+01:00", "2030-03-14T09:20:07Z", (607.5, 1207.99)),
    ]:
        assert fired(detect(desk, "--from", first, "--to", last)) == [
            (name, it["record"]) for name, it in alerts if seconds[0] <= it["second"] <= seconds[1]
        ]
    assert detect(desk, "--where", "EventID = 1 and Provider_Name = 'Lab'")["total"] == len(alerts)
    for condition, advice in [("level >= 'high'", "--level"), ("tactic = 'a'", "in tactics")]:
        assert advice in desk.refusal("detect", "one", "--rules", "rules.yml", "--where", condition)
    assert codes(detect(desk, "--where", "Prot = '22'")) == ["field_absent"]
    assert "computer" in desk.refusal("detect", "one", "--rules", "rules.yml", "--by", "compter")


def test_search_and_sql_name_fields(lasting_desk, logged):
    desk, events = lasting_desk, logged[0][:600]
    users = Counter(it["User"] for it in events if it.get("Port") == 22)
    found = desk.ask("search", "", "one", "--filter", "port=22", "--by", "User")
    assert counts(found) == {(user,): count for user, count in users.items()}
    assert (
        dict(desk.sql("select \"User\", count(*) from one where Port = '22' group by 1")) == users
    )
    answer = desk.ask("sql", "select o.Command, fields->>'User' as who from one o order by time")
    assert answer["rows"] == [{"Command": it["Command"], "who": it["User"]} for it in events]
    assert not codes(answer)
    assert desk.sql("select EventID, count(*) from one group by 1") == [["1", 600]]
    # An alias keeps its meaning, and a slip is still an error.
    assert desk.sql("select count(*) as port from one group by event_id order by port") == [[600]]
    assert "no column `prot`" in desk.refusal("sql", "select Prot from one")


def test_detect_is_a_table_in_sql_with_its_correlations(lasting_desk, logged):
    desk = lasting_desk
    desk.write("both.yml", RULES + burst(4))
    rows = desk.ask("detect", "one", "--rules", "both.yml", "--with", "Port")["rows"]
    expected = sorted([it["record_id"], it["rule"], it["Port"], it["tactics"]] for it in rows)
    assert "burst" in {it["rule"] for it in rows}
    query = "select record_id, rule, Port, tactics from detect('one', {}) order by 1, 2"
    assert desk.sql(query.format("'both.yml'")) == expected
    assert desk.sql(query.format("$rules"), "--param", f"rules={RULES}{burst(4)}") == expected
    joined = "select count(*) from detect('one', 'both.yml') a join two using (record_id)"
    assert desk.sql(joined) == [[sum(it["record_id"] >= 300 for it in rows)]]


def test_around_lists_one_computers_neighbouring_events(lasting_desk, logged):
    desk, events = lasting_desk, logged[0][:600]
    alert = detect(desk)["rows"][100]
    second = events[alert["record_id"]]["second"]
    rows = desk.ask("around", "one", alert["computer"].upper(), alert["time"], "--span", "100s")[
        "rows"
    ]
    assert [(row["record_id"], row["fields"]["User"]) for row in rows] == [
        (it["record"], it["User"])
        for it in events
        if it["computer"] == alert["computer"] and abs(it["second"] - second) <= 100
    ]
    assert codes(desk.ask("around", "one", "pc9", alert["time"])) == ["filter_value_absent"]
    assert "time of day" in desk.refusal("around", "one", "pc1", "2030-03-14")


def test_only_the_fields_that_made_a_rule_fire_are_matched(desk):
    detection = {
        "both": {"A": 1, "B": 9},
        "one": {"C|startswith": "x"},
        "word": ["needle"],
        "not": {"D": "no"},
        "condition": "(both or one) and word and not not_",
    }
    detection["not_"] = detection.pop("not")
    rules = rule("mixed", detection=detection) + rule("id", {"EventID": 1})
    events = [event(1, A=1, B=2, C="xy", D="yes", Data=["hay", "a Needle"], Description="own")]
    rows = desk.detect(events, rules, "--with", "Description")["rows"]
    assert [row["matched"] for row in rows] == [{"EventID": "1"}, {"C": "xy", "Data": "a Needle"}]
    assert (rows[0]["Description"], rows[0]["description"]) == ("own", None)


def test_several_paths_are_checked_together_and_never_with_a_dataset(desk):
    files = [desk.write(f"{n}.xml", event(n, n, User="ana") + event(9, 9)) for n in range(3)]
    rules = desk.write("r.yml", burst(3))
    assert fired(desk.ask("detect", *files, "--rules", rules)) == [("burst", 2), ("base", 9)]
    desk.run("ingest", "logs", files[0])
    assert "one is a dataset" in desk.refusal("detect", "logs", files[1], "--rules", rules)
    documents = ["search", "a", EXAMPLES / "gazette", "--from", "2030-03-14T09:00"]
    assert "no time of day" in desk.refusal(*documents)


def test_the_csv_of_real_alerts_has_a_line_for_each(desk, real_events):
    with tarfile.open(real_events / "sigma-rules.tar.gz") as rules:
        rules.extractall(desk.folder / "rules", filter="data")
    text = desk.run("detect", real_events / "logs", "--rules", "rules", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == text.count("\n") - 1 > 100
    assert all(row["matched"] and row["description"] and row["author"] for row in rows)


def test_a_terminal_ends_with_a_summary(desk):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    command = ["detect", EXAMPLES / "events", "--rules", EXAMPLES / "rules"]
    with desk.start(*command, out=theirs, NO_COLOR="1", PAGER="cat") as process:
        process.wait()
    shown = os.read(ours, 1 << 16).decode()
    for text in [
        "NewProcessName: ",
        "high 3, medium 2",
        "AULA-07 5",
        "First alert  2030-03-14 09:12:41Z",
    ]:
        assert text in shown


def test_alerts_that_a_release_stored_merge_with_new_ones(desk):
    shutil.copytree(ROOT / "tests/stored/events/format-2", desk.folder / "data/datasets")
    assert {row["tactics"] for row in desk.ask("alerts")["rows"]} == {None}
    desk.write("rules.yml", RULES)
    for record in range(5):
        desk.write(f"drop/{record}.xml", event(record, 9000 + record, User="root"))
        desk.run("watch", "drop", "--rules", "rules.yml", "--once", "--settle", "10ms")
        assert counts(desk.ask("alerts", "--by", "tactic")) == {
            (None,): 5,
            ("execution",): record + 1,
        }
        assert desk.sql('select count(matched), count("User") from alerts') == [[record + 1] * 2]
    assert len(desk.segments("alerts")) < 6
    assert desk.ask("alerts", "--where", "User = 'root'")["rows"][0]["matched"] == {"User": "root"}


def test_each_shape_of_splunks_export_gives_the_same_events(desk):
    def row(record, **keys):
        own = {"host": "pc", "source": "WinEventLog:Security", "index": "main", "timestamp": "none"}
        return own | {"_time": (START + timedelta(seconds=record)).isoformat(), "_cd": "1:2"} | keys

    def classic(record):
        return f"03/14/2030 09:00:0{record} AM\nEventCode=4625\nRecordNumber={record}\nUser=ana"

    def flat(record, **keys):
        return row(record, EventCode="4625", RecordNumber=str(record), User="ana", **keys)

    rows = [
        row(1, _raw=event(1, 1, 4625, User="ana")),
        row(2, _raw=classic(2)),
        flat(3, _time="2030-03-14T10:00:03.000+0100"),
        flat(4, _time="2030-03-14 09:00:04.000 UTC"),
        flat(5, _time=str(START.timestamp() + 5)),
    ]
    lines = [
        {"preview": True, "result": flat(7)},
        *({"preview": False, "result": it} for it in rows),
    ]
    lines.append({"preview": False, "lastrow": True})
    expected = desk.events(
        desk.write("own.xml", "".join(event(n, n, 4625, User="ana") for n in range(1, 6))),
        columns="fields",
    )["rows"]
    for name, text in [
        ("lines", "\n".join(map(json.dumps, lines))),
        ("whole", json.dumps({"preview": False, "results": rows}, indent=1)),
    ]:
        stored = desk.ask("ingest", name, desk.write(f"{name}.json", text))
        assert (stored["added"], codes(stored)) == (5, [])
        for found, own in zip(desk.events(name, columns="fields")["rows"], expected, strict=True):
            assert found | {"title": "", "context": ""} == own | {"title": "", "context": ""}
