#!/usr/bin/env python3
"""Time a Crisol cluster on this machine, beside ripgrep and beside Crisol in one process.

It starts a NATS server and nodes of its own on loopback, and needs Linux and `nats-py`. Peers take
turns, each figure is a median, and every answer is checked against the one in a single process.
"""

import argparse
import asyncio
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nats
from common import (
    SELECTIVE,
    UNINDEXABLE,
    print_header,
    print_row,
    release_binary,
    ripgrep_command,
    run,
)
from nats.aio.client import Client
from servers import NATS_SERVER, Rig, forget_settings

PARTS = ["ingest", "idle", "warm", "memory", "scan", "failures"]
CLIENTS = 8
LONG_SEARCH = ["search", r"\b\d{14}\b", "boe", "--in", "xml"]
SURNAMES = (
    "Alonso Álvarez Blanco Castro Delgado Díaz Domínguez Fernández Gil Gómez González Gutiérrez "
    "Hernández Iglesias Jiménez Marín Martín Martínez Medina Molina Morales Moreno Muñoz Navarro "
    "Núñez Ortega Ortiz Pérez Ramírez Ramos Rodríguez Romero Rubio Ruiz Sánchez Sanz Serrano"
)
KEYS = {"-i": "ignore_case", "-w": "word_regexp"}

Fault = Callable[[], object]


def essence(answer: bytes) -> object:
    return [json.loads(answer).get(key) for key in ["searched", "total", "rows", "added", "error"]]


def check(answer: bytes, expected: bytes) -> None:
    if essence(answer) != essence(expected):
        sys.exit(f"the cluster's answer differs: {answer[:300]!r}")


def body_of(search: list[str]) -> bytes:
    flags = {KEYS[flag]: True for flag in search[:-1]}
    return json.dumps({"dataset": "boe", "pattern": search[-1], "no_cache": True, **flags}).encode()


async def ask(client: Client, body: bytes) -> tuple[float, bytes]:
    started = time.perf_counter()
    reply = await client.request("crisol.ask.search", body, timeout=600)
    if reply.headers:
        sys.exit(reply.data.decode())
    return time.perf_counter() - started, reply.data


async def rate(client: Client, bodies: list[bytes]) -> float:
    """Questions a second, with several under way at once."""

    async def keep_asking(share: list[bytes]) -> None:
        for body in share:
            await ask(client, body)

    started = time.perf_counter()
    await asyncio.gather(*(keep_asking(bodies[first::CLIENTS]) for first in range(CLIENTS)))
    return len(bodies) / (time.perf_counter() - started)


def idle(rig: Rig) -> None:
    rig.start_node("one", "--page-cache", "1GB")
    time.sleep(10)  # It fetches every segment.
    before = rig.cpu_seconds("one")
    time.sleep(20)
    print_header("A node before any question", "Memory", "Of a core")
    share = (rig.cpu_seconds("one") - before) / 20
    print_row("with the dataset fetched", f"{rig.resident_mb('one'):.0f} MB", f"{share:.2%}")


async def warm(rig: Rig, folder: Path, runs: int) -> None:
    async def compare(search: list[str], repeats: int) -> list[str]:
        body, ours, theirs = body_of(search), [], []
        expected = run(rig.command(["search", *search, "boe"], embedded=True)).output
        check((await ask(client, body))[1], expected)
        for _ in range(runs):
            theirs.append(run(ripgrep_command(search, folder)).seconds)
            ours += [(await ask(client, body))[0] for _ in range(repeats)]
        crisol, ripgrep = statistics.median(ours), statistics.median(theirs)
        times = [f"{crisol * 1e3:,.1f} ms", f"{ripgrep * 1e3:,.0f} ms", f"{ripgrep / crisol:.1f}×"]
        return [f"`{' '.join(search)}`", *times]

    async with await nats.connect(rig.url) as client:
        print_header("One node, selective", "Crisol", "`rg -l`", "Ratio", "Questions/s")
        for search in SELECTIVE:
            row = await compare(search, 30)
            print_row(*row, f"{await rate(client, [body_of(search)] * 2000):.0f}")
        names = [body_of([f"{a} {b}"]) for a in SURNAMES.split() for b in SURNAMES.split()]
        first_time = statistics.median([(await ask(client, name))[0] for name in names[::2]])
        speed = await rate(client, names[1::2])
        print_row(
            "pairs of surnames, each once", f"{first_time * 1e3:.1f} ms", "", "", f"{speed:.0f}"
        )
        print_header("One node, no help from the index", "Crisol", "`rg -l`", "Ratio")
        for search in UNINDEXABLE:
            print_row(*await compare(search, 1))


async def memory(rig: Rig, questions: int) -> None:
    print_header("Questions, each with another pattern", "Node's memory", "Questions/s")
    async with await nats.connect(rig.url) as client:
        await ask(client, body_of(UNINDEXABLE[0]))  # Fills the page cache.
        step = questions // 5
        for first in range(0, questions, step):
            numbers = range(first, first + step)
            speed = await rate(client, [body_of([f"García López(?:, {n})?"]) for n in numbers])
            print_row(f"{first + step:,}", f"{rig.resident_mb('one'):.0f} MB", f"{speed:.0f}")


def start_eight(rig: Rig, *options: str) -> None:
    rig.stop_nodes()
    for node in range(8):
        rig.start_node(f"n{node}", "--cores", "1", "--group", f"g{node // 4}", *options)


def scan(rig: Rig, runs: int) -> None:
    start_eight(rig, "--page-cache", "0")
    time.sleep(20)  # Each fetches its group's segments.
    print_header("Eight nodes, no page cache", "Cluster", "One process", "Ratio")
    for search in [*UNINDEXABLE[:2], [*SELECTIVE[0], "--no-index"]]:
        commands = [rig.command(["search", *search, "boe"], embedded) for embedded in (False, True)]
        check(*(run(command).output for command in commands))
        turns = [[run(command).seconds for command in commands] for _ in range(runs)]
        cluster, alone = (statistics.median(times) for times in zip(*turns, strict=True))
        times = [f"{cluster * 1e3:,.0f} ms", f"{alone * 1e3:,.0f} ms", f"{cluster / alone:.2f}"]
        print_row(f"`{' '.join(search)}`", *times)


def failures(rig: Rig, folder: Path) -> None:
    def restart_nats() -> None:
        rig.kill("nats")
        rig.start_server()

    def coordinator() -> str:
        return str(json.loads(run(rig.command(["jobs"])).output)["rows"][0]["coordinator"])

    # A group's splitter and fusioner are two of its four nodes, and which is a matter of chance.
    faults: dict[str, Fault] = {
        "none": lambda: None,
        "`kill -9` a node": lambda: rig.kill("n5"),
        "`kill -9` three of a group": lambda: rig.kill("n0", "n1", "n2"),
        "`kill -9` a whole group": lambda: rig.kill("n4", "n5", "n6", "n7"),
        "`kill -9` the coordinator": lambda: rig.kill(coordinator()),
        "`kill -STOP` a node": lambda: rig.processes["n2"].send_signal(signal.SIGSTOP),
        "`kill -9` NATS, and restart it": restart_nats,
    }

    def timed(arguments: list[str], fault: Fault, after: float) -> tuple[float, bytes]:
        start_eight(rig)
        started = time.perf_counter()
        with subprocess.Popen(rig.command(arguments), stdout=subprocess.PIPE) as job:
            while not json.loads(run(rig.command(["jobs"])).output)["total"]:
                if job.poll() is not None:
                    sys.exit("a job ended before its fault: this needs more documents")
                time.sleep(0.1)
            time.sleep(after)
            fault()
            output = job.communicate()[0]
        seconds = time.perf_counter() - started
        for process in rig.processes.values():
            process.send_signal(signal.SIGCONT)
        return seconds, output

    everything = run(rig.command(["search", "", "boe", "--by", "month"], embedded=True)).output
    found = run(rig.command(LONG_SEARCH, embedded=True)).output
    timed(LONG_SEARCH, faults["none"], 0)  # Each node fetches its group's segments.
    print_header("Fault, among eight nodes", "Search", "Ingest")
    for name, fault in faults.items():
        searched, answer = timed(LONG_SEARCH, fault, 0.5)
        check(answer, found)
        ingested, _ = timed(["ingest", "again", str(folder)], fault, 4)
        check(run(rig.command(["search", "", "again", "--by", "month"])).output, everything)
        run(rig.command(["drop", "again", "--yes"]))
        print_row(name, f"{searched:.1f} s", f"{ingested:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gazette XML, in any arrangement of subfolders")
    parser.add_argument("--runs", type=int, default=7, help="of each peer (default: 7)")
    parser.add_argument("--questions", type=int, default=100_000, help="for the test of memory")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--nats-server", default=NATS_SERVER, required=NATS_SERVER is None)
    args = parser.parse_args()
    forget_settings()

    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(release_binary(), args.nats_server, Path(scratch))
        try:
            rig.start_server()
            rig.start_node("first")
            ingest = ["ingest", "boe", str(args.folder)]
            alone, cluster = (run(rig.command(ingest, embedded)) for embedded in (True, False))
            if "ingest" in args.only:
                print_header("Ingestion, one run", "One node", "One process")
                print_row("A year", f"{cluster.seconds:.1f} s", f"{alone.seconds:.1f} s")
            rig.stop_nodes()
            if "idle" in args.only:
                idle(rig)
            else:
                rig.start_node("one", "--page-cache", "1GB")
            if "warm" in args.only:
                asyncio.run(warm(rig, args.folder, args.runs))
            if "memory" in args.only:
                asyncio.run(memory(rig, args.questions))
            if "scan" in args.only:
                scan(rig, args.runs)
            if "failures" in args.only:
                failures(rig, args.folder)
        finally:
            rig.kill(*rig.processes)


if __name__ == "__main__":
    main()
