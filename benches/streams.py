#!/usr/bin/env python3
"""Time continuous queries beside a baseline that loads each window into pyoxigraph.

The stream is of readings from 1,000 services, as N-Quads. Peers take turns, each figure is a
median, and Crisol's rows are counted against the baseline's. It needs pyoxigraph and nats-py.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import nats
from common import medians, print_header, print_row, release_binary, run
from pyoxigraph import DefaultGraph, Literal, Quad, QuerySolutions, RdfFormat, Store, parse
from servers import Rig, one_node

OPS, XSD = "http://example.org/ops#", "http://www.w3.org/2001/XMLSchema#"
START, EVENTS_A_SECOND, TRIPLES_AN_EVENT = 1_900_000_000, 4_000, 5


@dataclass
class Query:
    name: str
    select: str
    pattern: str
    rest: str
    range: int
    step: int

    def continuous(self) -> str:
        window = f"FROM NAMED WINDOW :w ON :s [RANGE PT{self.range}S STEP PT{self.step}S]"
        pattern = f"{{ WINDOW :w {{ {self.pattern} }} }}"
        return f"PREFIX : <{OPS}> {self.select} {window} {pattern} {self.rest}"

    def plain(self) -> str:
        return f"PREFIX : <{OPS}> {self.select} {{ {self.pattern} }} {self.rest}"


FILTER = ("SELECT ?r ?load", "?r :load ?load FILTER (?load > 990)", "")
JOIN = (
    "SELECT ?service (AVG(?load) AS ?mean) (COUNT(*) AS ?n)",
    "?r :of ?service ; :load ?load",
    "GROUP BY ?service",
)
QUERIES = [
    Query("Filter, tumbling 2 s", *FILTER, 2, 2),
    Query("Filter, 10 s every 2 s", *FILTER, 10, 2),
    Query("Join and aggregate, tumbling 2 s", *JOIN, 2, 2),
    Query("Join and aggregate, 10 s every 2 s", *JOIN, 10, 2),
]


def second_of_events(second: int) -> Iterator[str]:
    """Each is four triples and its stamp."""
    draw = random.Random(second)
    for place in range(EVENTS_A_SECOND):
        when = datetime.fromtimestamp(START + second + place / EVENTS_A_SECOND, UTC).isoformat()
        graph, node = f"<{OPS}e{second}-{place}>", f"<{OPS}r{second}-{place}>"
        yield (
            f'{graph} <http://www.w3.org/ns/prov#generatedAtTime> "{when}"^^<{XSD}dateTime> .\n'
            f"{node} <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <{OPS}Reading> {graph} .\n"
            f"{node} <{OPS}of> <{OPS}service{draw.randrange(1000)}> {graph} .\n"
            f'{node} <{OPS}load> "{draw.randrange(1000)}"^^<{XSD}integer> {graph} .\n'
            f'{node} <{OPS}state> "up" {graph} .\n'
        )


def baseline(query: Query, path: Path) -> int:
    """Its rows. It parses once, and puts each window in a new store."""
    panes: deque[list[Quad]] = deque([[]], maxlen=query.range // query.step)
    end, rows, default = START + query.step, 0, DefaultGraph()

    def close() -> int:
        store = Store()
        for pane in panes:
            store.extend(pane)
        solutions = store.query(query.plain())
        assert isinstance(solutions, QuerySolutions)
        panes.append([])
        return sum(1 for _ in solutions)

    for quad in parse(path=path, format=RdfFormat.N_QUADS):
        if quad.graph_name != default:
            panes[-1].append(Quad(quad.subject, quad.predicate, quad.object))
        elif isinstance(quad.object, Literal):
            while datetime.fromisoformat(quad.object.value).timestamp() >= end:
                rows, end = rows + close(), end + query.step
    return rows + sum(close() for _ in range(query.range // query.step))


def replays(crisol: str, folder: Path, events: Path, triples: int, runs: int) -> None:
    print_header("Query", "Crisol, triples/s", "pyoxigraph", "Ratio")
    for query in QUERIES:
        (folder / "q.rq").write_text(query.continuous())
        command = [crisol, "stream", "run", str(folder / "q.rq"), str(events), "--format", "jsonl"]
        first, rows = run(command), set[int]()

        def peer(query: Query = query, rows: set[int] = rows) -> None:
            rows.add(baseline(query, events))

        ours, theirs = medians(runs, partial(run, command), peer)
        if rows != {first.output.count(b"\n")}:
            sys.exit(f"the rows of `{query.name}` differ")
        speeds = [f"{triples / seconds:,.0f}" for seconds in (ours, theirs)]
        print_row(query.name, *speeds, f"{theirs / ours:.1f}×")


def endless(crisol: str, folder: Path, seconds: int) -> None:
    (folder / "q.rq").write_text(QUERIES[-1].continuous())
    command = [crisol, "stream", "run", str(folder / "q.rq"), "-", "--format", "jsonl"]
    print_header("Triples through a pipe", "Peak memory so far")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        for second in range(1, seconds + 1):
            process.stdin.write("".join(second_of_events(second)).encode())
            if second % (seconds // 4) == 0:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kb = int(status.split("VmHWM:")[1].split()[0])
                triples = second * EVENTS_A_SECOND * TRIPLES_AN_EVENT
                print_row(f"{triples:,}", f"{peak_kb / 1e3:.0f} MB")


async def delays(rig: Rig, batches: list[list[bytes]], step: int, rate: int) -> list[float]:
    """From sending the batch that closes a window to hearing its result, at `rate` triples/s."""
    closed: list[float] = []
    heard: list[float] = []
    async with await nats.connect(rig.url) as client:

        async def hear(_: object) -> None:
            heard.append(time.perf_counter())

        await client.subscribe("crisol.stream.out.q", cb=hear)
        started, pace = time.perf_counter(), EVENTS_A_SECOND * TRIPLES_AN_EVENT / rate
        for second, own in enumerate(batches):
            for place, batch in enumerate(own):
                await asyncio.sleep(
                    started + (second + place / len(own)) * pace - time.perf_counter()
                )
                if second and second % step == place == 0:
                    closed.append(time.perf_counter())
                await client.jetstream().publish("crisol.stream.in.s", batch)
        while len(heard) < len(closed):
            await asyncio.sleep(0.01)
    return [after - before for before, after in zip(closed, heard, strict=True)]


def over_nats(crisol: str, folder: Path, events: Path, seconds: int) -> None:
    def in_batches(second: int) -> list[bytes]:
        own = list(second_of_events(second))
        return ["".join(own[at : at + 500]).encode() for at in range(0, len(own), 500)]

    batches = [in_batches(second) for second in range(seconds)]
    names = ["`stream send`, triples/s", "Delay at 200,000/s, median", "Longest", "Node's memory"]
    print_header("Query", *names)
    with one_node(crisol, folder / "rig") as rig:
        for query in QUERIES:
            (folder / "q.rq").write_text(query.continuous())

            def anew(*command: str) -> None:
                run(rig.command(["stream", *command]))
                time.sleep(1)

            anew("add", "q", str(folder / "q.rq"))
            started, windows = time.perf_counter(), (seconds + query.range) // query.step - 1
            run(rig.command(["stream", "send", "s", str(events), "--close"]))
            while (
                json.loads(run(rig.command(["stream", "list"])).output)["rows"][0]["windows"]
                < windows
            ):
                time.sleep(0.05)
            speed = seconds * EVENTS_A_SECOND * TRIPLES_AN_EVENT / (time.perf_counter() - started)
            anew("remove", "q")
            anew("add", "q", str(folder / "q.rq"))
            waits = asyncio.run(delays(rig, batches, query.step, 200_000))
            shown = [f"{wait * 1e3:.0f} ms" for wait in (statistics.median(waits), max(waits))]
            print_row(query.name, f"{speed:,.0f}", *shown, f"{rig.resident_mb('one'):.0f} MB")
            anew("remove", "q")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=100, help="of the stream, an even number")
    options = parser.parse_args()
    crisol, seconds = release_binary(), options.seconds
    with tempfile.TemporaryDirectory() as name:
        folder, events = Path(name), Path(name) / "events.nq"
        with events.open("w") as file:
            for second in range(seconds):
                file.writelines(second_of_events(second))
        endless(crisol, folder, 12 * seconds)
        over_nats(crisol, folder, events, seconds)
        replays(crisol, folder, events, seconds * EVENTS_A_SECOND * TRIPLES_AN_EVENT, options.runs)


if __name__ == "__main__":
    main()
