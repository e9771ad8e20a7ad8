#!/usr/bin/env python3
"""Time Crisol beside ripgrep, and on request PySpark, on gazette XML or on real laws.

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
from functools import partial
from pathlib import Path

from common import (
    HERE,
    SELECTIVE,
    UNINDEXABLE,
    medians,
    print_header,
    print_row,
    release_binary,
    ripgrep_command,
    run,
    weigh,
)
from corpora import copy_as, write_laws

NO_MATCH = ["zarzaparrilla eólica"]
SELECTIVE_IN_LAWS = [["mejillón"], ["-i", "carta de naturaleza"], ["[Pp]uertos? de Ceuta"]]
COMMON = [["-i", "tribunal constitucional"], ["-i", "energía eléctrica"], ["vivienda"]]
SHORT_WORDS = [["-w", "IVA"], ["-w", "ERE"], ["-w", "mar"]]
NUMBERS = [["[0-9]{12}"], [r"\b[A-HJ-NP-SUVW][0-9]{8}\b"]]
LAW_COPIES = 6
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
        documents = sizes(self.folder, "*")
        if not documents:
            sys.exit(f"{self.folder} holds no file")
        cores = os.cpu_count() or 1
        version = run(ripgrep_command(["--version"], self.folder)).output.split()[1].decode()
        print(f"{len(documents):,} documents, {sum(documents) / 1e6:,.0f} MB, ripgrep {version}.")
        run(ripgrep_command(SELECTIVE[0], self.folder))  # Warms the page cache.

        def ingest(cores: int) -> tuple[float, str]:
            shutil.rmtree(data, ignore_errors=True)
            os.sync()
            command = ["ingest", "boe", str(self.folder), "--cores", str(cores)]
            ran, memory = weigh([*self.crisol, *command])
            return ran.seconds, memory

        turns = [(ingest(1), ingest(cores)) for _ in range(runs)]
        os.sync()
        alone, seconds = (statistics.median(turn[at][0] for turn in turns) for at in (0, 1))
        columns = ["MB/s per core", "× one core", "Peak memory", "On disk", "Of that, index"]
        print_header("Ingestion", *columns)
        print_row(
            f"{seconds:.1f} s",
            f"{sum(documents) / 1e6 / seconds / cores:.1f}",
            f"{alone / seconds:.2f}",
            turns[-1][1][1],
            f"{sum(sizes(data, '*')) / sum(documents):.1%} of the files",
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

    def every_search(self, selective: list[list[str]]) -> None:
        self.searches("Selective search", [NO_MATCH, *selective])
        self.searches("Common word or phrase", COMMON)
        self.searches("Short word", SHORT_WORDS)
        self.compare("find ERE", ["find", "ERE", "boe"], ["-i", "-w", "ERE"])
        self.searches("Long number", NUMBERS)
        self.searches("No help from the index", UNINDEXABLE)
        self.slow_paths(selective[0])

    def reports(self) -> None:
        print_header("Report", "Crisol", "One `rg -l` pass", "Ratio", "Documents", "rg's files")
        for report in REPORTS:
            self.compare(report, ["report", report, "boe"], SELECTIVE[0])

    def slow_paths(self, name: list[str]) -> None:
        print_header("Sources and files", "Crisol", "`rg -l`", "Ratio", "Documents", "rg's files")
        self.compare(f"{name[0]} --in xml", ["search", *name, "boe", "--in", "xml"], name)
        self.compare(f"{name[0]} FOLDER", ["search", *name, str(self.folder)], name)

    def decade(self, scratch: Path) -> None:
        files = sorted(self.folder.rglob("*.xml"))
        run([*self.crisol, "ingest", "one", str(self.folder)])
        for year in range(2001, 2011):
            run([*self.crisol, "ingest", "ten", str(copy_as(files, year, scratch / "year"))])
        os.sync()
        print_header("Search", "One year", "Ten years", "Ratio", "Memory, one", "Memory, ten")
        for search in [NO_MATCH, *SELECTIVE, UNINDEXABLE[0]]:
            commands = [
                [*self.crisol, "search", *search, it, "--no-cache"] for it in ("one", "ten")
            ]
            memories = [weigh(command)[1] for command in commands]
            one, ten = medians(self.runs, *(partial(run, command) for command in commands))
            times = [f"{one * 1e3:,.1f} ms", f"{ten * 1e3:,.1f} ms", f"{ten / one:.1f}"]
            print_row(f"`{' '.join(search)}`", *times, *memories)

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
    parser.add_argument("--decade", action="store_true", help="compare one year with ten instead")
    parser.add_argument("--laws", action="store_true", help="the input is laws, as .txt.xz")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        crisol = [release_binary(), "--data", str(data), "--server="]
        folder = args.folder.resolve()
        if args.laws:
            folder = write_laws(folder, Path(scratch) / "laws", LAW_COPIES)
        bench = Bench(crisol, folder, args.runs)
        if args.spark:
            return bench.spark()
        if args.decade:
            return bench.decade(Path(scratch))
        bench.ingest(data, args.ingests)
        bench.every_search(SELECTIVE_IN_LAWS if args.laws else SELECTIVE)
        if not args.laws:
            bench.reports()


if __name__ == "__main__":
    main()
