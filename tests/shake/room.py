"""The processes of a shake: who is killed, and how much those who are spared hold."""

import json
import os
import random
import statistics
import subprocess
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

from buckets import S3Server, proxy, variables
from rig import ENVIRONMENT, Cluster

NODES = [f"n{number}" for number in range(8)]
# Only a process that lives through it all can show a leak.
SPARED = ["n0", "n4"]
FAULTS, FAULTY_SHARE = ["503", "cut", "reply lost"], 0.02
HUNG_SECONDS, STARTING_SECONDS = 300, 5


class Unfinished(Exception):
    """The command was killed, or said that it could not finish. That is no wrong answer."""


class Room(Cluster):
    def __init__(self, folder):
        super().__init__(folder)
        self.servers, self.bucket, self.environment = ExitStack(), None, ENVIRONMENT
        self.stopping, self.counts = threading.Event(), Counter()
        self.commands, self.clients, self.held = {}, set(), defaultdict(list)
        self.started, self.seen_alive = defaultdict(float), defaultdict(float)

    def __exit__(self, *error):
        super().__exit__(*error)
        self.servers.close()

    def open(self, has_bucket):
        self.start_server()
        if has_bucket:
            (self.folder / "s3").mkdir()
            server = self.servers.enter_context(S3Server(self.folder / "s3"))
            wire, draw = self.servers.enter_context(proxy(server)), random.Random(0)
            wire.fault = lambda _: draw.choice(FAULTS) if draw.random() < FAULTY_SHARE else None
            self.bucket, self.environment = server.new_address(), ENVIRONMENT | variables(wire.port)
            # Too little for the data, so that copies keep being deleted and fetched again.
            self.environment |= {"CRISOL_OBJECTS": self.bucket, "CRISOL_LOCAL_COPIES": "64MiB"}
            self.environment["XDG_CACHE_HOME"] = str(self.folder / "cache")
        self.commands["nats"] = self.processes["nats"].args
        for number, name in enumerate(NODES):
            options = ["--name", name, "--group", f"g{number // 4}", "--data", self.folder / name]
            self.keep(name, "node", *options, "--cores", "1", "--page-cache", "32MB")

    def keep(self, name, *arguments):
        self.commands[name] = [os.environ["CRISOL"], *arguments, "--server", self.url]
        self.revive(name)

    def revive(self, name):
        self.started[name] = time.monotonic()
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(
                self.commands[name], stdout=log, stderr=log, env=self.environment
            )

    def output(self, *arguments, embedded=False, data=None, is_prey=False, exits=(0, 1)):
        """With `data`, one process asks that folder or bucket, and may fail or be killed."""
        server = "" if embedded or data else self.url
        where = ["--server", server, "--data", data or self.folder / "embedded"]
        command = [os.environ["CRISOL"], *arguments, *where, "--format", "json"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=self.environment) as client:
            if is_prey:
                self.clients.add(client)
            try:
                out, err = client.communicate(timeout=HUNG_SECONDS)
            finally:
                self.clients.discard(client)
                client.kill()
        if client.returncode in exits:
            return out
        if not embedded and client.returncode == -9:
            raise Unfinished
        error = json.loads(out or "{}").get("error", {})
        assert not embedded and error.get("code") in ["unavailable", "conflict"], (arguments, err)
        if "cannot connect to NATS" in error["message"]:
            self.counts["refused at once, with NATS down"] += 1
            time.sleep(0.5)
        else:
            self.counts[f"could not finish: {arguments[0]}: {error['message']}"] += 1
        raise Unfinished

    def ask(self, *arguments, **how):
        return json.loads(self.output(*arguments, **how))

    def insist(self, *arguments, **how):
        deadline = time.monotonic() + HUNG_SECONDS
        while True:
            try:
                return self.ask(*arguments, **how)
            except Unfinished:
                assert time.monotonic() < deadline, arguments

    def wait_for(self, holds):
        deadline = time.monotonic() + HUNG_SECONDS
        while not holds():
            assert time.monotonic() < deadline, "the cluster did not catch up"
            time.sleep(0.5)

    def kill_at_random(self, draw, every):
        prey = [name for name in self.commands if name not in SPARED] + ["client"]
        while not self.stopping.wait(draw.uniform(0.5, 1.5) * every):
            self.check_lives()
            name = draw.choice(prey)
            if name == "client":
                for client in list(self.clients):
                    client.kill()
                    self.counts["killed: a client that writes"] += 1
                continue
            self.processes[name].kill()
            self.processes[name].wait()
            self.counts[f"killed: {'a node' if name in NODES else name}"] += 1
            # At times it is back before it is missed.
            time.sleep(draw.choice([0, 0.5, every]))
            self.revive(name)
        time.sleep(STARTING_SECONDS)
        self.check_lives()

    def check_lives(self):
        for name, process in self.processes.items():
            if process.poll() is not None:
                # With no cluster at its start, a client says so and ends. systemd starts it again.
                is_start = self.seen_alive[name] - self.started[name] < STARTING_SECONDS
                is_refused = name in ["watch", "console"] and process.returncode == 3
                assert is_start and is_refused, f"{name} ended"
                self.revive(name)
            self.seen_alive[name] = time.monotonic()

    def weigh(self):
        while not self.stopping.wait(1):
            for name in SPARED:
                process = Path(f"/proc/{self.processes[name].pid}")
                status = (process / "status").read_text()
                # Not its resident code, which grows as each kind of question is first asked.
                self.held[name, "MB"].append(int(status.split("RssAnon:")[1].split()[0]) / 1e3)
                self.held[name, "open files"].append(len(os.listdir(process / "fd")))
                self.held[name, "threads"].append(len(os.listdir(process / "task")))

    def quarters(self):
        for key, samples in self.held.items():
            size = max(len(samples) // 4, 1)
            yield key, [statistics.median(samples[at * size :][:size] or [0]) for at in range(4)]
