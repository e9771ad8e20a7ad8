"""A real NATS server and real nodes on loopback."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import nats

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "examples" / "gazette"
NATS_SERVER = os.environ.get("CRISOL_NATS_SERVER") or shutil.which(
    "nats-server", path=os.environ["PATH"] + ":/usr/sbin"
)
# None of this user's settings, least of all a cluster or a bucket of theirs.
OWN_SETTINGS = ("CRISOL_", "NATS_", "AWS_")
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(OWN_SETTINGS)}


def wait_until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.port = free_port()
        self.url = f"nats://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.wait()

    def start(self, name, command, ready, **variables):
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=ENVIRONMENT | variables)
        self.processes[name] = process
        wait_until(lambda: ready in self.log(name) or process.poll() is not None)
        assert process.poll() is None, self.log(name)

    def start_server(self, config="", **variables):
        if "listen" not in config:
            config += (
                f'\nlisten: "127.0.0.1:{self.port}"\njetstream {{ store_dir: "{self.folder}" }}'
            )
        (self.folder / "nats.conf").write_text(config)
        command = [NATS_SERVER, "--config", self.folder / "nats.conf"]
        self.start("nats", command, "Server is ready", **variables)

    def start_node(self, name, *options, ready="node is ready", **variables):
        command = [os.environ["CRISOL"], "node", "--name", name, "--log", "debug", *options]
        variables = {"CRISOL_SERVER": self.url, "CRISOL_DATA": str(self.folder)} | variables
        self.start(name, command, ready, **variables)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def crisol(self, *arguments, **variables):
        variables = {"CRISOL_SERVER": self.url, "CRISOL_DATA": str(self.folder)} | variables
        command = [os.environ["CRISOL"], *arguments, "--format", "json"]
        return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT | variables)

    def answer(self, *arguments, **variables):
        ran = self.crisol(*arguments, **variables)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    def with_client(self, use, **options):
        async def run():
            async with await nats.connect(self.url, **options) as client:
                return await use(client)

        return asyncio.run(run())

    def request(self, subject, body, **options):
        return self.with_client(lambda client: request(client, subject, body), **options)


async def request(client, subject, body):
    payload = body if isinstance(body, bytes) else json.dumps(body).encode()
    return json.loads((await client.request(subject, payload, timeout=60)).data)
