#!/usr/bin/env python3
"""Time `crisol crawl` against a publisher on loopback, beside `crisol ingest` of the same files.

It then crawls the year again a day at a time, and times searches on the two datasets in turns.
"""

import argparse
import datetime
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import HERE, SELECTIVE, UNINDEXABLE, print_header, print_row, release_binary, run, weigh


@contextmanager
def publisher(folder: Path) -> Iterator[str]:
    command = [sys.executable, str(HERE.parent / "tests/python/publisher.py"), str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def load(label: str, command: list[str]) -> None:
    ran, peak = weigh(command)
    added = json.loads(ran.output)["added"]
    figures = [f"{ran.seconds:.1f} s", f"{added / ran.seconds:,.0f}"]
    print_row(label, f"{added:,}", *figures, peak)


def compare_searches(crisol: list[str], runs: int) -> None:
    names = ["daily", "bulk"]
    segments = [json.loads(run([*crisol, "describe", name]).output)["segments"] for name in names]
    headings = [f"{name}, {len(of)} segments" for name, of in zip(names, segments, strict=True)]
    print_header("Search", *headings, "Ratio")
    for search in [*SELECTIVE, UNINDEXABLE[0]]:
        commands = [[*crisol, "search", *search, name, "--no-cache"] for name in names]
        daily_rows, bulk_rows = (json.loads(run(command).output)["rows"] for command in commands)
        if daily_rows != bulk_rows:
            sys.exit(f"the datasets differ for {search}")
        turns = [[run(command).seconds for command in commands] for _ in range(runs)]
        daily, bulk = (statistics.median(times) for times in zip(*turns, strict=True))
        times = [f"{seconds * 1e3:.1f} ms" for seconds in (daily, bulk)]
        print_row(f"`{' '.join(search)}`", *times, f"{daily / bulk:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one year of gazette XML, each file named ID.xml")
    parser.add_argument("year", type=int)
    parser.add_argument("--runs", type=int, default=21, help="of each search (default: 21)")
    args = parser.parse_args()
    binary, year = release_binary(), args.year

    with tempfile.TemporaryDirectory() as data, publisher(args.folder) as url:
        crisol = [binary, "--data", data, "--server=", "--format", "json"]
        crawl = [*crisol, "crawl", "--base-url", url, "--rate", "inf"]
        print_header("Load", "Documents", "Time", "Documents/s", "Peak memory")
        load("`ingest` of the year", [*crisol, "ingest", "bulk", str(args.folder)])
        load("`crawl` of four months", [*crawl, f"{year}-01..{year}-04", "--into", "third"])
        load("`crawl` of the year", [*crawl, str(year), "--into", "whole"])
        day = datetime.date(year, 1, 1)
        while day.year == year:
            run([*crawl, str(day), "--into", "daily"])
            day += datetime.timedelta(1)
        compare_searches(crisol, args.runs)


if __name__ == "__main__":
    main()
