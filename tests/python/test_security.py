"""Every way to log in, and what an analyst cannot do under `deploy/nats/secure.conf`."""

import asyncio
import base64
import contextlib
import json
import os
import ssl
import subprocess
import sys

import nkeys
import pytest
from nats.errors import NoRespondersError
from rig import ENVIRONMENT, NATS_SERVER, ROOT, SAMPLES, Cluster, request

SEARCH = {"dataset": "boe", "pattern": "indulta", "no_cache": True}
PASSWORDS = {user: f"1 hush;{user}" for user in ["node", "admin", "analyst1", "analyst2"]}


def certify(folder):
    """An authority `ca.pem`, and `leaf.pem` with `leaf.key`, good for a server and a client."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for options in [
        "-subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        f"-subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key {leaf}",
    ]:
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)


def assert_works_and_keeps_quiet(cluster, secrets, **login):
    cluster.start_node("a", **login)
    assert cluster.answer("ingest", "boe", SAMPLES, **login)["added"] == 8
    assert cluster.answer("search", "indulta", "boe", **login)["total"] == 3
    refused = cluster.crisol("status")
    assert refused.returncode == 3 and json.loads(refused.stdout)["error"]["code"] == "denied"
    shown = [cluster.crisol("node", flag, **login).stdout for flag in ["--help", "--check"]]
    assert not any(secret in text for secret in secrets for text in [cluster.log("a"), *shown])


def test_a_token(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server("authorization { token: hush }")
        assert_works_and_keeps_quiet(cluster, ["hush"], NATS_TOKEN="hush")
        for login in [["--user", "hush"], ["--server", cluster.url.replace("//", "//hush@")]]:
            assert cluster.answer("status", *login)["total"] == 1


def test_a_password_in_the_address(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server('authorization { user: ana, password: "hush/@" }')
        right, wrong = (cluster.url.replace("//", f"//ana:{p}@") for p in ["hush%2F%40", "hush"])
        assert_works_and_keeps_quiet(cluster, ["hush"], CRISOL_SERVER=right)
        for command in ["status", "node"]:
            ran = cluster.crisol(command, "--server", wrong)
            assert ran.returncode == 3 and "hush" not in ran.stdout + ran.stderr


def test_a_client_certificate(tmp_path):
    certify(tmp_path)
    files = {"NATS_CA": "ca.pem", "NATS_CERT": "leaf.pem", "NATS_KEY": "leaf.key"}
    ca, cert, key = (str(tmp_path / name) for name in files.values())
    with Cluster(tmp_path) as cluster:
        cluster.start_server(
            f'tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{ca}", verify: true }}'
        )
        assert_works_and_keeps_quiet(cluster, ["BEGIN"], NATS_CA=ca, NATS_CERT=cert, NATS_KEY=key)


def test_a_credentials_file(tmp_path):
    def key(kind):
        return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), kind))

    def jwt(subject, issuer, **claims):
        def text(part):
            return base64.urlsafe_b64encode(part).rstrip(b"=")

        names = {"sub": subject.public_key.decode(), "iss": issuer.public_key.decode()}
        parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, names | {"nats": claims | {"version": 2}}]
        signed = b".".join(text(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + text(issuer.sign(signed))).decode()

    operator, user = key(nkeys.PREFIX_BYTE_OPERATOR), key(nkeys.PREFIX_BYTE_USER)
    system, account = key(nkeys.PREFIX_BYTE_ACCOUNT), key(nkeys.PREFIX_BYTE_ACCOUNT)
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = unlimited | dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams"], -1)
    accounts = {
        system.public_key.decode(): jwt(system, operator, type="account"),
        account.public_key.decode(): jwt(account, operator, type="account", limits=limits),
    }
    token, seed = jwt(user, account, type="user", **unlimited), user.seed.decode()
    blocks = [("NATS USER JWT", token), ("USER NKEY SEED", seed)]
    creds = "".join(f"-----BEGIN {n}-----\n{text}\n------END {n}------\n\n" for n, text in blocks)
    (tmp_path / "user.creds").write_text(creds)
    with Cluster(tmp_path) as cluster:
        cluster.start_server(
            f"operator: {jwt(operator, operator, type='operator')}\n"
            f"system_account: {system.public_key.decode()}\n"
            f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
        )
        assert_works_and_keeps_quiet(cluster, [token, seed], NATS_CREDS=f"{tmp_path}/user.creds")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    certify(folder)
    config = (ROOT / "deploy" / "nats" / "secure.conf").read_text()
    if "v2.9." in subprocess.check_output([NATS_SERVER, "--version"], text=True):
        config = config.replace("sync_interval: always", "")
    with Cluster(folder) as cluster:
        cluster.start_server(
            config,
            CRISOL_LISTEN=f'"127.0.0.1:{cluster.port}"',
            CRISOL_STORE=str(folder),
            CRISOL_TLS_CERT=str(folder / "leaf.pem"),
            CRISOL_TLS_KEY=str(folder / "leaf.key"),
            **{f"CRISOL_{user.upper()}_PASSWORD": f'"{word}"' for user, word in PASSWORDS.items()},
        )
        for name in ["a", "b"]:
            cluster.start_node(name, FAILPOINTS="task=sleep(1500)", **login(cluster, "node"))
        cluster.answer("ingest", "boe", SAMPLES, **login(cluster, "admin"))
        yield cluster
        assert "hush" not in cluster.log("a") + cluster.log("b")


def login(cluster, user):
    ca = str(cluster.folder / "ca.pem")
    return {"NATS_USER": user, "NATS_PASSWORD": PASSWORDS[user], "NATS_CA": ca}


def options(cluster, user):
    async def ignore(_):
        pass

    tls = ssl.create_default_context(cafile=cluster.folder / "ca.pem")
    return {"user": user, "password": PASSWORDS[user], "tls": tls, "error_cb": ignore}


def test_an_analyst_can_ask(secured):
    for command in [["search", "indulta", "boe"], ["report", "pardons", "boe"], ["status"]]:
        assert secured.answer(*command, **login(secured, "analyst1"))["total"] > 0
    analyst = options(secured, "analyst1")
    example = [sys.executable, ROOT / "examples" / "ask.py", "search", json.dumps(SEARCH)]
    variables = ENVIRONMENT | login(secured, "analyst1") | {"CRISOL_SERVER": secured.url}
    assert len(subprocess.check_output(example, env=variables).splitlines()) == 3
    assert secured.request("$SRV.PING", b"", **analyst)["name"] == "crisol"


@pytest.mark.parametrize(
    "user, asked, given", [("analyst1", 9, 0), ("analyst1", -2, -2), ("admin", 9, 9)]
)
def test_only_an_administrator_can_raise_a_priority(secured, user, asked, given):
    job = f"01JFX3T0Q8ZK4W5M6N7P8R9{given + 100:03}"

    async def ask_and_follow(client):
        body = SEARCH | {"priority": asked, "job": job}
        answer = asyncio.create_task(request(client, "crisol.ask.search", body))
        while True:
            with contextlib.suppress(TimeoutError):
                state = await client.request("crisol.ask.job", json.dumps({"job": job}).encode())
                return json.loads(state.data), await answer
            assert not answer.done()

    state, answer = secured.with_client(ask_and_follow, **options(secured, user))
    assert (state["priority"], answer["total"]) == (given, 3)
    assert ("priority_lowered" in [it["code"] for it in answer["warnings"]]) == (given < asked)


def test_an_analyst_is_told_why_a_request_failed(secured):
    reply = secured.request("crisol.ask.search", {"dataset": "boe"}, **options(secured, "analyst1"))
    assert "pattern" in reply["error"]["message"]


def test_an_analyst_hears_alerts_and_cannot_forge_one(secured):
    logs, rules = ROOT / "examples/events", ROOT / "examples/rules"

    async def listen(client):
        heard = await client.subscribe("crisol.alerts.medium")
        await client.publish("crisol.alerts.medium", b"forged")
        await client.flush()
        watch = ["watch", logs, "--rules", rules, "--once"]
        await asyncio.to_thread(secured.answer, *watch, **login(secured, "admin"))
        return json.loads((await heard.next_msg(30)).data)

    assert secured.with_client(listen, **options(secured, "analyst1"))["event_id"] == 4688


def test_an_analyst_follows_a_continuous_query_and_cannot_feed_it(secured):
    samples, analyst = ROOT / "examples/streams", login(secured, "analyst1")
    add, send = ["add", "load", samples / "load.rq"], ["send", "metrics", samples / "metrics.trig"]
    secured.answer("stream", *add, **login(secured, "admin"))
    for command in [add, send, ["remove", "load"]]:
        ran = secured.crisol("stream", *command, **analyst)
        assert json.loads(ran.stdout)["error"]["code"] == "denied", command
    tail = [os.environ["CRISOL"], "stream", "tail", "load", "--limit", "1", "--timeout", "60s"]
    variables = ENVIRONMENT | analyst | {"CRISOL_SERVER": secured.url}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(tail, env=variables, **pipes) as tail:
        assert "waiting" in tail.stderr.readline()
        secured.answer("stream", *send, **login(secured, "admin"))
        assert "188" in tail.communicate()[0]


def test_an_analyst_cannot_change_data(secured):
    for command in [
        ["ingest", "boe", SAMPLES],
        ["drop", "boe", "--yes"],
        ["verify", "boe", "--drop-damaged"],
        ["export", "boe", secured.folder / "out"],
        ["jobs"],
    ]:
        ran = secured.crisol(*command, **login(secured, "analyst1"))
        assert json.loads(ran.stdout)["error"]["code"] == "denied", command

    async def aim_a_reply(client):
        await client.publish("crisol.ask.status", b"", reply="$KV.crisol-catalog.boe")
        await client.publish("$SRV.PING", b"", reply="$KV.crisol-catalog.boe")
        with pytest.raises((NoRespondersError, TimeoutError)):
            await client.request("$JS.API.STREAM.DELETE.KV_crisol-catalog", timeout=1)

    secured.with_client(aim_a_reply, **options(secured, "analyst1"))
    exported = secured.answer("export", "boe", secured.folder / "out", **login(secured, "admin"))
    assert exported["searched"] == 8


def test_an_analyst_cannot_forge_a_task_or_hear_anybody_else(secured):
    async def spy(client):
        connect = type(client)
        node, other = connect(), connect()
        await node.connect(secured.url, **options(secured, "node"))
        await other.connect(secured.url, **options(secured, "analyst2"))
        overheard, inside = await client.subscribe(">"), await node.subscribe("crisol.work.>")
        await client.flush()
        await node.flush()
        for subject in ["crisol.work.members", "crisol.work.v1.node.0", "crisol.work.blob.x"]:
            await client.publish(subject, b"forged")
        assert (await request(other, "crisol.ask.search", SEARCH))["total"] == 3
        await client.flush()
        heard_inside = [(await inside.next_msg()).data for _ in range(inside.pending_msgs)]
        await node.close()
        await other.close()
        assert heard_inside and b"forged" not in heard_inside
        assert overheard.pending_msgs == 0

    secured.with_client(spy, **options(secured, "analyst1"))


def test_a_server_that_is_not_trusted_is_refused(secured):
    ran = secured.crisol("status", NATS_USER="admin", NATS_PASSWORD=PASSWORDS["admin"])
    assert ran.returncode == 3 and "--tlsca" in ran.stderr
