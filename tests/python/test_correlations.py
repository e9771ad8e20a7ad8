"""Correlations of every type: by example, and against a plain search of generated events."""

import itertools
import random

import pytest
from logs import burst, codes, event, fired, rule

WATCH = ["watch", "drop", "--rules", "rules.yml", "--once", "--settle", "10ms"]
STEPS = "".join(rule(name, {"Step|contains": name}) for name in "abc")


def correlation(name, kind, rules, level="medium", **more):
    given = {"type": kind, "rules": rules, "group-by": ["User"], "timespan": "1m"}
    return rule(name, correlation=given | more, level=level)


def steps(text, every=1):
    return [event(at, at * every, Step=it, User="ana") for at, it in enumerate(text.split())]


def of(name, answer):
    return [record for rule_id, record in fired(answer) if rule_id == name]


@pytest.mark.parametrize(
    ("kind", "rules", "more", "logged", "expected"),
    [
        ("temporal", "abc", {}, "c c a b a", [3]),
        ("temporal", "abc", {}, "a a b b", []),
        ("temporal", "ab", {}, "ab b", [0]),
        ("temporal", "abc", {"condition": {"gte": 2}}, "c c a b", [2]),
        ("temporal", "abc", {"condition": "a and (b or c)"}, "b c a a c", [2, 4]),
        ("temporal", "", {"condition": "a and b"}, "a c b", [2]),
        ("temporal_ordered", "abc", {}, "c b a", []),
        ("temporal_ordered", "abc", {}, "b a c b a c", [5]),
        ("temporal_ordered", "ab", {}, "ab ab", [1]),
        ("temporal_ordered", "aab", {}, "a b a b", [3]),
        ("temporal_ordered", "abc", {"condition": {"gte": 2}}, "c b a c", [3]),
        ("event_count", "ab", {"condition": {"gte": 2}}, "ab b", [1]),
    ],
)
def test_when_a_correlation_fires(desk, kind, rules, more, logged, expected):
    answer = desk.detect(steps(logged), STEPS + correlation("it", kind, list(rules), **more))
    assert (of("it", answer), codes(answer)) == (expected, [])
    assert not of("a", answer)


@pytest.mark.parametrize("kind", ["temporal", "temporal_ordered"])
def test_both_ends_of_the_timespan_count(desk, kind):
    rules = STEPS + correlation("it", kind, ["a", "b", "c"])
    assert of("it", desk.detect(steps("a b c", 30), rules)) == [2]
    assert of("it", desk.detect(steps("a b c", 31), rules)) == []


def test_events_that_nothing_puts_in_order_can_be_in_that_of_the_rules(desk):
    rows = "".join(f"2030-03-14T09:00:00Z,1,pc,ana,{step}\n" for step in "cba")
    log = desk.write("log.csv", "TimeCreated,Id,Computer,User,Step\n" + rows)
    rules = desk.write("rules.yml", STEPS + correlation("it", "temporal_ordered", list("abc")))
    assert fired(desk.ask("detect", log, "--rules", rules)) == [("it", None)]


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"type": "value_sum", "condition": {"gte": 2, "field": "User"}}, "it is value_sum"),
        ({"condition": {"lt": 2}}, "too few"),
        ({"condition": {"gte": 2, "neq": 4}}, "`neq`"),
        ({"rules": ["a", "lost"]}, "needs `lost`"),
        ({"rules": ["a", "it"]}, "in a circle"),
        ({"window": "tumbling"}, "slides"),
        ({"type": "temporal", "rules": ["a", "b"], "condition": "a and not b"}, "absent"),
        ({"type": "temporal", "condition": {"gte": 2}}, "asks for 2 of its rules"),
        ({"timespan": "a while"}, "no timespan"),
    ],
)
def test_a_correlation_that_cannot_be_run_silences_no_rule(desk, more, reason):
    given = {"type": "event_count", "rules": ["a"], "timespan": "1m", "condition": {"gte": 2}}
    rules = STEPS + rule("it", correlation=given | more, level="low")
    for options in [[], ["--level", "medium"]]:
        answer = desk.detect(steps("a a"), rules, *options)
        assert (fired(answer), codes(answer)) == ([("a", 0), ("a", 1)], ["rule_not_run"])
        assert reason in answer["warnings"][0]["message"]


def test_events_that_lack_a_field_of_the_group_give_their_own_alerts(desk):
    lacking = desk.detect([event(at, Usr=name) for at, name in enumerate("xyz")], burst())
    assert fired(lacking) == [("base", at) for at in range(3)]
    assert codes(lacking) == ["field_missing"]
    empty = desk.detect([event(at, User="") for at in range(3)], burst())
    assert (fired(empty), codes(empty)) == ([("burst", 2)], [])


@pytest.mark.parametrize("condition", [{"eq": 3}, {"gte": 3, "lte": 4}, {"gt": 2, "lt": 5}])
def test_a_burst_that_goes_over_an_upper_bound_does_not_fire(desk, condition):
    seconds = [*range(9), 200, 201, 202]
    events = [event(at, second, Step="a", User="ana") for at, second in enumerate(seconds)]
    rules = STEPS + correlation("it", "event_count", ["a"], condition=condition)
    assert fired(desk.detect(events, rules)) == [("it", 11)]
    for part in [events[:2], events[2:7], events[7:]]:
        desk.write("drop/log.xml", "".join(part))
        desk.ask(*WATCH)
    assert fired(desk.ask("alerts")) == [("it", 11)]


def guessed_password(**inner):
    """Sigma's own example of a chain, with the outer correlation first."""
    failures = {"condition": {"gte": 3}, "group-by": ["ComputerName", "User"]} | inner
    return (
        correlation("guessed", "temporal_ordered", ["failures", "b"], "high")
        + correlation("failures", "event_count", ["a"], "low", **failures)
        + STEPS
    )


def test_a_correlation_counts_the_alerts_of_another(desk):
    events = steps("a a b a b b")
    for options in [[], ["--level", "high"]]:
        answer = desk.detect(events, guessed_password(), *options)
        assert (fired(answer), codes(answer)) == ([("guessed", 4)], [])
    assert answer["rows"][0]["group"] == "User=ana"
    shown = guessed_password().replace('"level": "high"', '"level": "high", "generate": true')
    assert fired(desk.detect(events[:4], shown)) == [("b", 2), ("failures", 3)]
    broken = guessed_password().replace('"failures", "b"', '"failures", "lost"')
    assert fired(desk.detect(events[:4], broken)) == [("b", 2), ("failures", 3)]


def test_an_alias_of_an_inner_correlation_reaches_the_outer(desk):
    rules = guessed_password(aliases={"User": {"a": "Target"}})
    events = [event(at, at, Step="a", Target="ana") for at in range(3)]
    events += [event(3, 3, Step="b", User="eva"), event(4, 4, Step="b", User="ana")]
    assert fired(desk.detect(events, rules)) == [("guessed", 4)]


def test_a_late_file_completes_a_chain(desk):
    desk.write("rules.yml", guessed_password())
    events = steps("a a a b")
    desk.write("drop/later.xml", "".join(events[1:]))
    assert fired(desk.ask(*WATCH)) == []
    desk.write("drop/earlier.xml", events[0])
    assert fired(desk.ask(*WATCH)) == [("guessed", 3)]


def searched(logged, holds):
    """The records at which a user's events of the last minute, since the last alert, hold."""
    records, unspent = [], {}
    for record, second, user, step in logged:
        recent = [it for it in unspent.get(user, []) if second - it[0] <= 60]
        unspent[user] = recent = [*recent, (second, step)]
        if holds([step for _, step in recent]):
            records.append(record)
            recent.clear()
    return records


def in_order(names):
    def holds(recent):
        picks = itertools.combinations(recent, len(names))
        return any(all(map(str.__contains__, pick, names)) for pick in picks)

    return holds


def test_temporal_correlations_are_exact_however_the_events_are_divided(desk_anywhere):
    desk = desk_anywhere
    dice = random.Random(11)
    seconds = itertools.accumulate(dice.choices([0, 0, 1, 5, 20], k=900))
    kinds = ["a", "b", "c", "a", "b", "ab", "bc"]
    logged = [(at, it, dice.choice("xy"), dice.choice(kinds)) for at, it in enumerate(seconds)]
    triples = set(searched([it for it in logged if "a" in it[3]], lambda it: len(it) >= 3))
    chained = [(*it[:3], "T" * (it[0] in triples) + it[3]) for it in logged]
    expected = {
        "any": searched(logged, lambda recent: set("".join(recent)) == set("abc")),
        "ordered": searched(logged, in_order("abc")),
        "chain": searched(chained, in_order("Tc")),
    }
    assert all(len(records) > 20 for records in expected.values())

    rules = STEPS + correlation("any", "temporal", list("abc"))
    rules += correlation("ordered", "temporal_ordered", list("abc"))
    rules += correlation("triple", "event_count", ["a"], condition={"gte": 3})
    desk.write("rules.yml", rules + correlation("chain", "temporal_ordered", ["triple", "c"]))
    events = [event(record, second, User=user, Step=step) for record, second, user, step in logged]
    for part in range(3):
        desk.write(f"dealt/{part}.xml", "".join(events[part::3] + events[:50]))
        desk.write(f"drop/{part}.xml", "".join(events[max(0, part * 300 - 40) : part * 300 + 300]))
        desk.ask(*WATCH, "--batch", "70")
    desk.ask("ingest", "logs", "dealt")
    answers = [desk.ask("alerts"), desk.ask("detect", "logs", "--rules", "rules.yml")]
    if not desk.cluster:
        answers.append(desk.ask("detect", "dealt", "--rules", "rules.yml"))
    for answer in answers:
        assert {name: of(name, answer) for name in expected} == expected
        assert answer["total"] == sum(map(len, expected.values()))
