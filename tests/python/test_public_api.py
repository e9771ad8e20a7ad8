"""The stock NATS client against the public subjects."""

import asyncio
import base64
import json
import random
import subprocess
import sys

import jsonschema
import pytest
from rig import ENVIRONMENT, ROOT, SAMPLES, Cluster, request, wait_until

SEARCH = {"dataset": "boe", "pattern": "Real Decreto.* indult.*"}
WORDS = [f"p{number}" for number in range(3000)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_server("max_payload: 64KB")
        for name in ["a", "b"]:
            cluster.start_node(name, "--jobs-max", "16")
        (cluster.folder / "words.txt").write_text("\n".join(word + " x" * 12 for word in WORDS))
        for where in [cluster.url, ""]:
            cluster.answer("ingest", "boe", SAMPLES, "--server", where)
            cluster.answer("ingest", "words", cluster.folder / "words.txt", "--server", where)
        yield cluster
        assert all(process.poll() is None for process in cluster.processes.values())
        assert "panicked" not in cluster.log("a") + cluster.log("b")


def check(cluster, schema, value):
    jsonschema.validate(value, cluster.answer("schema", schema))


@pytest.mark.parametrize(
    ("kind", "body", "arguments"),
    [
        ("search", SEARCH | {"limit": 2}, [SEARCH["pattern"], "boe", "--limit", "2"]),
        (
            "search",
            {"dataset": "boe", "pattern": "FARO", "ignore_case": True, "from": 2031, "not": "mar "},
            ["FARO", "boe", "-i", "--from", "2031", "--not", "mar "],
        ),
        (
            "search",
            {"dataset": "words", "pattern": r"p\d+", "only_matching": True},
            [r"p\d+", "words", "-o"],
        ),
        (
            "report",
            {"dataset": "boe", "report": "signatures", "by": "minister", "all_acts": True},
            ["signatures", "boe", "--by", "minister", "--all-acts"],
        ),
        ("describe", {"dataset": "boe"}, ["boe"]),
    ],
)
def test_an_answer_is_the_embedded_one_and_fits_its_schema(cluster, kind, body, arguments):
    answer = cluster.request(f"crisol.ask.{kind}", body)
    embedded = cluster.answer(kind, *arguments, "--server", "")
    assert answer.keys() == embedded.keys()
    for key in ["searched", "total", "truncated", "columns", "rows", "next", "warnings"]:
        assert answer[key] == embedded[key]
    check(cluster, kind, body)
    check(cluster, "answer", answer)


def test_a_long_answer_comes_in_pages_from_any_coordinator(cluster):
    body = {"dataset": "words", "pattern": r"p\d+", "only_matching": True, "all": True}
    example = [sys.executable, ROOT / "examples" / "ask.py", "search", json.dumps(body)]
    printed = subprocess.check_output(example, env=ENVIRONMENT | {"CRISOL_SERVER": cluster.url})
    assert [json.loads(line)["match"] for line in printed.splitlines()] == WORDS

    first = cluster.request("crisol.ask.search", body)
    again = [cluster.request("crisol.ask.page", {"next": first["next"]}) for _ in range(8)]
    assert first["total"] == len(WORDS) and all(page == again[0] for page in again)
    check(cluster, "answer", again[0])


@pytest.mark.parametrize(
    ("subject", "body", "code", "cause"),
    [
        ("ask.search", {"dataset": "boe", "patern": "x"}, "bad_request", "`patern`"),
        ("ask.search", SEARCH | {"dataset": "nope"}, "unknown_dataset", "boe, words"),
        ("ask.search", SEARCH | {"dataset": "../../etc"}, "bad_request", "not a dataset name"),
        ("ask.search", SEARCH | {"path": "/etc"}, "bad_request", "`path`"),
        ("ask.search", SEARCH | {"pattern": "("}, "bad_pattern", "unclosed"),
        ("ask.search", SEARCH | {"by": "colour"}, "unknown_column", "colour"),
        ("ask.search", SEARCH | {"timeout": "7h"}, "too_large", "6 hours"),
        ("ask.search", {"dataset": "words", "pattern": "p1", "with": "text"}, "too_large", "row"),
        ("ask.search", {"\x01" * 10_000: 1}, "bad_request", "cannot be read"),
        ("ask.page", {"next": "0" * 32 + "-1"}, "expired", "15 minutes"),
        ("ask.page", {"next": "*.>"}, "bad_request", "token"),
        ("admin.ingest", {"dataset": "x", "paths": ["/etc"]}, "bad_request", "`paths`"),
        ("admin.drop", {"dataset": "boe", "yes": False}, "bad_request", "for good"),
    ],
)
def test_a_refusal_has_a_code_and_names_its_cause(cluster, subject, body, code, cause):
    reply = cluster.request(f"crisol.{subject}", body)
    assert reply["error"]["code"] == code and cause in reply["error"]["message"]
    check(cluster, "error", reply)


def test_it_is_a_nats_service(cluster):
    info = cluster.request("$SRV.INFO.crisol", b"")
    subjects = {endpoint["subject"] for endpoint in info["endpoints"]}
    assert {f"crisol.ask.{kind}" for kind in ["search", "report", "page", "status"]} <= subjects
    reply = cluster.with_client(lambda client: client.request("crisol.ask.search", b"?"))
    assert reply.headers["Nats-Service-Error-Code"] == "400"


def test_the_services_statistics_count_failed_requests(cluster):
    async def counts(client):
        replies = await client.subscribe(client.new_inbox())
        await client.publish("$SRV.STATS.crisol", b"", reply=replies.subject)
        nodes = [json.loads((await replies.next_msg(30)).data) for _ in range(2)]
        searches = [it for node in nodes for it in node["endpoints"] if it["name"] == "search"]
        return [sum(it[key] for it in searches) for key in ["num_requests", "num_errors"]]

    requests, errors = cluster.with_client(counts)
    for body in [b"?", SEARCH | {"dataset": "none"}, SEARCH | {"pattern": "("}]:
        assert cluster.request("crisol.ask.search", body)["error"]["message"]
    assert cluster.request("crisol.ask.search", SEARCH)["total"] == 3
    assert cluster.with_client(counts) == [requests + 4, errors + 3]


def test_a_write_that_is_asked_for_twice_is_made_once(cluster):
    drop = {"dataset": "twice", "yes": True, "job": "01JFX3T0Q8ZK4W5M6N7P8R9S0V"}
    replies = []
    for _ in range(2):
        cluster.answer("ingest", "twice", SAMPLES)
        replies.append(cluster.request("crisol.admin.drop", drop)["rows"])
    assert replies == [[{"dropped": "twice", "rows": 8}]] * 2
    assert cluster.answer("drop", "twice", "--yes")["rows"] == replies[0]


def test_an_upload_cannot_have_a_node_read_a_path(cluster):
    job = "01JFX3T0Q8ZK4W5M6N7P8R9S1V"
    file = {"path": str(cluster.folder / "words.txt"), "depth": 1, "bytes": 1}
    batch = {"first_place": 0, "files": [file], "encoding": None, "content": None}
    tally = {"searched": 0, "refused": [], "warnings": [], "counters": {}}
    upload = json.dumps({"batches": [batch], "sources": [], "tally": tally}).encode()
    cluster.request(f"crisol.work.blob.{job}.7.0", b"\0" + upload)
    reply = cluster.request("crisol.admin.ingest", {"dataset": "x", "upload": 7, "job": job})
    assert reply["error"]["code"] == "bad_input" and "null" in reply["error"]["message"]


def test_a_flood_is_answered_or_refused_and_then_all_is_well(cluster):
    async def flood(client):
        asks = [request(client, "crisol.ask.search", SEARCH) for _ in range(3000)]
        return await asyncio.gather(*asks)

    replies = cluster.with_client(flood)
    assert {reply.get("total") or reply["error"]["code"] for reply in replies} == {3, "busy"}
    assert cluster.request("crisol.ask.search", SEARCH)["total"] == 3


def test_garbage_replays_and_aimed_replies_harm_nothing(cluster):
    chance = random.Random(1)

    async def litter(client):
        heard = await client.subscribe("crisol.>")
        await client.flush()
        while heard.pending_msgs < 40:
            await request(client, "crisol.ask.search", SEARCH | {"no_cache": True})
        seen = [await heard.next_msg() for _ in range(40)]
        await heard.unsubscribe()
        assert any(".node." in message.subject for message in seen)

        info = await request(client, "$SRV.INFO.crisol", b"")
        subjects = {endpoint["subject"] for endpoint in info["endpoints"]}
        subjects |= {message.subject for message in seen} | {"crisol.work.jobs"}
        for subject in sorted(subjects | {"crisol.work.members"}):
            for junk in [b"", b"null", b"[" * 60_000, b"\xff" * 64, chance.randbytes(500)]:
                await client.publish(subject, junk, reply=chance.choice(["", "_INBOX.nobody"]))
        for message in seen:
            spoilt = bytearray(message.data)
            spoilt[chance.randrange(len(spoilt))] ^= 0x80
            for payload in [bytes(spoilt), message.data[:-3], message.data]:
                await client.publish(message.subject, payload)
        for subject in ["crisol.ask.status", "crisol.ask.search", "crisol.work.jobs"]:
            await client.publish(subject, b"", reply="$KV.crisol-catalog.boe")
        await client.flush()

    cluster.with_client(litter)
    for _ in range(6):
        assert cluster.request("crisol.ask.search", SEARCH)["total"] == 3
    assert cluster.answer("status")["total"] == 2


def test_what_a_drop_leaves_in_the_object_store_is_swept(tmp_path):
    async def is_swept(client):
        info = await client.jetstream().stream_info("OBJ_crisol-data", subjects_filter=">")
        kinds = [subject.split(".")[2:] for subject in info.state.subjects]
        names = [base64.urlsafe_b64decode(name).decode() for kind, name in kinds if kind == "M"]
        uploads = [upload for kind, upload in kinds if kind == "C"]
        return len(uploads) == len(names) and all(name.startswith("kept/") for name in names)

    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a")
        cluster.answer("ingest", "kept", SAMPLES)
        cluster.answer("ingest", "dropped", SAMPLES)
        cluster.request("$O.crisol-data.C.UNFINISHED", b"a killed worker's chunk")
        cluster.answer("drop", "dropped", "--yes")
        wait_until(lambda: cluster.with_client(is_swept))
        assert cluster.answer("verify", "kept")["warnings"] == []
        oversized = cluster.request("crisol.ask.search", SEARCH | {"pattern": "x" * 900_000})
        assert oversized["error"]["code"] == "too_large"
