#!/usr/bin/env python3
"""Write the references that the program itself can give: commands, requests and metrics.

CRISOL names the binary. It starts a cluster on loopback, so it needs nats-server and nats-py.
"""

import argparse
import asyncio
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nats

HERE = Path(__file__).resolve().parent
CRISOL = os.environ.get("CRISOL", "crisol")
# Help shows the values of the variables that are set.
CLEAN = {"PATH": os.environ["PATH"], "COLUMNS": "100"}
SHARED_OPTIONS = "Options of every command:"
SHARED_KEYS = ["limit", "all", "no_cache", "priority", "timeout", "job"]


def crisol(*arguments: object) -> str:
    return subprocess.check_output([CRISOL, *map(str, arguments)], env=CLEAN, text=True)


def table(names: list[str], rows: list[list[str]]) -> str:
    lines = [names, ["---"] * len(names), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands(*path: str) -> Iterator[str]:
    parts = re.sub(" +\n", "\n", crisol(*path, "-h")).strip().split("\n\n")
    is_shared = re.compile(f"{SHARED_OPTIONS}|Reaching a cluster:").match
    own = "\n\n".join(part for part in parts if not (path and is_shared(part)))
    yield f"## {' '.join(['crisol', *path])}\n\n```text\n{own}\n```"
    listed = "".join(part for part in parts if part.startswith("Commands:"))
    for name in re.findall(r"^  (?!help)(\S+)", listed, re.MULTILINE):
        yield from commands(*path, name)


def type_of(key: dict[str, Any], schema: dict[str, Any]) -> str:
    if "$ref" in key:
        return type_of(schema["$defs"][key["$ref"].rsplit("/")[-1]], schema)
    if choices := key.get("anyOf") or key.get("oneOf"):
        return ", ".join(filter(None, dict.fromkeys(type_of(it, schema) for it in choices)))
    if values := [key["const"]] if "const" in key else key.get("enum"):
        return ", ".join(f"`{value}`" for value in values)
    types = key.get("type", "any")
    return ", ".join(it for it in ([types] if isinstance(types, str) else types) if it != "null")


def keys(schema: dict[str, Any], names: list[str]) -> str:
    def row(name: str) -> list[str]:
        key, mark = schema["properties"][name], "**" * (name in schema.get("required", []))
        return [f"{mark}`{name}`{mark}", type_of(key, schema), key.get("description", "")]

    return table(["Key", "Type", "Meaning"], list(map(row, names))) if names else ""


def requests(subjects: list[str]) -> Iterator[str]:
    yield "Required keys are bold. Most requests also take these:"
    yield keys(json.loads(crisol("schema", "search")), SHARED_KEYS)
    for subject in sorted(subjects, key=lambda it: (".admin." in it, it)):
        schema = json.loads(crisol("schema", subject.rsplit(".")[-1]))
        public = [name for name, key in schema["properties"].items() if not key.get("x-internal")]
        names = sorted(public, key=lambda it: it not in schema.get("required", []))
        shared = SHARED_KEYS if "no_cache" in names else []
        yield f"## {subject}"
        yield schema.get("description", "")
        yield keys(schema, [name for name in names if name not in shared])


def metrics(scrape: str) -> Iterator[str]:
    rows = []
    for name, meaning, kind in re.findall(r"# HELP (crisol_\w+) (.*)\n# TYPE \w+ (\w+)", scrape):
        sample = re.search(rf"^{name}(?:_count)?{{(.*)}}", scrape, re.MULTILINE)
        labels = re.findall(r'(\w+)="', sample[1]) if sample else []
        rows.append([f"`{name}`", kind, ", ".join(f"`{label}`" for label in labels), meaning])
    yield table(["Name", "Type", "Labels", "Meaning"], rows)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextmanager
def cluster() -> Iterator[tuple[str, int]]:
    """Its address with its login, and its node's port for metrics."""
    with tempfile.TemporaryDirectory() as folder:
        port, metrics_port = free_port(), free_port()
        up = [CRISOL, "up", "--nodes=1", f"--port={port}", f"--metrics={metrics_port}"]
        variables = {k: v for k, v in os.environ.items() if k in ["PATH", "CRISOL_NATS_SERVER"]}
        with subprocess.Popen([*up, "--data", folder], stdout=subprocess.PIPE, env=variables) as it:
            try:
                assert it.stdout and it.stdout.readline()
                password = Path(folder, "cluster/login.env").read_text().split("=")[-1].strip()
                yield f"nats://crisol:{password}@127.0.0.1:{port}", metrics_port
            finally:
                it.terminate()


async def subjects_of(url: str) -> list[str]:
    async with await nats.connect(url) as client:
        service = json.loads((await client.request("$SRV.INFO.crisol", timeout=30)).data)
    return [endpoint["subject"] for endpoint in service["endpoints"]]


def pages() -> dict[str, list[str]]:
    with cluster() as (url, port):
        # Some series exist only after a job.
        crisol("ingest", "boe", HERE.parent / "examples/gazette", "--server", url)
        subjects, node = (
            asyncio.run(subjects_of(url)),
            http.client.HTTPConnection("127.0.0.1", port),
        )
        node.request("GET", "/metrics")
        scrape = node.getresponse().read().decode()
    return {
        "commands.md": [
            "# Commands",
            "The options under `crisol` apply to every command.",
            *commands(),
        ],
        "requests.md": ["# Requests", "The bodies of [the NATS API](api.md).", *requests(subjects)],
        "metrics.md": [
            "# Metrics",
            "[The lab guide](lab.md#metrics) explains the labels.",
            *metrics(scrape),
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    is_check = parser.parse_args().check
    for name, parts in pages().items():
        text = "\n\n".join(["<!-- Written by docs/references.py. -->", *filter(None, parts)]) + "\n"
        if not is_check:
            (HERE / name).write_text(text)
        elif (HERE / name).read_text() != text:
            sys.exit(f"docs/{name} is out of date: run docs/references.py")


if __name__ == "__main__":
    main()
