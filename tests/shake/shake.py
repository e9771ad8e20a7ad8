"""Shake a cluster of eight on loopback: questions, ingests, a watch, a stream, the console and
standing searches at once, while a random process is killed every few seconds. It fails on an answer
that differs from one process's, a hang, a process that ends by itself, or a node whose memory,
files or threads keep growing."""

import argparse
import random
import shutil
import sys
import tempfile
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import loads
import readers
from rig import ROOT
from room import Room

# Caches fill in the first quarter, so the last is held against the second.
GROWTH_MAX = 1.25
ANSWERED_SHARE_MIN = 0.98


def shake(room, options):
    data, seeds = ROOT.parent / "shared" / "data", random.Random(options.seed)
    if not data.is_dir():
        sys.exit(f"{data} is missing")
    room.open(options.bucket)
    loads.store_fixed_datasets(room, data)
    loads.start_watch(room)
    loads.start_stream(room)
    console, receiver = readers.start_console(room)
    tasks = [(loads.questions, data)] * 2 + [(loads.ingests, data), (loads.logs,), (loads.stream,)]
    tasks += [(loads.backups,), (readers.visits, console), (readers.standing_searches, receiver)]
    tasks += [(loads.laptop,)] * options.bucket
    tasks.append((Room.kill_at_random, options.every))
    with ThreadPoolExecutor(len(tasks) + 1) as pool:
        running = [
            pool.submit(task, room, random.Random(seeds.random()), *rest) for task, *rest in tasks
        ]
        running.append(pool.submit(room.weigh))
        try:
            wait(running, options.minutes * 60, FIRST_EXCEPTION)
        finally:
            room.stopping.set()
    return [repr(task.exception())[:2000] for task in running if task.exception()]


def report(room):
    """Gives what fell short."""
    faults = []
    for name, count in sorted(room.counts.items()):
        print(f"{count:>7,}  {name}")
    equal, unfinished = (
        sum(count for name, count in room.counts.items() if name.startswith(kind))
        for kind in ["equal answers", "could not finish"]
    )
    if equal <= ANSWERED_SHARE_MIN * (equal + unfinished):
        faults.append("too few questions were answered")
    for (node, unit), medians in room.quarters():
        print(f"{node}, {unit} in each quarter:", *(f"{median:.0f}" for median in medians))
        if medians[3] > GROWTH_MAX * medians[1]:
            faults.append(f"{node} keeps growing in {unit}")
    return faults + [f"{name} panicked" for name in room.commands if "panicked" in room.log(name)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="(default: 20)")
    parser.add_argument("--every", type=float, default=3, help="seconds to a kill (default: 3)")
    parser.add_argument("--bucket", action="store_true", help="keep the data on a faulty S3 server")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="crisol-shake-"))
    print(f"seed {options.seed}, in {folder}", flush=True)
    with Room(folder) as room:
        faults = shake(room, options)
        faults += report(room)
    if faults:
        sys.exit(f"FAILED, and the logs stay in {folder}:\n" + "\n".join(faults))
    shutil.rmtree(folder)
    print("passed")


if __name__ == "__main__":
    main()
