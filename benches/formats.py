#!/usr/bin/env python3
"""Time ingesting the Federal Register beside the BOE, and PDFs beside pdftotext."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

from common import medians, print_header, print_row, release_binary, run, weigh
from servers import forget_settings


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*.*")) / 1e6


def copy_issues(issue: Path, count: int, folder: Path) -> Path:
    """The same issue on other days, with other numbers."""
    folder.mkdir()
    xml = issue.read_text()
    for number in range(count):
        day = date(2010, 1, 1) + timedelta(number)
        own = re.sub(r"(?<=<DATE>)\w+day, [^<]*", f"{day:%A, %B %d, %Y}", xml)
        own = re.sub(r"(?<=FR Doc\. )\d{4}", str(1000 + number), own)
        (folder / f"FR-{day}.xml").write_text(own)
    return folder


def copy_pdfs(source: Path, count: int, folder: Path) -> Path:
    for number in range(count):
        (folder / str(number)).mkdir(parents=True)
        for path in source.glob("*.pdf"):
            shutil.copyfile(path, folder / str(number) / path.name)
    return folder


def pdftotext(folder: Path) -> None:
    def convert(path: Path) -> None:
        subprocess.run(["pdftotext", "-q", path, "-"], stdout=subprocess.DEVNULL, check=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(convert, folder.rglob("*.pdf")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of the BOE's XML")
    parser.add_argument("issue", type=Path, help="a daily issue of the Federal Register")
    parser.add_argument("pdfs", type=Path, help="a folder of PDFs")
    parser.add_argument("--runs", type=int, default=3, help="default: 3")
    args = parser.parse_args()
    forget_settings()
    crisol = release_binary()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def ingest(folder: Path) -> list[str]:
            data = tempfile.mkdtemp(dir=scratch)
            return [crisol, "--data", data, "ingest", "timed", str(folder)]

        issues = [copy_issues(args.issue, it, scratch / f"issues{it}") for it in (80, 320)]
        pdfs = [copy_pdfs(args.pdfs, it, scratch / f"pdfs{it}") for it in (4, 40)]
        xml = [lambda: run(ingest(args.year)), lambda: run(ingest(issues[1]))]
        seconds = medians(args.runs, *xml)
        seconds += medians(args.runs, lambda: run(ingest(pdfs[0])), lambda: pdftotext(pdfs[0]))
        print_header("Work", "Size", "Time", "Speed")
        works = ["Ingest the BOE", "Ingest the Federal Register", "Ingest PDFs", "`pdftotext`"]
        folders = [args.year, issues[1], pdfs[0], pdfs[0]]
        for work, folder, time in zip(works, folders, seconds, strict=True):
            size = megabytes(folder)
            print_row(work, f"{size:,.0f} MB", f"{time:.1f} s", f"{size / time:.0f} MB/s")

        print_header("Ingest", "Files", "Peak memory")
        for kind, sizes in [("Issues", issues), ("PDFs", pdfs)]:
            for folder in sizes:
                print_row(kind, len(list(folder.rglob("*.*"))), weigh(ingest(folder))[1])


if __name__ == "__main__":
    main()
