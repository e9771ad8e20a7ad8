"""A NATS server and nodes on loopback, for the benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import nats
from common import run

NATS_SERVER = os.environ.get("CRISOL_NATS_SERVER") or shutil.which(
    "nats-server", path=os.environ["PATH"] + ":/usr/sbin"
)


class Rig:
    """A server and its nodes."""

    def __init__(self, crisol: str, server: str, folder: Path) -> None:
        self.crisol, self.server, self.folder = crisol, server, folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.url = f"nats://127.0.0.1:{free.getsockname()[1]}"

    def start(self, name: str, command: list[str], ready: str) -> None:
        log = self.folder / f"{name}.log"
        with log.open("w") as output:
            self.processes[name] = subprocess.Popen(command, stdout=output, stderr=output)
        while ready not in log.read_text():
            if self.processes[name].poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.02)

    def start_server(self) -> None:
        can_sync = b"v2.9." not in run([self.server, "--version"]).output
        sync = "sync_interval: always" if can_sync else ""
        config = self.folder / "nats.conf"
        listen = self.url.removeprefix("nats://")
        store = f'store_dir: "{self.folder}"'
        config.write_text(f'listen: "{listen}"\njetstream {{\n{store}\n{sync}\n}}')
        self.start("nats", [self.server, "--config", str(config)], "Server is ready")

    def start_node(self, name: str, *options: str) -> None:
        command = [self.crisol, "node", "--server", self.url, "--name", name, *options]
        self.start(name, [*command, "--data", str(self.folder / name)], "node is ready")

    def kill(self, *names: str) -> None:
        for process in [self.processes.pop(name) for name in names]:
            process.kill()
            process.wait()

    def stop_nodes(self) -> None:
        nodes = [self.processes.pop(name) for name in list(self.processes) if name != "nats"]
        for node in nodes:
            node.terminate()
        for node in nodes:
            node.wait()

    def command(self, arguments: list[str], embedded: bool = False) -> list[str]:
        where = ["--server", "" if embedded else self.url, "--data", str(self.folder)]
        return [self.crisol, *arguments, *where, "--no-cache", "--format", "json"]

    def resident_mb(self, name: str) -> float:
        pages = Path(f"/proc/{self.processes[name].pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self, name: str) -> float:
        fields = Path(f"/proc/{self.processes[name].pid}/stat").read_text().rsplit(")")[-1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def forget_settings() -> None:
    for variable in [name for name in os.environ if name.startswith(("CRISOL_", "NATS_"))]:
        del os.environ[variable]


@contextmanager
def one_node(crisol: str, folder: Path) -> Iterator[Rig]:
    folder.mkdir()
    forget_settings()
    rig = Rig(crisol, NATS_SERVER or sys.exit("install nats-server"), folder)
    try:
        rig.start_server()
        rig.start_node("one", "--page-cache", "1GB")
        yield rig
    finally:
        rig.kill(*rig.processes)


async def round_trips(
    rig: Rig, subject: str, bodies: Sequence[Mapping[str, object]]
) -> list[float]:
    seconds = []
    async with await nats.connect(rig.url) as client:
        for body in bodies:
            started = time.perf_counter()
            reply = await client.request(subject, json.dumps(body).encode(), timeout=600)
            seconds.append(time.perf_counter() - started)
            if reply.headers:
                sys.exit(reply.data.decode())
    return seconds
