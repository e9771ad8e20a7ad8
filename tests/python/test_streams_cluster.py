"""Continuous queries on a real cluster, as the command line and a stock NATS client see them."""

import asyncio
import json
import signal
from collections import Counter

import pytest
from logs import Desk
from nats.js.errors import APIError
from rdf import LOAD, PREFIX, flat, nquads, oxigraph, query, readings, second_of, stamp
from rig import Cluster, request, wait_until

IN, OUT = "crisol.stream.in.s", "crisol.stream.out.q"


@pytest.fixture
def lab(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        for name in "ab":
            cluster.start_node(name, "--group", name)
        yield Desk(tmp_path, cluster)


def add(lab, text, *options, name="q", exits=0):
    return lab.ask("stream", "add", name, lab.write("q.rq", text), *options, exits=exits)


def send(lab, events, *options, first=0, stream="s"):
    return lab.ask("stream", "send", stream, lab.write("in.nq", nquads(events, first)), *options)


def state(lab, name="q"):
    return next(row for row in lab.ask("stream", "list")["rows"] if row["name"] == name)


def results(lab, windows, name="q"):
    wait_until(lambda: state(lab, name)["windows"] >= windows)
    tail = ["stream", "tail", name, "--from-start", "--timeout", "2s", "--format", "json"]
    return [json.loads(line) for line in lab.run(*tail, exits=None).splitlines()]


def rows(results):
    return Counter(flat(row for result in results for row in result["rows"]))


@pytest.mark.oldest_nats
def test_a_query_from_adding_to_removing(lab):
    events, text = readings(20), query(*LOAD)
    assert "no continuous query reads" in lab.refusal("stream", "send", "s", "in.nq")
    assert (
        "no such window"
        in add(lab, text.replace("{ WINDOW :w", "{ WINDOW :x"), exits=2)["error"]["message"]
    )
    assert "cannot name" in add(lab, text, name="a.>", exits=2)["error"]["message"]
    assert (
        add(lab, text)["rows"]
        == add(lab, text)["rows"]
        == [{"name": "q", "reads": [IN], "writes": OUT}]
    )
    assert "another query" in add(lab, text + " LIMIT 1", exits=2)["error"]["message"]
    expected = oxigraph(*LOAD, events)
    with lab.start(
        "stream", "tail", "q", "--format", "csv", "--limit", str(expected.total())
    ) as tail:
        assert "waiting" in tail.stderr.readline()
        assert send(lab, events, "--close")["rows"][0]["events"] == 80
        followed = tail.communicate()[0]
    assert followed == lab.run("stream", "run", lab.write("q.rq", text), "in.nq", "--format", "csv")
    assert rows(results(lab, 12)) == expected
    with lab.start("stream", "tail", "q") as tail:
        tail.stderr.readline()
        lab.run("stream", "remove", "q")
        assert "removed" in tail.communicate()[1]
    assert "no continuous query is named" in lab.refusal("stream", "remove", "q")
    streams = lab.cluster.with_client(lambda client: client.jetstream().streams_info())
    assert not [it for it in streams if it.config.name.startswith(("crisol-in", "crisol-out"))]


@pytest.mark.parametrize("operator", ["RSTREAM", "ISTREAM"])
def test_every_window_comes_out_once_whatever_node_is_killed_or_frozen(lab, operator):
    events, cluster = readings(60), lab.cluster
    add(lab, query(*LOAD, operator=operator), "--engines", "5")

    def strike(turn):
        owner = state(lab)["node"]
        victim = owner if turn != 1 else next(name for name in "ab" if name != owner)
        send(lab, events[60 * turn : 60 * turn + 30], first=60 * turn)
        process = cluster.processes[victim]
        process.send_signal(signal.SIGSTOP if turn == 2 else signal.SIGKILL)
        send(lab, events[60 * turn + 30 : 60 * turn + 60], first=60 * turn + 30)
        wait_until(
            lambda: (
                json.loads(cluster.crisol("stream", "list").stdout)
                .get("rows", [{}])[0]
                .get("events")
                == 60 * turn + 60
            )
        )
        if turn == 2:
            process.send_signal(signal.SIGCONT)
        else:
            process.wait()
            cluster.start_node(victim, "--group", victim)

    async def listen(client):
        heard = await client.subscribe(OUT)
        await client.flush()
        for turn in range(4):
            await asyncio.to_thread(strike, turn)
        await client.publish(IN, b"", headers={"Crisol-End": "true"})
        return [json.loads((await heard.next_msg(60)).data) for _ in range(32)]

    heard = cluster.with_client(listen)
    assert [second_of(result["window_end"]) for result in heard] == list(range(2, 65, 2))
    assert rows(heard) == oxigraph(*LOAD, events, operator=operator)
    assert results(lab, 32) == heard
    assert (state(lab)["events"], state(lab)["late"]) == (240, 0)


def test_a_query_survives_a_restart_of_everything(lab):
    events, cluster = readings(20), lab.cluster
    names = "".join(f":s{number} :name 'service {number}' .\n" for number in range(20_000))
    text = query(*LOAD).replace("WHERE {", "WHERE { ?service :name [] .")
    add(lab, text, "--static", lab.write("names.ttl", PREFIX + names))
    send(lab, events[:45])
    results(lab, 5)
    for process in cluster.processes.values():
        process.kill()
        process.wait()
    cluster.start_server()
    send(lab, events[45:], "--close", first=45)
    for name in "cd":
        cluster.start_node(name, "--group", name)
    heard = results(lab, 12)
    assert (len(heard), rows(heard)) == (12, oxigraph(*LOAD, events))


def test_bad_and_late_messages_are_counted_and_the_rest_goes_on(lab):
    text = query("SELECT ?v", "?x :v ?v", window="RANGE 10s")
    good = [nquads([(second, [("x", "v", second)])]) for second in [1, 12, 3]]
    bad = [good[0] + "junk", good[0].split("\n", 1)[1], "\xff\x00"]

    async def run(client):
        assert "error" not in await request(
            client, "crisol.admin.stream_add", {"name": "q", "query": text}
        )
        for message in [good[0], *bad, *good[1:], stamp("heartbeat", 20)]:
            await client.jetstream().publish(IN, message.encode("latin-1"))

    lab.cluster.with_client(run)
    heard = results(lab, 2)
    assert rows(heard) == Counter([(0, 10, 1), (10, 20, 12)])
    warnings = {warning["code"] for result in heard for warning in result["warnings"]}
    assert warnings == {"late_events", "malformed_messages"}
    listed = state(lab)
    assert (listed["malformed"], listed["late"]) == (3, 1) and "message 4" in listed["trouble"]


def test_plain_triples_take_their_time_of_arrival(lab):
    add(lab, query("SELECT ?x ?v", "?x :v ?v", window="RANGE 1s"))

    async def run(client):
        heard, found = await client.subscribe(OUT), []
        for message in [PREFIX + "_:b :v 1 .", '_:b <http://t/v> "two" .']:
            await client.publish(IN, message.encode())
        await asyncio.to_thread(
            lab.run, "stream", "send", "s", lab.write("a.ttl", PREFIX + ":x :v 3 .")
        )
        while len(found) < 3:
            found += json.loads((await heard.next_msg(30)).data)["rows"]
        return found

    found = lab.cluster.with_client(run)
    assert {row["v"] for row in found} == {1, "two", 3} and len({row["x"] for row in found}) == 3


def test_a_sent_file_gives_what_its_replay_gives(lab):
    text = query("SELECT ?x ?v", "?x :v ?v ; :w []", window="RANGE 10s")
    add(lab, text)
    assert "bad.ttl" in lab.refusal(
        "stream", "send", "s", lab.write("bad.ttl", "<a:x> <a:v> 1 . ?")
    )
    graphs = {1: "_:b :v 1", 2: "_:b :w 2", 11: ":x :v 3 ; :w 4"}
    trig = "".join(stamp("g", second) + f":g {{ {it} }}\n" for second, it in graphs.items())
    path = lab.write("events.ttl", PREFIX + stamp("dump", 9999) + trig + stamp("beat", 20))
    lab.run("stream", "send", "s", path)
    sent = [row for result in results(lab, 2) for row in result["rows"]]
    replayed = lab.ask("stream", "run", "q.rq", path)["rows"]
    assert [row["v"] for row in sent] == [row["v"] for row in replayed] == [1, 3]
    assert (state(lab)["windows"], state(lab)["late"], state(lab)["malformed"]) == (2, 0, 0)


def test_a_window_waits_for_the_slower_of_two_streams(lab):
    text = f"""{PREFIX}SELECT ?v ?w FROM STREAM :s [RANGE 10s] FROM STREAM :t [RANGE 10s]
        {{ ?x :v ?v ; :w ?w }}"""
    add(lab, text)
    for stream, predicate in ["sv", "tw"]:
        send(lab, [(second, [("x", predicate, second)]) for second in [1, 11, 21]], stream=stream)
    assert rows(results(lab, 2)) == Counter([(0, 10, 1, 1), (10, 20, 11, 11)])


@pytest.mark.oldest_nats
def test_a_fast_producer_is_held_back_and_loses_nothing(lab):
    events, cluster = readings(150, each=100), lab.cluster
    add(lab, query(*LOAD), "--buffer", "4MiB")
    for name in "ab":
        cluster.processes[name].kill()
    with lab.start("stream", "send", "s", lab.write("in.nq", nquads(events)), "--close") as sender:
        assert "the stream is full" in sender.stderr.readline()
        with pytest.raises(APIError, match="maximum bytes"):
            cluster.with_client(lambda client: client.jetstream().publish(IN, b" " * 900_000))
        cluster.start_node("c")
        assert sender.wait() == 0
    assert rows(results(lab, 77)) == oxigraph(*LOAD, events)


@pytest.mark.parametrize("bound", [["--buffer", "4MiB"], ["--memory", "1MB"]])
def test_a_window_that_outgrows_its_room_fails_aloud_and_the_next_is_whole(lab, bound):
    add(lab, query("SELECT (COUNT(*) AS ?n)", "?r :load ?l", window="RANGE 10s"), *bound)
    flood = [(second / 100, triples) for second, triples in readings(200, each=100)]
    send(lab, [*flood, (11, [("r", "load", 1)])], "--close")
    failed, whole = results(lab, 2)
    assert (failed["error"]["code"], failed["rows"]) == ("too_large", [])
    assert flat(whole["rows"]) == [(10, 20, 1)] and state(lab)["failed"] == 1


def test_a_result_over_a_message_comes_in_parts(lab):
    parts = ("SELECT ?a ?b", "?a :load ?l . ?b :by :x", "")
    events = readings(1, each=120)
    add(lab, query(*parts, window="RANGE 2s"))
    send(lab, events, "--close")
    heard = results(lab, 1)
    assert [(result["part"], result["parts"]) for result in heard] == [(1, 2), (2, 2)]
    assert rows(heard) == oxigraph(*parts, events, length=2)
