"""Where NATS or its library does something other than one would expect."""

import asyncio
import contextlib
import json
import re
import socket
import threading
import time

import nats
import pytest
from logs import Desk, event, rule
from rdf import LOAD, nquads, oxigraph, query, readings, stamp
from relay import relay
from rig import NATS_SERVER, SAMPLES, Cluster, free_port, request, wait_until
from test_streams_cluster import IN, add, results, rows, send, state

JOB = "01JFX3AAAAAAAAAAAAAAAAAAAA"
VALUES = query("SELECT ?v", "?x :v ?v", window="RANGE 10s")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def lab(cluster):
    cluster.start_server()
    cluster.start_node("a")
    return Desk(cluster.folder, cluster)


async def has_three_peers(client):
    for _ in range(15):
        with contextlib.suppress(nats.errors.Error):
            await client.jetstream().add_stream(name="trial", num_replicas=3)
            return await client.jetstream().delete_stream("trial")
        await asyncio.sleep(1)
    return False


def start_three_servers(cluster):
    """A first leader that is elected just as the third server joins may never count that one."""
    for attempt in range(3):
        start_servers(cluster, cluster.folder / f"attempt{attempt}")
        if cluster.with_client(has_three_peers):
            return
        for process in cluster.processes.values():
            process.kill()
            process.wait()
    pytest.fail("the servers did not form a cluster")


def start_servers(cluster, stores):
    routes = [f"nats://127.0.0.1:{free_port()}" for _ in range(3)]
    for number, port in enumerate([cluster.port, free_port(), free_port()]):
        name = f"nats{number}"
        options = f"-js -a 127.0.0.1 -p {port} -n {name} --no_advertise --cluster_name lab"
        options += f" --cluster {routes[number]} --routes {','.join(routes)}"
        command = [NATS_SERVER, *options.split(), "--store_dir", stores / name]
        cluster.start(name, command, "Server is ready")


def test_a_refusal_that_comes_too_late_loses_no_message(cluster):
    start_three_servers(cluster)
    cluster.start_node("a")
    lab, events = Desk(cluster.folder, cluster), readings(150, each=100)
    add(lab, query(*LOAD), "--buffer", "4MiB")
    cluster.processes["a"].kill()
    was_late = threading.Event()

    def delay(data):
        if b"maximum bytes" in data and not was_late.is_set():
            time.sleep(4)
            was_late.set()
        return data

    with relay(cluster.port, down=delay) as url:
        sending = ["stream", "send", "s", lab.write("in.nq", nquads(events)), "--close"]
        with lab.start(*sending, CRISOL_SERVER=url) as sender:
            assert was_late.wait(90)
            cluster.start_node("b")
            assert sender.wait() == 0
    assert rows(results(lab, 77)) == oxigraph(*LOAD, events)
    assert state(lab)["events"] == len(events)


def test_a_consumer_that_starts_too_early_repeats_nothing(lab):
    add(lab, VALUES)
    send(lab, [(second, [("x", "v", second)]) for second in [1, 11, 21]], "--close")
    stored = results(lab, 3)

    def lag(data):
        return re.sub(rb'"opt_start_seq":\d', b'"opt_start_seq":1', data)

    with relay(lab.cluster.port, up=lag) as url:
        tail = ["stream", "tail", "q", "--timeout", "3s", "--format", "json", "--server", url]
        assert lab.run(*tail, exits=None) == ""
        assert [json.loads(it) for it in lab.run(*tail, "--from-start").splitlines()] == stored


@pytest.mark.parametrize(
    ("header", "values", "malformed"),
    [(b"NATS/1.0\r\nPlace: Logro\xf1o", [1, 3], 1), (b"NATS/1.0 404", [1, 2, 3], 0)],
)
def test_an_odd_header_does_not_stop_a_query(lab, header, values, malformed):
    add(lab, VALUES)
    first, odd, last = (nquads([(n, [("x", "v", n)])], n).encode() for n in [1, 2, 3])
    sent, header = b'CONNECT {"headers":true,"verbose":false}\r\n', header + b"\r\n\r\n"
    for head, body in [(b"", first), (header, odd), (b"", last), (b"", stamp("beat", 10).encode())]:
        line = f"HPUB {IN} {len(head)} {len(head + body)}" if head else f"PUB {IN} {len(body)}"
        sent += line.encode() + b"\r\n" + head + body + b"\r\n"
    with socket.create_connection(("127.0.0.1", lab.cluster.port)) as producer:
        producer.sendall(sent + b"PING\r\n")
        assert b"PONG\r\n" in producer.makefile("rb")
    assert sorted(row["v"] for row in results(lab, 1)[0]["rows"]) == values
    assert state(lab)["malformed"] == malformed


def test_a_removal_that_is_asked_for_twice_is_made_once(lab):
    add(lab, VALUES)
    for _ in range(2):
        removed = lab.cluster.request("crisol.admin.stream_remove", {"name": "q", "job": JOB})
        assert removed.get("rows") == [{"removed": "q"}]
        add(lab, VALUES)
    first = state(lab)["id"]
    lab.cluster.request("crisol.admin.stream_remove", {"name": "q", "job": JOB})
    send(lab, [(1, [("x", "v", 1)])], "--close")
    assert (state(lab)["id"], rows(results(lab, 1))) == (first, {(0, 10, 1): 1})


def test_a_slow_link_is_not_filled_with_copies_of_pages(lab):
    lab.ask("ingest", "long", lab.write("long.csv", "a,b\n" + f"1,{'x' * 1000}\n" * 4500))
    tokens = []

    def note(data):
        tokens.extend(re.findall(rb'"next":"(.*?)"', data))
        return data

    def throttle(data):
        time.sleep(len(data) / 400_000)
        return data

    with relay(lab.cluster.port, up=note, down=throttle) as url:
        assert lab.sql("select * from long", "--server", url) == [[1, "x" * 1000]] * 4500
    # A busy machine may be a second late.
    assert len(set(tokens)) == 4 and len(tokens) <= 6


def test_an_object_that_is_stored_again_during_its_download_is_not_lost(lab):
    lab.ask("ingest", "boe", SAMPLES)
    is_replaced = threading.Event()

    async def store_again(client):
        objects = await client.jetstream().object_store("crisol-data")
        for info in await objects.list():
            await objects.put(info.name, (await objects.get(info.name)).data)

    def race(data):
        if b"CONSUMER.CREATE" in data and not is_replaced.is_set():
            is_replaced.set()
            lab.cluster.with_client(store_again)
        return data

    with relay(lab.cluster.port, up=race) as url:
        lab.run("export", "boe", "out", "--server", url)
    assert is_replaced.is_set() and len(list(lab.folder.glob("out/*/*.xml"))) == 8


def test_any_question_has_its_blobs_purged(lab):
    lab.ask("ingest", "boe", SAMPLES)

    async def subjects(client):
        info = await client.jetstream().stream_info("crisol-blobs", subjects_filter=">")
        return {it for it in info.state.subjects or [] if it.endswith(".planted.0")}

    async def ask(client):
        for job in [JOB, "other"]:
            await client.jetstream().publish(f"crisol.work.blob.{job}.planted.0", b"\0")
        body = {"dataset": "boe", "pattern": "indulta", "job": JOB}
        return await request(client, "crisol.ask.search", body)

    assert lab.cluster.with_client(ask)["total"] == 3
    wait_until(lambda: lab.cluster.with_client(subjects) == {"crisol.work.blob.other.planted.0"})


def watch(cluster, rules, events):
    desk = Desk(cluster.folder, cluster)
    desk.write("drop/rules.yml", rules)
    desk.write("drop/log.xml", events)
    with desk.start("watch", "drop", "--once", "--settle", "10ms") as watching:
        return watching.communicate()[1]


def test_an_alert_that_the_server_forbids_is_reported(cluster):
    rights = '{ publish: { deny: "crisol.alerts.>" } }'
    cluster.start_server(
        f"authorization {{ users: [{{ user: a, password: b, permissions: {rights} }}] }}"
    )
    cluster.url = cluster.url.replace("//", "//a:b@")
    cluster.start_node("a")
    said = watch(cluster, rule("it", {"F": "x"}, level="high"), event(1, F="x"))
    assert "not all were published" in said and "do not allow" in said


def test_an_alert_over_a_message_is_cut_and_does_not_hold_back_the_next(cluster):
    cluster.start_server("max_payload: 64KB")
    cluster.start_node("a")
    events = event(1, F="x", computer="cñ" * 30_000) + event(2, second=1, F="x")

    async def listen(client):
        heard = await client.subscribe("crisol.alerts.>")
        await client.flush()
        said = await asyncio.to_thread(watch, cluster, rule("it", {"F": "x"}, level="high"), events)
        assert "published" not in said
        return [await heard.next_msg(10) for _ in range(2)]

    heard = cluster.with_client(listen)
    stored = cluster.answer("alerts", "--with", "id")["rows"]
    assert [message.headers.get("Crisol-Cut") for message in heard] == ["true", None]
    told = [json.loads(it.data) | {"id": it.headers["Nats-Msg-Id"]} for it in heard]
    assert told == [stored[0] | {"computer": "cñ" * 85 + "c"}, stored[1]]


def test_a_tail_without_jetstream_hears_results_or_says_that_it_may_not(cluster):
    asks = 'publish: "crisol.ask.>"'
    cluster.start_server(f"""authorization {{ users: [
        {{ user: admin, password: b }}
        {{ user: hearing, password: b, permissions: {{ {asks} }} }}
        {{ user: deaf, password: b, permissions: {{ {asks}, subscribe: "_INBOX.>" }} }}
    ] }}""")
    cluster.url, hearing, deaf = (
        cluster.url.replace("//", f"//{user}:b@") for user in ["admin", "hearing", "deaf"]
    )
    cluster.start_node("a")
    lab, tail = Desk(cluster.folder, cluster), ["stream", "tail", "q", "--timeout", "20s"]
    add(lab, VALUES)
    assert lab.ask(*tail, "--server", deaf, exits=3)["error"]["code"] == "denied"
    with lab.start(*tail, "--limit", "1", "--format", "csv", CRISOL_SERVER=hearing) as tailing:
        assert "waiting" in tailing.stderr.readline()
        send(lab, [(1, [("x", "v", 77)])], "--close")
        assert tailing.communicate()[0].endswith(",77\n")
