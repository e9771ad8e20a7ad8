#!/usr/bin/env python3
"""Tabulate `crisol bench scale` for a full scan: on more cores and data, or on emulated nodes."""

import argparse
import csv
import os
import re
import tempfile
from pathlib import Path

from common import print_header, print_row, release_binary, run

Point = dict[str, str]


def print_measured(points: list[Point]) -> None:
    print_header("In one process", "Time", "Speed-up", "Useful core time")
    setups = {(point["cores"], point["copies"]): point for point in points}
    for (cores, copies), point in setups.items():
        speed_up = float(point["speed"]) / float(points[0]["speed"])
        figures = [f"{float(point['seconds']) * 1e3:,.0f} ms", f"{speed_up:.2f}×"]
        print_row(f"Cores: {cores}, data × {copies}", *figures, f"{float(point['useful']):.0%}")


def print_emulated(points: list[Point], nodes: int) -> None:
    print_header(f"{nodes} nodes, emulated", "Useful core time")
    for point in points:
        if int(point["nodes"]) == nodes and point["series"] != "1 at once":
            print_row(point["series"].capitalize(), f"{float(point['useful']):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gazette XML, in any arrangement of subfolders")
    parser.add_argument("--emulate", type=int, metavar="NODES")
    parser.add_argument("--plot", type=Path, help="where to write the first plot, as SVG")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        crisol = [release_binary(), "--data", folder, "--server="]
        run([*crisol, "ingest", "boe", str(args.folder)])
        measured = ["--nodes", "1", "--jobs", "1", "--runs", "15", "--cores", str(os.cpu_count())]
        options = ["--emulate", str(args.emulate), "--runs", "1"] if args.emulate else measured
        run([*crisol, "bench", "scale", "boe", "--out", folder, *options])
        table = csv.DictReader(Path(folder, "scale.csv").read_text().splitlines())
        points = [point for point in table if point["question"] == "search"]
        if args.emulate:
            print_emulated(points, args.emulate)
        else:
            print_measured(points)
        if args.plot:
            plots = re.findall("<svg.*?</svg>", Path(folder, "scale.html").read_text(), re.DOTALL)
            args.plot.write_text(f"{plots[0]}\n")


if __name__ == "__main__":
    main()
