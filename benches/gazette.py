#!/usr/bin/env python3
"""Time Crisol beside ripgrep, and on request PySpark, on a folder of gazette XML.

Every time is that of a whole process, with a warm page cache. Crisol and ripgrep take turns, so
that a noisy machine slows both, and each figure is a median. The tables are printed as Markdown.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import (
    HERE,
    SELECTIVE,
    UNINDEXABLE,
    print_header,
    print_row,
    release_binary,
    ripgrep_command,
    run,
    weigh,
)

# These match 2 to 3% of the documents, most of them long.
COMMON = [["-i", "tribunal constitucional"], ["-i", "energía eléctrica"]]
# A peer that takes longer gets one turn.
SLOW_SECONDS = 5
REPORTS = ["pardons", "nationality", "signatures", "faults"]


def sizes(folder: Path, pattern: str) -> list[int]:
    return [path.stat().st_size for path in folder.rglob(pattern) if path.is_file()]


@dataclass
class Bench:
    crisol: list[str]
    folder: Path
    runs: int

    def ingest(self, data: Path, runs: int) -> None:
        documents = sizes(self.folder, "*.xml")
        if not documents:
            sys.exit(f"{self.folder} holds no .xml file")
        cores = os.cpu_count() or 1
        version = run(ripgrep_command(["--version"], self.folder)).output.split()[1].decode()
        print(f"{len(documents):,} documents, {sum(documents) / 1e6:,.0f} MB, ripgrep {version}.")
        run(ripgrep_command(SELECTIVE[0], self.folder))  # Warms the page cache.
        results = []
        for _ in range(runs):
            shutil.rmtree(data, ignore_errors=True)
            os.sync()
            command = ["ingest", "boe", str(self.folder), "--cores", str(cores)]
            results.append(weigh([*self.crisol, *command]))
        os.sync()
        seconds = statistics.median(result.seconds for result, _ in results)
        print_header("Ingestion", "MB/s per core", "Peak memory", "On disk", "Of that, index")
        print_row(
            f"{seconds:.1f} s",
            f"{sum(documents) / 1e6 / seconds / cores:.1f}",
            results[-1][1],
            f"{sum(sizes(data, '*')) / sum(documents):.1%} of the XML",
            f"{sum(sizes(data, '*.ngrams') + sizes(data, '*.headings')) / sum(documents):.1%}",
        )

    def compare(self, label: str, question: list[str], search: list[str]) -> None:
        ours, theirs = [*self.crisol, *question, "--no-cache"], ripgrep_command(search, self.folder)
        found = json.loads(run([*ours, "--format", "json"]).output)["total"]
        first = run(theirs)
        files, runs = first.output.count(b"\n"), 1 if first.seconds > SLOW_SECONDS else self.runs
        turns = [(run(ours).seconds, run(theirs).seconds) for _ in range(runs)]
        crisol, ripgrep = (statistics.median(times) for times in zip(*turns, strict=True))
        times = [f"{crisol * 1e3:,.1f} ms", f"{ripgrep * 1e3:,.0f} ms", f"{ripgrep / crisol:.1f}×"]
        print_row(f"`{label}`", *times, f"{found:,}", f"{files:,}")

    def searches(self, title: str, searches: list[list[str]]) -> None:
        print_header(title, "Crisol", "`rg -l`", "Ratio", "Documents", "rg's files")
        for search in searches:
            self.compare(" ".join(search), ["search", *search, "boe"], search)

    def reports(self) -> None:
        print_header("Report", "Crisol", "One `rg -l` pass", "Ratio", "Documents", "rg's files")
        for report in REPORTS:
            self.compare(report, ["report", report, "boe"], SELECTIVE[0])

    def slow_paths(self) -> None:
        print_header("Outside the index", "Crisol", "`rg -l`", "Ratio", "Documents", "rg's files")
        name = SELECTIVE[0]
        self.compare(f"{name[0]} --in xml", ["search", *name, "boe", "--in", "xml"], name)
        self.compare(f"{name[0]} FOLDER", ["search", *name, str(self.folder)], name)

    def spark(self) -> None:
        run([*self.crisol, "ingest", "boe", str(self.folder)])
        search = [*self.crisol, "search", *SELECTIVE[0], "boe", "--no-cache"]
        crisol = statistics.median(run(search).seconds for _ in range(self.runs))
        print_header("Selective search", "Crisol", "PySpark, one run", "Ratio", "Spark's files")
        [pattern] = SELECTIVE[0]
        spark = run([sys.executable, str(HERE / "spark_search.py"), pattern, str(self.folder)])
        times = [f"{crisol * 1e3:.1f} ms", f"{spark.seconds:.0f} s"]
        print_row(f"`{pattern}`", *times, f"{spark.seconds / crisol:,.0f}×", int(spark.output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gazette XML, in any arrangement of subfolders")
    parser.add_argument("--runs", type=int, default=11, help="of each question (default: 11)")
    parser.add_argument("--ingests", type=int, default=3, help="runs of the ingest (default: 3)")
    parser.add_argument("--spark", action="store_true", help="run PySpark instead, for minutes")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        crisol = [release_binary(), "--data", str(data), "--server="]
        bench = Bench(crisol, args.folder.resolve(), args.runs)
        if args.spark:
            return bench.spark()
        bench.ingest(data, args.ingests)
        bench.searches("Selective search", SELECTIVE)
        bench.searches("Common phrase", COMMON)
        bench.searches("No help from the index", UNINDEXABLE)
        bench.reports()
        bench.slow_paths()


if __name__ == "__main__":
    main()
