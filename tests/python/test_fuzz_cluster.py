"""Mutants of what a node hears over NATS. It must go on answering, and never panic."""

import asyncio
import json

import pytest
from fuzzing import EFFORT, binary_mutant, draw_for, mutant, mutants
from logs import burst
from rdf import LOAD, nquads, query, readings
from rig import ROOT, SAMPLES, Cluster, request, wait_until

PERIOD = {"from": "2030-03", "to": "2031-01-15", "added_since": "24h", "timeout": "20s"}
REQUESTS = [
    ("search", {"dataset": "boe", "pattern": r"(?i)indult\w+", "limit": 5, "by": "year"} | PERIOD),
    ("report", {"dataset": "boe", "report": "signatures", "minister": "Ibáñez"} | PERIOD),
    ("days", {"dataset": "boe", "period": "2024-11..2025-02-03"}),
    ("near", {"dataset": "wells", "at": [40.4, -3.7], "k": 3, "where": "depth_m < 40"}),
    ("within", {"dataset": "wells", "at": [40.4, -3.7], "radius": "75.5km", "by": "use"}),
    ("within", {"dataset": "wells", "box": [37, -7, 38, -5]}),
    ("detect", {"dataset": "logs", "rules": burst(), "level": "low"}),
    ("sql", {"query": "select use, sum(depth_m * 2) from wells group by 1 order by 1 limit 3"}),
    ("sql", {"query": "select * from wells a left join wells b using (use) where a.lat > 4"}),
    ("sql", {"query": "select match from matches('boe', 'faro\\w') where title like '%de_1%'"}),
    ("page", {"next": "01JFX3T0Q8ZK4W5M6N7P8R9S0V"}),
]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        for name in "ab":
            cluster.start_node(name, "--group", name, "--cores", "1", "--no-cache")
        cluster.answer("ingest", "boe", SAMPLES)
        yield cluster
        assert cluster.answer("search", "indulta", "boe")["total"] == 3
        for name in "ab":
            assert cluster.processes[name].poll() is None
            assert "panicked" not in cluster.log(name), cluster.log(name).split("panicked")[1][:300]


def test_requests(cluster):
    cluster.answer("ingest", "wells", ROOT / "examples" / "tables" / "wells.csv")
    cluster.answer("ingest", "logs", ROOT / "examples" / "events")
    draw = draw_for("requests")

    def changed(body):
        """Mostly within one value, so that the value's own parser is reached."""
        key = draw.choice(list(body))
        if isinstance(body[key], str):
            return body | {key: mutant(draw, body[key].encode()).decode(errors="ignore")}
        return mutant(draw, json.dumps(body).encode())

    async def ask_all(client):
        answered = 0
        for subject, sound in draw.choices(REQUESTS, k=800 * EFFORT):
            body = changed(sound)
            reply = await request(client, f"crisol.ask.{subject}", body)
            assert reply.get("error", {}).get("code") != "internal", (body, reply)
            answered += "rows" in reply
        return answered

    assert cluster.with_client(ask_all) > 20


def test_messages_between_nodes(cluster):
    draw, heard = draw_for("work"), []

    async def replay(client):
        async def hear(message):
            if message.data and not message.data.startswith(b"{"):
                heard.append(message)

        listening = await client.subscribe("crisol.work.>", cb=hear)
        for subject, body in REQUESTS[:2] * 4:
            await request(client, f"crisol.ask.{subject}", body)
        await listening.drain()
        for message in draw.choices(heard, k=500 * EFFORT):
            changed = binary_mutant(draw, message.data)
            await client.publish(message.subject, changed, headers=message.headers)
            await asyncio.sleep(0.001)

    cluster.with_client(replay)


def test_stream_messages(cluster):
    (cluster.folder / "q.rq").write_text(query(*LOAD))
    cluster.answer("stream", "add", "q", cluster.folder / "q.rq")

    async def publish(client):
        for message in mutants("messages", [nquads(readings(1)).encode()], 300):
            await client.jetstream().publish("crisol.stream.in.s", message)

    cluster.with_client(publish)
    wait_until(lambda: cluster.answer("stream", "list")["rows"][0]["malformed"] > 100)
