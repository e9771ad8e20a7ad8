#!/usr/bin/env python3
"""Time short searches on an idle node, and while another caller keeps 200 heavy jobs queued."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nats
from common import print_header, print_row, release_binary, run
from nats.aio.client import Client
from servers import one_node

BACKLOG, SEARCHES = 200, 200
SHORT = {"dataset": "boe", "pattern": "García López"}
HEAVY: dict[str, tuple[str, dict[str, str]]] = {
    "Scans of the text": ("search", {"dataset": "boe", "pattern": r"\w{14}"}),
    "Scans of the XML": ("search", {"dataset": "boe", "pattern": r"\w{30}", "in": "xml"}),
    "SQL": ("sql", {"query": "select department, sum(length(upper(text))) from boe group by 1"}),
}


async def ask(client: Client, caller: str, name: str, request: dict[str, str]) -> float:
    body, started = json.dumps(request | {"no_cache": True}).encode(), time.perf_counter()
    reply = await client.request(f"crisol.ask.{name}", body, 600, headers={"Crisol-Caller": caller})
    if reply.headers:
        sys.exit(f"{caller} was refused: {reply.data.decode()}")
    return time.perf_counter() - started


async def short_searches(client: Client) -> list[float]:
    """The median and the 95th percentile. A person pauses between questions."""
    seconds = []
    for _ in range(SEARCHES):
        seconds.append(await ask(client, "light", "search", SHORT))
        await asyncio.sleep(0.02)
    return [statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]]


async def compare(url: str, name: str, request: dict[str, str]) -> list[float]:
    async with await nats.connect(url) as light, await nats.connect(url) as heavy:

        async def keep_queued() -> None:
            while True:
                await ask(heavy, "heavy", name, request)

        alone = await ask(heavy, "heavy", name, request)
        idle = await short_searches(light)
        backlog = [asyncio.create_task(keep_queued()) for _ in range(BACKLOG)]
        await asyncio.sleep(2)
        loaded = await short_searches(light)
        for task in backlog:
            task.cancel()
        return [alone, *idle, *loaded]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of gazette XML")
    args = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        one_node(release_binary(), Path(scratch, "rig")) as rig,
    ):
        run(rig.command(["ingest", "boe", str(args.year)]))
        print_header(
            f"{BACKLOG} queued", "One alone", "Idle", "95%", "Loaded", "95%", "Ratio of medians"
        )
        for load, (name, request) in HEAVY.items():
            seconds = asyncio.run(compare(rig.url, name, request))
            times = [f"{it * 1e3:,.1f} ms" for it in seconds]
            print_row(load, *times, f"{seconds[3] / seconds[1]:.1f}")
            # The backlog would outlive its client.
            rig.kill("one")
            rig.start_node("one", "--page-cache", "1GB")


if __name__ == "__main__":
    main()
