"""Of the copies of one event, the fullest counts. Crisol's own answers are no copies."""

import json

import pytest
from logs import event, fired, rule

RECORDS = range(1, 4)
FULL = "".join(event(it, it + 0.25, 4688, NewProcessName="a.exe", User="bot") for it in RECORDS)
ADDED = {"ProcessId": 4, "ThreadId": 9, "ContainerLog": "Security", "Bookmark": "b"}


def exported(record):
    named = {"TimeCreated": f"2030-03-14T09:00:0{record}Z", "Id": 4688, "RecordId": record}
    return named | {"LogName": "Security", "MachineName": "PC", "Message": "A process"} | ADDED


def sheet(**more):
    rows = [exported(it) | more for it in RECORDS]
    return "".join(",".join(map(str, it)) + "\n" for it in [rows[0], *map(dict.values, rows)])


THIN = {
    "thin.csv": sheet(),
    "wide.csv": sheet(Notes="seen", Owner="ana", Ticket=7),
    "thin.json": json.dumps([exported(it) | {"Properties": [{"Value": 1}] * 3} for it in RECORDS]),
    "thin.xml": "".join(event(it, it, 4688, NewProcessName="a.exe") for it in RECORDS),
}
# Only the thin copy is `stranger`, since it lacks the user. Two rules for all put other alerts
# between those of two copies.
RULES = rule("all", {"EventID": 4688}) + rule("also", {"EventID": 4688})
RULES += rule("bot", {"User": "bot"}) + rule("stranger", {"User": None})
ALERTS = [(name, it) for it in RECORDS for name in ["all", "also", "bot"]]


def changes(answer):
    return answer["added"], answer["replaced"], answer["unchanged"]


def stored(desk, dataset):
    return desk.sql(f"select id, time, text, source from {dataset} order by id")


@pytest.mark.parametrize("name", THIN)
def test_a_dataset_keeps_the_fuller_copy_in_either_order(desk_anywhere, name):
    desk = desk_anywhere
    thin = desk.write(name, THIN[name])
    full = desk.write("full.xml", FULL)
    other = desk.write("other.xml", event(9, 2))
    desk.ask("ingest", "clean", full, other)
    expected = stored(desk, "clean")

    assert changes(desk.ask("ingest", "clean", thin)) == (0, 0, 3)
    assert changes(desk.ask("ingest", "later", thin, other)) == (4, 0, 0)
    assert changes(desk.ask("ingest", "later", full)) == (0, 3, 0)
    assert changes(desk.ask("ingest", "later", full, thin)) == (0, 0, 6)
    assert changes(desk.ask("ingest", "first", thin, full, other)) == (4, 0, 3)
    assert changes(desk.ask("ingest", "last", other, full, thin)) == (4, 0, 3)
    for dataset in ["clean", "later", "first", "last"]:
        assert stored(desk, dataset) == expected
    desk.ask("verify", "later")


def test_copies_meet_across_the_tasks_of_one_ingest(desk):
    count = 3000
    padding = "x" * 9000
    rows = (f"2030-03-14T09:00:00Z,1,{it},Security,pc,{padding}\n" for it in range(count))
    desk.write("in/a.csv", "TimeCreated,Id,RecordId,LogName,MachineName,Message\n" + "".join(rows))
    desk.write("in/b.xml", "".join(event(it, User="ana") for it in range(0, count, 2)))
    assert changes(desk.ask("ingest", "logs", "in")) == (count, 0, count // 2)
    query = "select record_id % 2, source, count(*) from logs group by 1, 2 order by 1"
    assert desk.sql(query) == [[0, "in/b.xml", count // 2], [1, "in/a.csv", count // 2]]


@pytest.mark.parametrize("name", ["thin.csv", "wide.csv", "thin.json"])
@pytest.mark.parametrize("full", ["a.xml", "z.xml"])
def test_in_place_only_the_fuller_copy_gives_alerts(desk, name, full):
    desk.write(f"in/{name}", THIN[name])
    desk.write(f"in/{full}", FULL)
    rules = desk.write("rules.yml", RULES)
    for command in [["detect", "in"], ["watch", "in", "--once", "--settle", "10ms"]]:
        answer = desk.ask(*command, "--rules", rules)
        assert fired(answer) == ALERTS
        assert all(row["source"].endswith(full) for row in answer["rows"])


def test_a_stored_alert_gets_the_fuller_copy_and_is_no_news(desk_anywhere):
    desk = desk_anywhere
    watch = ["watch", "in", "--rules", "rules.yml", "--once", "--settle", "10ms"]

    def alerts():
        rows = desk.ask("alerts", "--with", "added_at,text")["rows"]
        return sorted((it["record_id"], it["added_at"], "User: bot" in it["text"]) for it in rows)

    desk.write("rules.yml", rule("all", {"EventID": 4688}))
    desk.write("in/thin.csv", THIN["thin.csv"])
    desk.write("in/other.xml", event(9, 2, 4688))
    assert desk.ask(*watch)["total"] == 4
    before = alerts()
    for name, content in {"full.xml": FULL, "wide.csv": THIN["wide.csv"]}.items():
        desk.write(f"in/{name}", content)
        assert desk.ask(*watch)["total"] == 0
        assert alerts() == [(record, at, record != 9) for record, at, _ in before]


def test_copies_that_differ_in_the_digits_of_a_second_give_one_alert(desk):
    events = [event(1, second, 4688, User="bot") for second in [0, 0.25]]
    assert fired(desk.detect(events, RULES)) == [("all", 1), ("also", 1), ("bot", 1)]


def test_an_event_stored_with_its_level_as_a_field_is_not_stored_again(desk):
    named = {"EventID": 7, "TimeCreated": "2030-03-14T09:00:00Z", "Channel": "System", "User": "a"}
    # This stores it as a version did that took `4.0` for the name of a level.
    misread = json.dumps(named | {"Level": "", "LevelDisplayName": "4.0"}) + "\n"
    desk.ask("ingest", "logs", desk.write("old.jsonl", misread * 2))
    log = desk.write("log.jsonl", (json.dumps(named | {"Level": 4.0}) + "\n") * 2)
    assert [changes(desk.ask("ingest", "logs", log)) for _ in range(2)] == [(0, 2, 0), (0, 0, 2)]
    assert desk.sql("select event_level from logs") == [[4], [4]]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("question", ["detect", "search"])
def test_an_answer_in_csv_is_a_table(desk, question, mark):
    desk.ask("ingest", "logs", desk.write("full.xml", FULL))
    arguments = {
        "detect": ["detect", "logs", "--rules", desk.write("rules.yml", RULES)],
        "search": ["search", "bot", "logs", "--with", "time,computer,event_id,record_id"],
    }[question]
    text = desk.run(*arguments, "--format", "csv").removeprefix("\ufeff")
    answer = desk.write("answer.csv", mark + text)
    desk.ask("ingest", "found", answer)
    assert desk.ask("describe", "found")["kind"] == "table"
    assert desk.sql("select count(*) from found") == [[{"detect": 9, "search": 3}[question]]]
    assert "own answers" in desk.refusal("ingest", "logs", answer)


def test_alerts_as_json_lines_are_a_table(desk):
    desk.detect([FULL], RULES)
    lines = desk.run("detect", "log.xml", "--rules", "rules.yml", "--format", "jsonl")
    desk.ask("ingest", "found", desk.write("alerts.jsonl", lines))
    assert desk.sql("select count(distinct rule), count(*) from found") == [[3, 9]]
    assert "own answers" in desk.refusal("detect", "alerts.jsonl", "--rules", "rules.yml")
