"""Wrong dates and real gaps, in a replay and on a cluster; and an input that fills up."""

import time
from collections import Counter

import pytest
from logs import Desk
from rdf import PREFIX, START, flat, nquads, query, stamp
from rig import Cluster, wait_until
from test_streams_cluster import IN, add, results, rows, send, state

VALUES = query("SELECT ?v", "?x :v ?v", window="RANGE 10s")
TWO_STREAMS = (
    PREFIX + "SELECT ?v FROM STREAM :s [RANGE 10s] FROM STREAM :t [RANGE 10s] { ?x :v ?v }"
)
HOUR, DAY, YEAR = 3600, 86_400, 31_536_000
WRONG = 99


@pytest.fixture
def lab(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a")
        yield Desk(tmp_path, cluster)


def right(*seconds):
    return [(second, [("x", "v", 1)]) for second in seconds]


def wrong(*seconds):
    return [(second, [("x", "v", WRONG)]) for second in seconds]


def tumbled(events):
    seconds = {second // 10 * 10 for second, triples in events if triples[0][2] != WRONG}
    return Counter((start, start + 10, 1) for start in seconds)


def codes(*answers):
    return {warning["code"] for answer in answers for warning in answer["warnings"]}


def now():
    return int(time.time() - START.timestamp())


OLD = -40 * YEAR
STREAMS = {
    "an hour ahead": right(1, 12) + wrong(HOUR) + right(13, 25, 31),
    "a day ahead, twice in a row": right(1, 12) + wrong(DAY, DAY + 1) + right(13, 25),
    "every other event": right(1, 2) + wrong(DAY) + right(12) + wrong(DAY + 10) + right(22, 32),
    "the first event": wrong(YEAR) + right(1, 12, 25),
    "the last event": right(1, 12) + wrong(900 * YEAR),
    "the last but one": right(1, 12) + wrong(DAY) + right(25),
    "many in a row": right(1, 12) + wrong(*range(900 * YEAR, 900 * YEAR + 50)) + right(13, 25),
    "just after a real gap": right(1, 2, DAY) + wrong(YEAR) + right(DAY + 11, DAY + 21, DAY + 31),
    "today among old events": right(OLD, OLD + 11) + wrong(now()) + right(OLD + 21, OLD + 31),
    "a real gap": right(1, 12, YEAR, YEAR + 11, YEAR + 21),
    "a real gap before the last event": right(1, 12, 30 * YEAR),
    "nothing but gaps": right(*range(0, 9 * DAY, DAY)),
    "old events and then new ones": right(OLD - 30 * YEAR, OLD, -10 * YEAR),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_replay_sets_aside_wrong_dates_and_nothing_else(desk, name):
    events = STREAMS[name]
    count = sum(triples[0][2] == WRONG for _, triples in events)
    files = [desk.write("q.rq", VALUES), desk.write("in.nq", nquads(events))]
    for engines in ["1", "5"]:
        answer = desk.ask("stream", "run", *files, "--engines", engines)
        assert Counter(flat(answer["rows"])) == tumbled(events)
        assert (answer["stats"]["future_events"], answer["stats"]["late_events"]) == (count, 0)
        assert codes(answer) == ({"future_events"} if count else set())


def test_events_out_of_order_within_a_long_window_are_all_taken(desk):
    text = query("SELECT (COUNT(*) AS ?n)", "?x :v ?v", window="RANGE P1D")
    events = [(hours * HOUR, [("x", "v", hours)]) for hours in [14, 0, 1, 2, 13, 3, 4]]
    answer = desk.ask("stream", "run", desk.write("q.rq", text), desk.write("a.nq", nquads(events)))
    assert ([row["n"] for row in answer["rows"]], codes(answer)) == ([7], set())


def test_a_straggler_does_not_cast_doubt_on_a_real_gap(desk):
    events = right(1, 12, DAY, 13, OLD, OLD + 1, DAY + 11, DAY + 21)
    files = [desk.write("q.rq", VALUES), desk.write("in.nq", nquads(events))]
    stats = desk.ask("stream", "run", *files)["stats"]
    assert (stats["future_events"], stats["late_events"]) == (0, 3)


def test_a_cluster_sets_aside_what_a_replay_does_however_it_is_sent(lab):
    async def one_by_one(client):
        for number, events in enumerate(STREAMS.values()):
            for place, event in enumerate(events):
                await client.jetstream().publish(f"{IN}{number}", nquads([event], place).encode())
            await client.jetstream().publish(f"{IN}{number}", headers={"Crisol-End": "true"})

    names = [f"{kind}{number}" for number in range(len(STREAMS)) for kind in "sf"]
    for name in names:
        add(lab, VALUES.replace("ON :s", f"ON :{name}"), "--buffer", "4MiB", name=name)
    lab.cluster.with_client(one_by_one)
    for number, events in enumerate(STREAMS.values()):
        send(lab, events, "--close", stream=f"f{number}")
    for name, events in zip(names, (it for it in STREAMS.values() for _ in "sf"), strict=True):
        expected = tumbled(events)
        tail = ["stream", "tail", name, "--from-start", "--limit", str(expected.total())]
        lines = lab.run(*tail, "--timeout", "60s", "--format", "csv").splitlines()[1:]
        heard = [dict(enumerate(line.split(","))) for line in lines]
        assert Counter((start, end, int(v)) for start, end, v in flat(heard)) == expected, name
        wait_until(lambda name=name: state(lab, name)["unread"] == 0)
        count = sum(triples[0][2] == WRONG for _, triples in events)
        assert (state(lab, name)["future"], state(lab, name)["late"]) == (count, 0), name


def test_an_event_that_waits_is_counted_once_though_its_node_is_killed(lab):
    add(lab, VALUES)
    send(lab, right(1, 12) + wrong(YEAR) + right(13))
    wait_until(lambda: state(lab)["events"] == 4)
    assert (state(lab)["windows"], state(lab)["future"]) == (1, 0)
    lab.cluster.processes["a"].kill()
    lab.cluster.start_node("b")
    send(lab, right(25, 31))
    heard = results(lab, 3)
    assert (rows(heard), codes(*heard)) == (tumbled(right(1, 12, 25)), {"future_events"})
    listed = state(lab)
    assert (listed["events"], listed["future"], listed["late"]) == (6, 1, 0)
    assert "2031-03-14T09:00:00Z" in listed["trouble"]


def test_a_wrong_heartbeat_or_a_plain_message_does_not_make_old_events_late(lab):
    add(lab, VALUES)
    first, second, third = (right(OLD + at, OLD + at + 10) for at in [0, 20, 40])
    messages = [nquads(first), stamp("beat", YEAR), nquads(second), PREFIX + ":x :v 99 ."]

    async def publish(client):
        for message in [*messages, nquads(third), stamp("beat", OLD + HOUR)]:
            await client.jetstream().publish(IN, message.encode())

    lab.cluster.with_client(publish)
    assert rows(results(lab, 6)) == tumbled(first + second + third)
    assert (state(lab)["future"], state(lab)["late"]) == (2, 0)


def test_a_live_stream_outlasts_a_producer_in_the_wrong_time_zone(lab):
    add(lab, VALUES)
    start = now()
    good = right(start - 30, start - 20), right(start - 10, start)
    send(lab, good[0] + wrong(*range(start + HOUR, start + HOUR + 50)) + good[1], "--close")
    assert rows(results(lab, 4)) == tumbled(good[0] + good[1])
    assert state(lab)["future"] == 50


def test_the_server_s_clock_overrules_a_wrong_date_among_plain_messages(lab):
    add(lab, query("SELECT ?v", "?x :v ?v", window="RANGE 1s"))

    async def publish(client):
        for message in [PREFIX + ":x :v 1 .", nquads(wrong(900 * YEAR))]:
            await client.publish(IN, message.encode())

    lab.cluster.with_client(publish)
    assert [row[2] for row in rows(results(lab, 1))] == [1]
    assert state(lab)["future"] == 1


@pytest.mark.parametrize("is_heartbeat", [True, False])
def test_one_heartbeat_or_live_event_lets_another_stream_s_windows_close(lab, is_heartbeat):
    add(lab, TWO_STREAMS)
    start = 0 if is_heartbeat else now()
    events = right(start - 30, start - 20, start)
    send(lab, events)
    only = stamp("beat", start) if is_heartbeat else nquads(right(start))
    lab.cluster.with_client(lambda it: it.jetstream().publish("crisol.stream.in.t", only.encode()))
    assert rows(results(lab, 2)) == tumbled(events[:2])


def flood(lab, seconds):
    async def publish(client):
        for second in seconds:
            await client.publish(IN, (nquads(right(second)) + "#" * 100_000).encode())
        await client.flush()
        # An acknowledgement comes once all that was sent before it has been dealt with.
        await client.jetstream().publish(IN, headers={"Crisol-Tick": "nobody"})

    lab.cluster.with_client(publish)


@pytest.mark.oldest_nats
def test_plain_publishes_that_a_full_input_dropped_while_no_node_ran_are_reported(lab):
    for name in "qr":
        add(lab, VALUES, "--buffer", "4MiB", name=name)
    lab.cluster.processes["a"].kill()
    flood(lab, range(0, 600, 10))
    lab.cluster.start_node("b")
    for name in "qr":
        wait_until(lambda name=name: state(lab, name)["overflows"] > 0)
    listed = state(lab)
    assert listed["events"] < 60 and "was full" in listed["trouble"]
    send(lab, right(600), "--close")
    assert codes(*results(lab, listed["events"] + 1)) == {"input_full"}


def test_an_input_that_stays_full_shows_in_the_list(lab):
    add(lab, TWO_STREAMS, "--buffer", "4MiB")
    flood(lab, range(0, 600, 10))
    assert "`s` is full" in state(lab)["trouble"]


def test_sending_a_file_leaves_room_for_plain_publishes_and_raises_no_alarm(lab):
    add(lab, VALUES, "--buffer", "16MiB")
    lab.cluster.processes["a"].kill()
    padding = ("x", "unused", f'"{"#" * 100_000}"')
    events = [(second, [("x", "v", 1), padding]) for second in range(200)]
    with lab.start("stream", "send", "s", lab.write("in.nq", nquads(events)), "--close") as sender:
        assert "the stream is full" in sender.stderr.readline()
        lab.cluster.with_client(lambda client: client.jetstream().publish(IN, b" " * 900_000))
        lab.cluster.start_node("b")
        assert sender.wait() == 0
    heard = results(lab, 20)
    assert (rows(heard), codes(*heard), state(lab)["overflows"]) == (tumbled(events), set(), 0)
