"""Places in the queue are shared among callers, and `jobs` and the metrics say who has what.

The simulation in `actors/tests` holds the sharing of cores, and `scripts/bench shares` times it."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import nats
from console import add_user, serve
from logs import Desk
from rig import SAMPLES, Cluster, free_port, wait_until

SEARCH = {"dataset": "boe", "pattern": "indulta", "no_cache": True}
ACCOUNTS = """
accounts {
  CRISOL { jetstream: enabled, users: [{user: admin, password: p}]
    exports: [{service: "crisol.ask.>"}] }
  ANA { users: [{user: ana, password: p}]
    imports: [{service: {account: CRISOL, subject: "crisol.ask.>"}}] }
  LUIS { users: [{user: luis, password: p}]
    imports: [{service: {account: CRISOL, subject: "crisol.ask.>"}}] }
}"""
ADMIN = {"NATS_USER": "admin", "NATS_PASSWORD": "p"}


def test_an_analysts_backlog_shuts_nobody_else_out(tmp_path):
    async def ask(client, headers=None):
        reply = await client.request(
            "crisol.ask.search", json.dumps(SEARCH).encode(), 90, headers=headers
        )
        answer = json.loads(reply.data)
        return answer.get("total") or answer["error"]["code"]

    def scrape():
        return httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text

    async def crowd(ana):
        # No header gets her a second share.
        names = [
            {"Crisol-Caller": f"n{n}", "Nats-Request-Info": f'{{"acc":"n{n}"}}'} for n in range(9)
        ]
        backlog = [asyncio.create_task(ask(ana, headers)) for headers in names]
        await asyncio.to_thread(
            wait_until, lambda: 'crisol_caller_busy_total{caller="ANA"} 3' in scrape()
        )
        assert 'crisol_caller_running_jobs{caller="ANA"} 6' in scrape()
        assert [row["caller"] for row in cluster.answer("jobs", **ADMIN)["rows"]] == ["ANA"] * 6
        async with await nats.connect(cluster.url, user="luis", password="p") as luis:
            assert sorted(await asyncio.gather(*(ask(luis) for _ in range(4))), key=str) == [
                3,
                3,
                3,
                "busy",
            ]
        assert sorted(await asyncio.gather(*backlog), key=str) == [3] * 6 + ["busy"] * 3

    with Cluster(tmp_path) as cluster:
        port = free_port()
        cluster.start_server(ACCOUNTS)
        options = ["--jobs-max", "6", "--cores", "1", "--metrics", str(port)]
        cluster.start_node("a", *options, FAILPOINTS="task=1*off->sleep(2500)", **ADMIN)
        cluster.answer("ingest", "boe", SAMPLES, USER="eva", **ADMIN)
        cluster.with_client(crowd, user="ana", password="p")
        used = [
            line
            for line in scrape().splitlines()
            if line.startswith("crisol_caller_core_seconds_total")
        ]
        callers = {line.split('"')[1].split("@")[0] for line in used if float(line.split()[-1]) > 0}
        assert callers == {"ANA", "LUIS", "eva"}


def test_a_console_asks_a_cluster_in_the_name_of_each_user(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a", FAILPOINTS="task=1*off->sleep(4000)")
        desk = Desk(tmp_path, cluster)
        desk.run("ingest", "boe", SAMPLES)
        token = add_user(desk, "begoña", "a long password")
        with serve(desk) as console, console.client(token) as client, ThreadPoolExecutor() as pool:
            asked = pool.submit(client.post, "/api/v1/search", json=SEARCH)
            wait_until(
                lambda: any(
                    it["caller"] == "begoña" and it["core_ms"] for it in desk.ask("jobs")["rows"]
                )
            )
            assert asked.result().json()["total"] == 3
