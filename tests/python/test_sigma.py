"""What rules mean: by example, and against a plain evaluator on generated rules and events."""

import base64
import random
import re

import pytest
from logs import burst, codes, event, fired, rule

GUID = "0cce922b-69ae-11d9-bed3-505054503030"


def encoded(text, encoding="ascii"):
    return base64.b64encode(text.encode(encoding)).decode()


# A selection's line, the values that match it, and those that do not. None is a missing field.
CASES = [
    ("F", "Advapi", ["ADVAPI", "Advapi  "], ["Advapi2", "", None]),
    ("F", "ÁRBOL", ["árbol"], ["arbol"]),
    ("F", 2, ["2", "0x2"], ["20", "two"]),
    ("F", 0x8010000000000000, ["0x8010000000000000"], ["0x8020000000000000"]),
    ("F", True, ["true"], ["false"]),
    ("F", None, [None, ""], ["-"]),
    ("F", "", [""], [None, "a"]),
    ("F", "*", ["", "a"], [None]),
    ("F", r"a\*\\b\c?", [r"a*\b\cñ"], [r"ax\b\cd", r"a*\b\c"]),
    ("F", "a*z", ["a\nz", "az"], ["az!", "za"]),
    ("F", "{" + GUID + "}", [GUID.upper(), "{" + GUID + "}"], [GUID[1:]]),
    ("F|contains", "b\nc", ["ab\ncd"], ["ab\n\tcd", "ab cd"]),
    ("F|contains", 12, ["a123"], ["0xc"]),
    ("F|startswith", "ab", ["abc"], ["cab"]),
    ("F|endswith", "ab", ["abab", ["x", "cab"]], ["abc"]),
    ("F|contains|all", ["a", "b"], ["ba", ["a", "b"]], ["aa"]),
    ("F|cased", "Ab", ["Ab"], ["ab"]),
    ("F|contains|cased", "A?c", ["xAbc"], ["xabc"]),
    ("F|contains|windash", " -a -b-c", [" /a –b-c", " —a -b-c"], [" -a -b/c", " +a -b-c"]),
    ("F|contains|windash", " –a", [" -a", " /a", " ―a"], [" +a"]),
    ("F|re", r"\<b\>", ["<b>"], ["a b c"]),
    ("F|re", "^[a&&b~~[]+$", ["a&b~["], ["c"]),
    ("F|re", r"^[]+--[:digit:]]{2}\x{41}$", ["],A", "-7A"], ["aaA", "7A"]),
    ("F|re", r"^\${a}{2}b{$", ["${a}}b{"], ["${a}b{"]),
    ("F|re", {"nested": 1}, None, None),
    ("F|startswith", 192.168, ["192.168.0.1"], ["192.16.8.1"]),
    ("F", 1.10, ["1.10"], ["1.11"]),
    ("F|re", "^a.b$", ["axb"], ["AXB", "a\nb", "x\naxb"]),
    ("F|re", r"[$]a\$b$", ["$a$b", "$a$b\n"], ["$a$b\n\n", "$a$b\nc"]),
    ("F|re|i|s", "^a.b$", ["A\nB"], ["x\naxb"]),
    ("F|re|m", "^a.b$", ["x\naxb"], ["a\nb"]),
    ("F|base64", "a*", None, None),
    ("F|base64", "whoami!", [encoded("whoami!")], ["whoami!"]),
    (
        "F|base64offset|contains",
        "http://",
        [encoded(it + "http://x") for it in ["", "1", "12"]],
        [encoded("http:/x")],
    ),
    (
        "F|wide|base64offset|contains",
        "ping",
        [encoded(it + "ping", "utf-16le") for it in ["", "1", "12"]],
        [encoded("ping")],
    ),
    ("F|utf16be|base64", "ping", [encoded("ping", "utf-16be")], [encoded("ping", "utf-16le")]),
    ("F|utf16|base64", "ping", [encoded("\ufeffping", "utf-16le")], [encoded("ping", "utf-16le")]),
    (
        "F|cidr",
        ["10.0.0.0/8", "fe80::/10"],
        ["10.1.2.3", "::ffff:10.0.0.1", "fe80::1%12"],
        ["110.0.0.1", "-"],
    ),
    ("F|gt", 5, ["6", "5.5", "0x10"], ["5", "x", None]),
    ("F|lte", 5, ["5", "-1"], ["6", ""]),
    ("F|neq", ["a", "b"], ["c"], ["A", None]),
    ("F|exists", True, ["", "a"], [None]),
    ("F|exists", False, [None], [""]),
    ("F|fieldref", "Computer", ["PC"], ["pc2", None]),
    ("F|fieldref|endswith", "Computer", ["my-pc"], ["pc2"]),
    ("F|hour|gte", 22, ["2030-01-01T23:00:00Z", "2030-01-01 22:00:00.5"], ["2030-01-01T21:59:00Z"]),
    ("F|week", 1, ["2030-01-01T00:00:00Z"], ["2030-02-01T00:00:00Z"]),
    ("|all", ["ab", "c*e"], [["xab", "cde"]], ["ab", ["abc", "de"]]),
    ("F|expand", "%admins%", None, None),
    ("F|re", "(?<=a)b", None, None),
    ("F|cidr", "10.0.0.0/40", None, None),
    ("F|cidr|contains", "10.0.0.0/8", None, None),
    ("F|sounds_like", "a", None, None),
    ("F", {"nested": 1}, None, None),
]


@pytest.mark.parametrize("key, value, matching, others", CASES, ids=[case[0] for case in CASES])
def test_a_modifier(desk, key, value, matching, others):
    values = (matching or []) + (["a"] if others is None else others)
    events = [event(at, **({} if it is None else {"F": it})) for at, it in enumerate(values)]
    answer = desk.detect(events, rule("it", {key: value}) + rule("silent", {"EventID": 9}))
    assert fired(answer) == [("it", at) for at in range(len(matching or []))]
    assert answer["stats"]["rules_not_run"] == len(codes(answer)) == (matching is None)


def test_log_sources_and_the_fields_of_the_system(desk):
    sysmon = "Microsoft-Windows-Sysmon/Operational"
    events = [
        event(1, 0, 4688, NewProcessName="a.exe"),
        event(2, 0, 1, sysmon, Image="a.exe"),
        event(3, 0, 1, "System", Image="a.exe", **{"New Value": "x"}),
        event(4, 0, 5, "System", EventID=1, Level="own"),
    ]
    rules = rule("category", {"Image": "a.exe"}, logsource={"category": "process_creation"})
    rules += rule("service", {"EventID": "1"}, logsource={"service": "system"})
    rules += rule("system", {"Level": 4, "Provider_Name": "lab", "Channel|startswith": "sys"})
    rules += rule("spaced", {"NewValue": "x"}) + rule("range", {"EventID|gt": 4000})
    assert fired(desk.detect(events, rules)) == [
        *[("category", 1), ("range", 1), ("category", 2)],
        *[("service", 3), ("spaced", 3), ("system", 3), ("service", 4)],
    ]


def test_a_log_source_goes_by_the_channel_of_the_system(desk):
    cleared = ["Application", "Security", "System"]
    events = [event(at, 0, 104, "System", Channel=name) for at, name in enumerate(cleared)]
    rules = rule("any", {"EventID": 104}, logsource={"service": "system"})
    rules += rule("own", {"Channel": "Security"}, logsource={"service": "system"})
    rules += rule("other", {"EventID": 104}, logsource={"service": "security"})
    answer = desk.detect(events, rules)
    assert fired(answer) == [("any", 0), ("any", 1), ("own", 1), ("any", 2)]
    assert codes(answer) == []


def test_each_rule_that_cannot_run_is_named_with_its_reason(desk):
    def conditioned(name, condition):
        return rule(name, detection={"it": {"F": 1}, "condition": condition})

    def correlated(name, **changes):
        given = {"type": "event_count", "rules": ["good"], "timespan": "1m", "generate": True}
        return rule(name, correlation=given | {"condition": {"gte": 2}} | changes)

    reasons = {
        "not for Windows": rule("a", {"F": 1}, logsource={"product": "linux"}),
        "service `mine`": rule("b", {"F": 1}, logsource={"service": "mine"}),
        "`other`, which is no selection": conditioned("c", "it and other"),
        "count() > 5": conditioned("d", "it | count() > 5"),
        "nests over": conditioned("e", "not " * 15000 + "it"),
        "Condition parse error": conditioned("f", "(" * 15000 + "it" + ")" * 15000),
        "brackets open": "a: " + "[" * 19000 + "1," * 200000,
        "500 brackets open": "a: " + "[']', # ]\n" * 19000 + "1," * 200000,
        "it is value_avg": correlated("g", type="value_avg"),
        "too few": correlated("h", condition={"lt": 2}),
        "needs `lost`": correlated("i", rules=["lost"]),
        "earlier rule has its id": rule("good", {"F": 2}),
        "the rest of the file is not read": "title: [",
        "not UTF-8": "regex: José".encode("cp1252"),
        "holds no rule": "# later\n",
        "unknown field `levl`": "regex: a\nlevl: high",
    }
    desk.write("rules/00.yml", rule("good", {"F": 1}) + "---\n")
    for number, text in enumerate(reasons.values(), 1):
        desk.write(f"rules/{number:02}.yml", text)
    log = desk.write("log.xml", event(1, F=1))
    answer = desk.ask("detect", log, "--rules", "rules")
    assert (fired(answer), answer["stats"]["rules_not_run"]) == ([("good", 1)], len(reasons))
    for reason, warning in zip(reasons, answer["warnings"], strict=True):
        assert reason in warning["message"]
    for path in ["rules/01.yml", "absent"]:
        assert path in desk.ask("detect", log, "--rules", path, exits=2)["error"]["message"]


def test_levels_filters_counts_and_short_rules(desk):
    events = [event(at, at * 86400, User=name) for at, name in enumerate(["ana", "bot", "eva"])]
    rules = rule("all", {"EventID": 1}, level="high", author="Somebody")
    rules += rule("x", filter={"rules": ["all"], "it": {"User": "bot"}, "condition": "not it"})
    rules += "---\nregex: ^e.a$\n---\n{regex: b, field: User, level: Low, title: b}\n"
    answer = desk.detect(events, rules)
    assert fired(answer) == [("all", 0), ("b", 1), ("all", 2), ("rules", 2)]
    assert [tuple(it.values())[:4] for it in answer["rules"]] == [
        ("high", 2, "all", "Somebody"),
        ("medium", 1, "rules", None),
        ("low", 1, "b", None),
    ]
    assert desk.detect(events, rules, "--level", "MEDIUM")["total"] == 3
    assert desk.detect(events, rules, "--by", "level")["rows"][0] == {"level": "high", "count": 2}
    late = desk.detect(events, rules, "--from", "2030-03-16", "--with", "text", "--limit", "1")
    assert (late["searched"], late["total"], late["rows"][0]["text"][-3:]) == (1, 2, "eva")
    quiet = desk.run("detect", "log.xml", "--rules", "rules.yml", "--level", "critical")
    assert quiet == "no alerts in 3 events\n"


def test_a_service_is_its_channel_as_windows_spells_it(desk):
    channels = {"dns-server-audit": "DNSServer/Audit", "vhdmp": "VHDMP-Operational"}
    channels |= {"hyper-v-worker": "Hyper-V-Worker-Admin", "ntfs": "Ntfs/Operational"}
    events = [event(at, 0, 1, f"Microsoft-Windows-{it}") for at, it in enumerate(channels.values())]
    rules = "".join(rule(it, {"EventID": 1}, logsource={"service": it}) for it in channels)
    assert fired(desk.detect(events, rules)) == [(it, at) for at, it in enumerate(channels)]


def test_a_pattern_takes_in_a_selection_with_an_underscore_only_on_purpose(desk):
    selections = {"a_one": {"F": 1}, "_one": {"F": 2}}
    rules = rule("open", detection=selections | {"condition": "1 of *one"})
    rules += rule("asked", detection=selections | {"condition": "1 of _*"})
    assert fired(desk.detect([event(1, F=1), event(2, F=2)], rules)) == [("open", 1), ("asked", 2)]


@pytest.mark.parametrize(
    ("names", "source", "left", "warned"),
    [
        ("all", {"product": "windows"}, [], []),
        ("any", {"category": "registry_add"}, ["delete", "log"], []),
        ("any", {"service": "sysmon"}, ["add"], []),
        (["log", "absent"], {}, ["add", "delete"], ["filter_partial"]),
        (["absent"], {}, ["add", "delete", "log"], ["rule_not_run"]),
    ],
)
def test_which_rules_a_filter_is_for(desk, names, source, left, warned):
    sources = {"add": {"category": "registry_add"}, "log": {"service": "sysmon"}}
    sources["delete"] = {"category": "registry_delete", "service": "sysmon"}
    rules = "".join(rule(name, {"F": 1}, logsource=it) for name, it in sources.items())
    given = {"rules": names, "it": {"F": 1}, "condition": "not it"}
    rules += rule("filter", logsource=source, filter=given)
    answer = desk.detect([event(1, 0, 12, "Microsoft-Windows-Sysmon/Operational", F=1)], rules)
    assert ([name for name, _ in fired(answer)], codes(answer)) == (left, warned)


def named(rule_id, name, selection):
    return rule(rule_id, selection).replace('{"title"', f'{{"name": "{name}", "title"')


def pair(rule_id, rules, **more):
    given = {"type": "event_count", "rules": rules, "timespan": "1m", "condition": {"gte": 2}}
    return rule(rule_id, correlation=given | more)


def test_a_correlation_counts_the_rule_of_that_name_in_its_own_file(desk):
    for file, selection in {"a": {"EventID": 1}, "b": {"EventID": 2}, "c": {"F|expand": 1}}.items():
        desk.write(f"rules/{file}.yml", named(f"{file}0", "base", selection) + pair(file, ["base"]))
    desk.write("rules/d.yml", pair("d", ["base"]))
    log = desk.write("log.xml", "".join(event(at, at, 1 + at // 2) for at in range(4)))
    answer = desk.ask("detect", log, "--rules", "rules")
    assert (fired(answer), answer["stats"]["rules_not_run"]) == ([("a", 1), ("b", 3)], 3)
    assert "call it by its id" in answer["warnings"][-1]["message"]


def test_an_alias_knows_a_rule_by_its_name_and_by_its_id(desk):
    rules = named("a", "leaving", {"EventID": 1}) + named("b", "coming", {"EventID": 2})
    more = {"group-by": ["host"], "aliases": {"host": {"leaving": "From", "b": "To"}}}
    events = [event(1, 0, 1, From="x"), event(2, 1, 2, To="y"), event(3, 2, 2, To="x")]
    answer = desk.detect(events, rules + pair("both", ["a", "coming"], **more))
    assert (fired(answer), answer["rows"][0]["group"]) == ([("both", 3)], "host=x")


def test_alerts_are_counted_by_year_and_by_month(desk):
    events = [event(at, days * 86400) for at, days in enumerate([0, 300, 301])]
    empty = [(f"2030-{month:02}", 0) for month in range(4, 13)]
    counts = {"year": [(2030, 1), (2031, 2)], "month": [("2030-03", 1), *empty, ("2031-01", 2)]}
    for by, expected in counts.items():
        rows = desk.detect(events, rule("it", {"EventID": 1}), "--by", by)["rows"]
        assert [(row[by], row["count"]) for row in rows] == expected


def test_regexes_that_would_fill_the_memory_are_refused(desk):
    rules = "".join(f"---\nregex: \\w{{60}}{number}\n" for number in range(3000))
    assert desk.detect([event(1)], rules, exits=2)["error"]["code"] == "too_large"


def word(dice, letters="abÑñ\\ \n", most=4):
    return "".join(dice.choices(letters, k=dice.randint(1, most))).strip() or "a"


def random_selection(dice):
    def pattern():
        return word(dice, "aabbñÑ*? \n", 3)

    if dice.random() < 0.1:
        return [pattern() + "b" for _ in range(2)]
    lines = {}
    for _ in range(dice.randint(1, 2)):
        modifier = dice.choice(["", "|contains", "|startswith", "|endswith", "|contains|all"])
        lines[dice.choice("ABC") + modifier] = [pattern() for _ in range(dice.randint(1, 3))]
    return lines | ({"EventID": dice.sample([1, "2", 3], 2)} if dice.random() < 0.4 else {})


def random_condition(dice, depth=0):
    """In Sigma and in Python."""
    kind = dice.choice(["name", "of", "not", "and", "or", "and"][: 2 if depth > 2 else 6])
    if kind == "name":
        return (dice.choice(["s0", "s1", "t0"]),) * 2
    if kind == "of":
        count, among = dice.choice(["1", "2", "all"]), dice.choice(["s*", "them", "*0"])
        names = {"s*": "s0, s1", "them": "s0, s1, t0", "*0": "s0, t0"}[among]
        return (
            f"{count} of {among}",
            f"all([{names}])" if count == "all" else f"(sum([{names}]) >= {count})",
        )
    left, right = random_condition(dice, depth + 1), random_condition(dice, depth + 1)
    if kind == "not":
        return tuple(f"not ({it})" for it in left)
    return tuple(f"({a} {kind} {b})" for a, b in zip(left, right, strict=True))


def selects(selection, fields):
    def fits(pattern, values, modifier):
        regex = re.escape(str(pattern).lower()).replace(r"\*", ".*").replace(r"\?", ".")
        regex = ".*" * bool(re.search("contains|ends", modifier)) + regex
        regex += ".*" * bool(re.search("contains|starts", modifier))
        return any(re.fullmatch(regex, str(value).lower(), re.DOTALL) for value in values)

    if isinstance(selection, list):
        own = [value for name in "ABC" for value in fields.get(name, [])]
        return any(fits(pattern, own, "contains") for pattern in selection)
    return all(
        (all if key.endswith("all") else any)(
            fits(pattern, fields.get(key.split("|")[0], []), key) for pattern in patterns
        )
        for key, patterns in selection.items()
    )


@pytest.mark.parametrize("seed", range(3))
def test_generated_rules_agree_with_a_plain_evaluator(desk, seed):
    dice, rules, logged = random.Random(seed), {}, []
    for number in range(150):
        selections = {name: random_selection(dice) for name in ["s0", "s1", "t0"]}
        rules[f"{number:03}"] = (selections, *random_condition(dice))
    for _ in range(120):
        names = dice.sample("ABC", dice.randint(1, 3))
        fields = {name: [word(dice) for _ in range(dice.choice([1, 1, 2]))] for name in names}
        logged.append((dice.randint(1, 4), fields))
    expected = [
        (name, record)
        for record, (event_id, fields) in enumerate(logged)
        for name, (selections, _, python) in rules.items()
        if eval(
            python,
            {k: selects(it, fields | {"EventID": [event_id]}) for k, it in selections.items()},
        )
    ]
    assert 0.1 < len(expected) / len(rules) / len(logged) < 0.9
    events = [event(at, 0, event_id, **fields) for at, (event_id, fields) in enumerate(logged)]
    text = "".join(
        rule(name, detection=it | {"condition": sigma}) for name, (it, sigma, _) in rules.items()
    )
    assert fired(desk.detect(events, text)) == expected


@pytest.mark.parametrize("kind", ["event_count", "value_count"])
def test_correlations_are_exact_however_the_events_are_divided(desk_anywhere, kind):
    desk, dice, second, logged = desk_anywhere, random.Random(5), 0, []
    for record in range(1500):
        second += dice.choice([0, 0, 1, 10, 30])
        logged.append((record, second, dice.choice(["ana", "ANA", "eva"]), dice.choice("abcdef")))
    expected, open_events = [], {}
    for record, second, user, host in logged:
        recent = [it for it in open_events.get(user.lower(), []) if second - it[0] <= 60]
        open_events[user.lower()] = recent = [*recent, (second, host)]
        if len(recent if kind == "event_count" else {host for _, host in recent}) >= 4:
            expected.append(("burst", record))
            recent.clear()
    assert len(expected) > 50

    rules = desk.write("rules.yml", burst(4, kind, field="Host"))
    events = [event(record, second, User=user, Host=host) for record, second, user, host in logged]
    for part in range(5):
        desk.write(f"dealt/{part}.xml", "".join(events[part::5] + events[:100]))
        desk.ask("ingest", "logs", f"dealt/{part}.xml")
        # A watch gets them as they happen, in exports that overlap.
        desk.write(f"drop/{part}.xml", "".join(events[max(0, part * 300 - 40) : part * 300 + 300]))
        desk.ask("watch", "drop", "--rules", rules, "--once", "--settle", "10ms", "--batch", "70")
    assert fired(desk.ask("detect", "logs", "--rules", rules)) == expected
    assert fired(desk.ask("alerts")) == expected
    if not desk.cluster:
        assert fired(desk.ask("detect", "dealt", "--rules", rules)) == expected


def test_a_rule_as_people_type_it(desk):
    typed = "title: r\nlevel: High\ndetection: {it: {F|contains: 1.1}, condition: it}\n"
    assert [row["level"] for row in desk.detect([event(1, F="v1.1")], typed)["rows"]] == ["high"]
    refused = desk.detect([event(1, F="v1.1")], typed.replace("1.1", "1.10"), exits=2)
    assert "quote it" in refused["error"]["message"]
