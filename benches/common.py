"""What the benchmarks share: their searches, timing a process, and printing tables."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SELECTIVE = [
    ["García López"],
    ["-i", "carta de naturaleza"],
    ["Real Decreto.* indult.*"],
]
UNINDEXABLE = [["[A-Z]{20}"], ["ñu"], [r"\w{14}"], ["[aeiou]{4}"]]


@dataclass
class Run:
    seconds: float
    output: bytes


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output)
        seconds = time.perf_counter() - started
        # Both programs exit with 1 when nothing matches.
        if code not in (0, 1):
            sys.exit(f"exit code {code} from: {' '.join(command)}")
        output.seek(0)
        return Run(seconds, output.read())


def weigh(command: list[str]) -> tuple[Run, str]:
    """Also its peak memory. A child of this script would start from the script's own peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        ran = run(["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command])
        return ran, f"{int(peak.read()) * 1024 / 1e6:,.0f} MB"


def medians(runs: int, *peers: Callable[[], object]) -> list[float]:
    """The seconds that each takes. They take turns."""

    def timed(peer: Callable[[], object]) -> float:
        started = time.perf_counter()
        peer()
        return time.perf_counter() - started

    turns = [[timed(peer) for peer in peers] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def segments(data: Path, dataset: str) -> list[str]:
    folder = data / "datasets" / dataset
    manifest = json.loads((folder / "manifest.json").read_text())
    return [str(folder / segment["file"]) for segment in manifest["segments"]]


def print_row(*cells: object) -> None:
    print("|", " | ".join(str(cell).replace("|", r"\|") for cell in cells), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def release_binary() -> str:
    """The one that CRISOL names, or else this checkout's."""
    return os.environ.get("CRISOL") or run([f"{HERE.parent}/scripts/build"]).output.decode().strip()


def ripgrep_command(search: list[str], folder: Path) -> list[str]:
    ripgrep = shutil.which("rg") or sys.exit("install ripgrep: `rg` is not on PATH")
    return [ripgrep, "--no-config", "--no-ignore", "-l", *search, str(folder)]
