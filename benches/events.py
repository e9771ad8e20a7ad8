#!/usr/bin/env python3
"""Time `crisol detect` beside `evtx_dump` and `rsigma-eval`, on copies of some real logs.

Each copy gets other computer names, since equal events are stored once. It builds both peers.
"""

import argparse
import gzip
import itertools
import json
import statistics
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path
from typing import Any

from common import HERE, Run, print_header, print_row, release_binary, run, weigh

CHUNK_BYTES, HEADER_BYTES = 65536, 4096
EVENTS, LOG_BYTES = 800_000, 500_000_000
FIELDS = "CommandLine,TargetUserName,IpAddress"
SERVICES = {"Microsoft-Windows-Sysmon/Operational": "sysmon"}
SERVICES |= {"Microsoft-Windows-CAPI2/Operational": "capi2"}


def chunks_of(path: Path) -> list[bytes]:
    log = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    slots = (log[at : at + CHUNK_BYTES] for at in range(HEADER_BYTES, len(log), CHUNK_BYTES))
    return [slot for slot in slots if slot.startswith(b"ElfChnk")]


def renamed(chunk: bytes, computers: list[str], copy: int) -> bytes:
    for name in computers:
        other = f"{copy:03}{name[3:]}"
        chunk = chunk.replace(name.encode("utf-16le"), other.encode("utf-16le"))
    sealed = bytearray(chunk)
    (end,) = struct.unpack_from("<I", sealed, 48)
    struct.pack_into("<I", sealed, 52, zlib.crc32(sealed[512:end]))
    struct.pack_into("<I", sealed, 124, zlib.crc32(sealed[:120] + sealed[128:512]))
    return bytes(sealed)


def write_log(path: Path, logs: Path, events: list[dict[str, Any]]) -> None:
    chunks = [chunk for log in sorted(logs.glob("*.evtx*")) for chunk in chunks_of(log)]
    computers = sorted({event["computer"] for event in events}, key=len, reverse=True)
    with open(path, "wb") as log:
        log.seek(HEADER_BYTES)
        for copy in itertools.count(1):
            log.writelines(renamed(chunk, computers, copy) for chunk in chunks)
            if copy * len(events) >= EVENTS and log.tell() >= LOG_BYTES:
                break
        count = copy * len(chunks)
        header = struct.pack("<8sQQQIHHHH76x", b"ElfFile", 0, count - 1, 1, 128, 1, 3, 4096, count)
        log.seek(0)
        log.write(header + struct.pack("<II", 0, zlib.crc32(header)))


def peer_line(event: dict[str, Any]) -> str:
    names = {"event_id": "EventID", "channel": "Channel", "provider": "Provider_Name"}
    fields = {name: event[column] for column, name in names.items()}
    fields |= dict(
        line.split(": ", 1) for line in event["text"].replace("\n\t", " ").split("\n")[1:]
    )
    service = SERVICES.get(event["channel"], event["channel"].lower())
    is_process = (service, event["event_id"]) in [("sysmon", 1), ("security", 4688)]
    if "NewProcessName" in fields:
        fields |= {
            "Image": fields["NewProcessName"],
            "ParentImage": fields.get("ParentProcessName"),
        }
    return json.dumps([service, "process_creation" if is_process else None, fields]) + "\n"


def build_peers(folder: Path) -> tuple[str, str]:
    install = ["cargo", "install", "--quiet", "--root", str(folder)]
    for name, source in [
        ("evtx_dump", ["evtx@0.15.1"]),
        ("rsigma-peer", ["--path", str(HERE / "rsigma-peer"), "--target-dir", f"{folder}/build"]),
    ]:
        if not (folder / "bin" / name).exists():
            subprocess.run([*install, *source], check=True)
    return f"{folder}/bin/evtx_dump", f"{folder}/bin/rsigma-peer"


def median(runs: list[Run]) -> float:
    return statistics.median(ran.seconds for ran in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of .evtx files, perhaps gzipped")
    parser.add_argument("rules", type=Path, help="a folder of the public Sigma rules")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", type=Path, default=HERE.parent / "target" / "peers")
    args = parser.parse_args()
    evtx_dump, rsigma = build_peers(args.peers)

    with tempfile.TemporaryDirectory() as folder:
        crisol = [
            release_binary(),
            "--data",
            folder,
            "--server=",
            "--format=json",
            "--no-cache",
        ]
        listing = [*crisol, "search", "", str(args.logs), "--all", "--with", "text,provider"]
        events, log = json.loads(run(listing).output)["rows"], f"{folder}/all.evtx"
        write_log(Path(log), args.logs, events)
        Path(folder, "events.jsonl").write_text("".join(map(peer_line, events)) * 10)
        ingest, peak = weigh([*crisol, "ingest", "logs", log])
        stored, size = json.loads(ingest.output)["added"], Path(log).stat().st_size / 1e6
        disk = json.loads(run([*crisol, "describe", "logs"]).output)["bytes"] / 1e6
        print(f"{stored:,} events, {size:.0f} MB as one .evtx and {disk:.0f} MB stored. ", end="")
        print(f"Ingestion took {ingest.seconds:.1f} s and {peak}.")

        own, public = ["--rules", str(HERE.parent / "examples/rules")], ["--rules", str(args.rules)]
        commands = {
            "`evtx_dump -o jsonl`": [
                "sh",
                "-c",
                '"$@" >/dev/null',
                "-",
                evtx_dump,
                "-o",
                "jsonl",
                log,
            ],
            "Five rules, dataset": [*crisol, "detect", "logs", *own],
            "Public rules, dataset": [*crisol, "detect", "logs", *public],
            "The same, with three fields": [*crisol, "detect", "logs", *public, "--with", FIELDS],
            "Public rules, `.evtx`": [*crisol, "detect", log, *public],
            "Public rules, dataset, one core": [*crisol, "detect", "logs", *public, "--cores", "1"],
        }
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        peer_seconds = []
        for _ in range(args.runs):
            for name, command in commands.items():
                runs[name].append(run(command))
            peer_seconds.append(
                float(run([rsigma, str(args.rules), f"{folder}/events.jsonl"]).output)
            )

        print_header("Run", "Alerts", "Time", "× `evtx_dump`", "Events/s", "Peak memory")
        dump_seconds = median(runs["`evtx_dump -o jsonl`"])
        for name, its in runs.items():
            alerts = f"{json.loads(its[0].output)['total']:,}" if its[0].output else ""
            seconds, peak = median(its), weigh(commands[name])[1]
            figures = [
                f"{seconds:.2f} s",
                f"{seconds / dump_seconds:.2f}",
                f"{stored / seconds:,.0f}",
            ]
            print_row(name, alerts, *figures, peak)
        rate = 10 * len(events) / statistics.median(peer_seconds)
        print_row("`rsigma-eval`, one core, evaluation only", "", "", "", f"{rate:,.0f}", "")


if __name__ == "__main__":
    main()
