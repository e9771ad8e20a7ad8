#!/usr/bin/env python3
"""Run the benchmarks, and print their figures. Those with marks in docs/performance.md go there."""

import argparse
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from common import HERE, release_binary

SHARED = HERE.parent.parent / "shared"
# A script and its arguments. The words in braces are filled in by `places`.
BENCHMARKS = {
    "gazette": "gazette.py {gazette}",
    "laws": "gazette.py {data}/boe/prose.txt.xz --laws",
    "decade": "gazette.py {gazette} --decade",
    "words": "words.py {gazette} {data}/boe/prose.txt.xz",
    "console": "console.py {gazette} {data}/boe/prose.txt.xz",
    "follow": "follow.py {gazette} {data}/boe/prose.txt.xz",
    "formats": "formats.py {gazette} {data}/gazettes/us-federal-register/issues/FR-2016-04-15.xml "
    "{data}/gazettes/pdf",
    "bucket": "bucket.py {gazette}",
    "shares": "shares.py {gazette}",
    "spark": "gazette.py {gazette} --spark",
    "node": "cluster.py {gazette} --only ingest idle warm scan",
    "memory": "cluster.py {gazette} --only memory",
    "failures": "cluster.py {gazette} --only failures",
    "cores": "scale.py {gazette}",
    "emulated": "scale.py {gazette} --emulate 64 --plot {keep}/scaling.svg",
    "crawl": "crawl.py {gazette} {year}",
    "events": "events.py {data}/events/logs {keep}/rules --peers {keep}/peers",
    "tables": "tables.py --flights {data}/tables --gazette {gazette}",
    "tpch": "tables.py --tpch {tpch}",
    "points": "points.py {data}/points/geonames_cities500.csv.gz",
    "areas": "areas.py {data}/points/geonames_cities500.csv.gz",
    "streams": "streams.py",
    "layout": "layout.py {data}/tables",
    "schedule": "schedule.py",
}


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}"


def write_figures(page: Path, name: str, figures: str) -> None:
    """Leaves the page alone if it has no marks for this benchmark."""
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    text = page.read_text()
    if start not in text:
        return
    before, rest = text.split(start)
    after = rest.split(end)[1]
    origin = f"*`scripts/bench {name}`, on {machine()}.*"
    page.write_text(f"{before}{start}{figures.strip()}\n\n{origin}\n{end}{after}")


def places(args: argparse.Namespace, needed: str) -> dict[str, object]:
    """Makes the inputs that are needed and missing."""
    gazette = args.gazette or args.keep / "gazette"
    if "{gazette}" in needed and not args.gazette and not gazette.exists():
        unfinished = gazette.with_suffix(".part")
        subprocess.run([sys.executable, SHARED / "tools/make_year.py", unfinished], check=True)
        unfinished.rename(gazette)
    if "{keep}/rules" in needed:
        with tarfile.open(SHARED / "data/events/sigma-rules.tar.gz") as rules:
            rules.extractall(args.keep / "rules", filter="data")
    return vars(args) | {"gazette": gazette, "data": SHARED / "data"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--gazette", type=Path, help="a year of XML (default: a generated one)")
    parser.add_argument("--year", type=int, default=2015, help="of those documents (default: 2015)")
    parser.add_argument("--tpch", type=Path, help="a folder with TPC-H's queries as .sql files")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs/performance.md")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for inputs and peers")
    args = parser.parse_args()
    names, failed = args.names or list(BENCHMARKS), []
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    if "tpch" in names and not args.tpch:
        print("skipping tpch: give its queries with --tpch", file=sys.stderr)
        names.remove("tpch")
    filling = places(args, " ".join(BENCHMARKS[name] for name in names))
    variables = os.environ | {"CRISOL": release_binary()}

    for name in names:
        script, *words = (word.format_map(filling) for word in BENCHMARKS[name].split())
        print(f"{time.strftime('%X')} {name}", file=sys.stderr)
        command = [sys.executable, str(HERE / script), *words]
        ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=variables)
        print(ran.stdout, flush=True)
        if ran.returncode:
            failed.append(name)
        else:
            write_figures(args.page, name, ran.stdout)
    if failed:
        sys.exit(f"these failed, and keep their earlier figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
