"""Nothing in a rule is passed over in silence, and neither is a log that no rule is for."""

import pytest
from logs import codes, event, fired, rule

GOOD = rule("good", {"F": "x"})
COUNT = {"type": "event_count", "rules": ["good"], "timespan": "1m", "condition": {"gte": 1}}
FILTER = {"rules": ["good"], "it": {"F": "x"}, "condition": "not it"}
SYSTEM = rule("it", {"F": "x"}, logsource={"service": "system"})


def detection(**more):
    return rule("it", {"F": "x"}, **more)


def count(**more):
    return rule("it", correlation=COUNT | more)


REFUSED = {
    "`servcie` is not a key of `logsource`: write `service`": detection(
        logsource={"servcie": "system"}
    ),
    "`Category` is not a key": detection(logsource={"Category": "ps_script"}),
    "`channel` is not a key of `logsource`: its keys": detection(logsource={"channel": "System"}),
    "`service` must be a single value": detection(logsource={"service": ["system", "sysmon"]}),
    "`logsource` must have keys": detection(logsource="system"),
    "`log_source` is not a key of a rule: write `logsource`": detection(log_source={}),
    "`source` is not a key of a rule": detection(source={"service": "system"}),
    "`service` is at the top": detection(logsource={"product": "windows"}, service="system"),
    "write `level`": detection(levle="high"),
    "`taxonomy: ecs`": detection(taxonomy="ecs"),
    "more than one of": detection(filter={"User": "bot"}),
    "`group_by` is not a key of `correlation`: write `group-by`": count(group_by=["F"]),
    "indent it below `correlation`": rule("it", correlation=COUNT, **{"group-by": ["F"]}),
    "`group-by` must be": count(**{"group-by": {"F": 1}}),
    "write `generate`": rule("it", correlation=COUNT, genrate=True),
    "`generate` must be true or false": count(generate="always"),
    "`feild` is not a key of `condition`": count(condition={"gte": 1, "feild": "F"}),
    "`gte` must be a whole number": count(condition={"gte": -1}),
    "`god`, which is none of its rules": count(aliases={"A": {"god": "F"}}, **{"group-by": "A"}),
    "both `timespan` and `timeframe`": count(timeframe="1h"),
    "has no `rules`": rule("it", filter={"rule": ["other"], "it": {"F": "x"}, "condition": "it"}),
    "`prodcut` is not a key": rule("it", filter=FILTER, logsource={"prodcut": "linux"}),
    "asks for 2 of `them`": rule("it", detection={"a": {"F": "x"}, "condition": "2 of them"}),
    "within an array": rule("it", {"Data[1]": "x"}),
    "duplicate entry": "---\ntitle: it\ndetection: {a: {F: x, F: y}, condition: a}\n",
    "quote it": "---\ntitle: it\ndetection: {a: {F|contains: 0x10}, condition: a}\n",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_rule_that_would_mean_something_else_is_not_run(desk, reason):
    answer = desk.detect([event(1, F="x")], REFUSED[reason] + GOOD)
    assert (fired(answer), codes(answer)) == ([("good", 1)], ["rule_not_run"])
    assert reason in answer["warnings"][0]["message"]


IDLE = {
    "`spare`": rule("it", detection={"a": {"F": "x"}, "spare": {"F": "y"}, "condition": "a"}),
    "`timeframe`": rule("it", detection={"a": {"F": "x"}, "timeframe": "5m", "condition": "a"}),
    "`auther`": detection(auther="Me"),
    "`generate`": detection(generate=True),
    "`rsigma.suppress`": detection(**{"rsigma.suppress": "5m"}),
    "values of a `field`": GOOD + count(condition={"gte": 1, "field": "F"}),
    "alias `A`": GOOD + count(aliases={"A": {"good": "F"}}),
    "despite its own `logsource`": detection()
    + rule("f", logsource={"service": "system"}, filter=FILTER | {"rules": "it", "it": {"F": 1}}),
}


@pytest.mark.parametrize("part", IDLE)
def test_a_part_with_no_effect_is_named(desk, part):
    answer = desk.detect([event(1, F="x")], IDLE[part])
    assert (fired(answer), codes(answer)) == ([("it", 1)], ["rule_part_ignored"])
    assert part in answer["warnings"][0]["message"]


def test_notes_and_all_that_yaml_allows_are_taken(desk):
    rules = """
action: global
author: [Ana, Eva]
owner: the night shift
taxonomy: sigma
logsource: {product: windows, definition: any will do}
detection: {condition: a}
---
title: first
id: 1001
shared: &shared {F: x}
detection: {a: {<<: *shared, EventID: 1}}
---
action: repeat
id: 1002
detection: {a: {EventID: 2}}
"""
    answer = desk.detect([event(1, F="x"), event(2, 0, 2, F="x"), event(3, F="y")], rules)
    assert (fired(answer), codes(answer)) == ([("1001", 1), ("1002", 2)], [])
    assert answer["rows"][0]["author"] == "Ana, Eva"


def test_a_rule_with_an_unknown_level_is_never_left_out(desk):
    answer = desk.detect([event(1, F="x")], detection(level="severe"), "--level", "critical")
    assert (fired(answer), codes(answer)) == ([("it", 1)], ["rule_level_unknown"])


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("admin", ["ana", "bot"]),
        ("not admin", ["ana", "bot"]),
        ("1 of them", ["ana"]),
        ("not 1 of them", ["ana"]),
        ("not admin and not robot", ["ana"]),
        ("admin and not robot", ["ana", "bot", "adm_bot"]),
        ("not admin or robot", ["ana", "bot", "adm_bot"]),
        ("not (not admin)", ["adm_eva", "adm_bot"]),
    ],
)
def test_a_filter_leaves_out_its_selection_as_sigma_and_as_pysigma_write_it(desk, condition, kept):
    users = ["ana", "adm_eva", "bot", "adm_bot"]
    sysmon = "Microsoft-Windows-Sysmon/Operational"
    events = [event(at, 0, 1, sysmon, F="x", User=it) for at, it in enumerate(users)]
    source = {"category": "process_creation", "product": "windows"}
    given = {"admin": {"User|startswith": "adm_"}, "robot": {"User|endswith": "bot"}}
    rules = rule("f", logsource=source, filter=given | {"rules": ["it"], "condition": condition})
    answer = desk.detect(events, rules + detection(logsource=source))
    assert [users[record] for _, record in fired(answer)] == kept


def test_no_alerts_says_when_no_rule_was_for_the_logs(desk_anywhere):
    desk = desk_anywhere
    detect = ["detect", "logs", "--rules", desk.write("rules.yml", SYSTEM)]
    desk.ask("ingest", "logs", desk.write("drop/a.xml", event(1, F="x") + event(2, F="x")))
    assert desk.run(*detect) == "no alerts in 2 events; no rule was for these logs\n"

    desk.ask("ingest", "logs", desk.write("drop/b.xml", event(3, channel="System", F="y")))
    assert desk.run(*detect) == "no alerts in 3 events\n"
    answer = desk.ask(*detect)
    assert (codes(answer), answer["stats"]["events_without_rules"]) == (["no_rule_for_log"], 2)
    assert "events of Security, so" in answer["warnings"][0]["message"]

    lines = desk.run("watch", "drop", *detect[2:], "--once", "--settle", "10ms").splitlines()
    assert [line.split("/")[-1] for line in lines] == [
        "a.xml: no new alerts in 2 events; no rule was for this log",
        "b.xml: no new alerts in 1 event",
    ]
