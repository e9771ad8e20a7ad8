#!/usr/bin/env python3
"""Tabulate `crisol bench schedule`, which gets any arguments that are given."""

import json
import sys
import tempfile
from typing import Any

from common import print_header, print_row, release_binary, run


def print_table(rows: list[dict[str, Any]]) -> None:
    print_header(*(name.replace("_", " ").capitalize() for name in rows[0]))
    for row in rows:
        print_row(*("" if cell is None else cell for cell in row.values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [release_binary(), "bench", "schedule", "--out", folder, "--server="]
        answer = json.loads(run([*command, "--format", "json", *sys.argv[1:]]).output)
    print_table(answer["rows"])
    print_table(answer["errors"])


if __name__ == "__main__":
    main()
