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
UNINDEXABLE = [
    ["[0-9]{12}"],
    [r"\b[A-HJ-NP-SUVW][0-9]{8}\b"],
    ["-w", "mar"],
    ["ñu"],
    [r"\w{14}"],
    [r"\b\d{14}\b"],
]


@dataclass
class Run:
    seconds: float
    # An upper bound: on Linux a child starts from the peak of the script that runs it.
    peak_bytes: int
    output: bytes


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        # Both programs exit with 1 when nothing matches.
        if process.returncode not in (0, 1):
            sys.exit(f"exit code {process.returncode} from: {' '.join(command)}")
        output.seek(0)
        peak_unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * peak_unit, output.read())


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
    build = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(build, cwd=HERE.parent, stdout=subprocess.PIPE, check=True).stdout
    return str(
        [m["executable"] for m in map(json.loads, lines.splitlines()) if m.get("executable")][-1]
    )


def ripgrep_command(search: list[str], folder: Path) -> list[str]:
    ripgrep = shutil.which("rg") or sys.exit("install ripgrep: `rg` is not on PATH")
    return [ripgrep, "--no-config", "--no-ignore", "-l", *search, str(folder)]
