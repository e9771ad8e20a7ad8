"""A running `crisol serve`, and HTTP clients of it."""

import json
import subprocess
from contextlib import contextmanager

import httpx
from rig import ROOT

TOKEN = "a-secret-of-the-tests"
EXAMPLES = ROOT / "examples"
SCRIPT = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


class Console:
    def __init__(self, process):
        ready = process.stdout.readline()
        assert ready, process.stderr.read()
        ready = json.loads(ready)
        self.process, self.url, self.link = process, ready["url"].rstrip("/"), ready["link"]

    def client(self, token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"base_url": self.url, "timeout": 120, "trust_env": False} | options
        return httpx.Client(headers=headers, **options)


@contextmanager
def serve(desk, *options, token=TOKEN, **variables):
    listen = [] if "--listen" in options else ["--listen", "127.0.0.1:0"]
    # No test may reach the publisher.
    variables = {"CRISOL_BASE_URL": "http://127.0.0.1:9", "CRISOL_HTTP_TOKEN": token} | variables
    with desk.start("serve", *listen, *options, "--format", "json", **variables) as process:
        try:
            yield Console(process)
        finally:
            process.terminate()
            assert "panicked" not in process.communicate(timeout=60)[1]


def add_user(desk, name, password, *options):
    """Gives the user's token."""
    arguments = ["user", "add", name, *options, "--format", "json"]
    with desk.start(*arguments, stdin=subprocess.PIPE) as process:
        out, err = process.communicate(f"{password}\n")
    assert process.returncode == 0, out + err
    return json.loads(out)["rows"][0]["token"]


def store_examples(desk):
    desk.run("ingest", "boe", EXAMPLES / "gazette")
    desk.run("ingest", "logs", EXAMPLES / "events")
    desk.run("ingest", "wells", EXAMPLES / "tables/wells.csv")
    desk.run("watch", EXAMPLES / "events", "--rules", EXAMPLES / "rules", "--once", exits=None)
