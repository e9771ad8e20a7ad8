#!/usr/bin/env python3
"""Time the console's pages beside the bare question in a running node, alone and under load."""

import argparse
import asyncio
import http.client
import json
import lzma
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from urllib.parse import quote

from common import print_header, print_row, release_binary, run
from servers import Rig, one_node, round_trips

TOKEN = "a-secret-of-the-benchmark"
QUERIES = ['"García López"', '"carta de naturaleza"', "mejillón"]
LAW, LAW_BYTES = "BOE-A-2015-1", 2_000_000
USERS = 50


class Visitor:
    """Keeps its connection, as a browser does."""

    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection(address)

    def get(self, path: str) -> bytes:
        self.connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        reply = self.connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            raise SystemExit(f"{path} gave {reply.status}")
        return body

    def seconds(self, path: str) -> float:
        started = time.perf_counter()
        self.get(path)
        return time.perf_counter() - started


def search_page(query: str) -> str:
    return f"/year?q={quote(query)}"


def write_law(prose: Path, path: Path) -> Path:
    with lzma.open(prose, "rt") as laws:
        lines = laws.readlines(LAW_BYTES)
    fields = f"<identificador>{LAW}</identificador><titulo>Ley</titulo>"
    fields += "<fecha_publicacion>20150102</fecha_publicacion>"
    text = "".join(f"<p>{escape(line)}</p>" for line in lines)
    path.write_text(f"<documento><metadatos>{fields}</metadatos><texto>{text}</texto></documento>")
    return path


def start_console(rig: Rig) -> str:
    os.environ["CRISOL_HTTP_TOKEN"] = TOKEN
    rig.start("console", rig.command(["serve", "--listen", "127.0.0.1:0"], embedded=True), "}")
    ready = json.loads((rig.folder / "console.log").read_text())
    return str(ready["url"]).removeprefix("http://").rstrip("/")


def beside_node(rig: Rig, visitor: Visitor, runs: int) -> None:
    print_header("Search", "Bare question", "Page, with counts", "Ratio", "Page's size")
    for query in QUERIES:
        bodies = [{"dataset": "year", "query": query, "limit": 20, "no_cache": True}] * 9
        bare, page = [], []
        for _ in range(runs):
            bare += asyncio.run(round_trips(rig, "crisol.ask.find", bodies))
            page += [visitor.seconds(search_page(query)) for _ in bodies]
        times = [statistics.median(bare), statistics.median(page)]
        cells = [f"{seconds * 1e3:.1f} ms" for seconds in times]
        size = f"{len(visitor.get(search_page(query))) / 1e3:.0f} KB"
        print_row(f"`{query}`", *cells, f"{times[1] / times[0]:.2f}", size)


def under_load(rig: Rig, address: str, seconds: float) -> None:
    def visit(query: str) -> list[float]:
        visitor, end, times = Visitor(address), time.monotonic() + seconds, []
        while time.monotonic() < end:
            times.append(visitor.seconds(search_page(query)))
        return times

    print_header(f"{USERS} users at once", "Pages a second", "99% within", "Memory after")
    for query in [*QUERIES, *QUERIES]:
        started = time.monotonic()
        with ThreadPoolExecutor(USERS) as users:
            times = [each for user in users.map(visit, [query] * USERS) for each in user]
        rate = len(times) / (time.monotonic() - started)
        slow = f"{statistics.quantiles(times, n=100)[-1] * 1e3:.0f} ms"
        print_row(f"`{query}`", f"{rate:.0f}", slow, f"{rig.resident_mb('console'):.0f} MB")


def other_pages(visitor: Visitor, runs: int) -> None:
    print_header("Page", "Time", "Size")
    pages = {
        "A law of 2 MB": f"/law/doc/{LAW}",
        "The same, with `tribunal` marked": f"/law/doc/{LAW}?q=tribunal",
        "A search with no hits": search_page("zzzzqq"),
        "The style sheet": "/-/static/console.css",
        "The script": "/-/static/console.js",
    }
    for name, path in pages.items():
        seconds = statistics.median(visitor.seconds(path) for _ in range(3 * runs))
        print_row(name, f"{seconds * 1e3:.1f} ms", f"{len(visitor.get(path)) / 1e3:,.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of gazette XML")
    parser.add_argument("prose", type=Path, help="laws as .txt.xz")
    parser.add_argument("--runs", type=int, default=7, help="of each question (default: 7)")
    parser.add_argument("--seconds", type=float, default=5, help="of each load (default: 5)")
    args = parser.parse_args()

    crisol = release_binary()
    with tempfile.TemporaryDirectory() as scratch, one_node(crisol, Path(scratch) / "rig") as rig:
        law = write_law(args.prose, Path(scratch) / "law.xml")
        run(rig.command(["ingest", "year", str(args.year)]))
        for dataset, source in [("year", args.year), ("law", law)]:
            run(rig.command(["ingest", dataset, str(source)], embedded=True))
        address = start_console(rig)
        beside_node(rig, Visitor(address), args.runs)
        under_load(rig, address, args.seconds)
        other_pages(Visitor(address), args.runs)


if __name__ == "__main__":
    main()
