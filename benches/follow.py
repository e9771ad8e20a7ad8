#!/usr/bin/env python3
"""Time 10,000 standing searches over a new day, in a dataset of one year and in one of ten.

The peer is SQLite's FTS5, which indexes the day and is then asked each query for its documents.
"""

import argparse
import http.client
import json
import lzma
import os
import random
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import print_header, print_row, release_binary, run
from corpora import copy_as
from servers import forget_settings

SEARCHES, DAY = 10_000, 300
TOKEN = "a-secret-of-the-benchmark"
Search = dict[str, object]


def word_queries(prose: str, pick: random.Random) -> list[str]:
    """Names, phrases, words, prefixes and choices, in a syntax that both programs read alike."""
    words = sorted(set(re.findall(r"\b[a-záéíóú]{7,}\b", prose)))
    names = sorted(set(re.findall(r"\b[A-Z][a-záéíóú]{3,} [A-Z][a-záéíóú]{3,}\b", prose)))
    phrases = sorted(set(re.findall(r"\b[a-záéíóú]{6,} de [a-záéíóú]{6,}\b", prose)))
    forms: list[Callable[[], str]] = [
        lambda: f'"{pick.choice(names)}"',
        lambda: f'"{pick.choice(phrases)}"',
        lambda: pick.choice(words),
        lambda: f"{pick.choice(words)} {pick.choice(words)}",
        lambda: f"{pick.choice(words)[:-1]}*",
        lambda: f"{pick.choice(words)} OR {pick.choice(words)}",
    ]
    return [forms[number % len(forms)]() for number in range(SEARCHES)]


def mixed(queries: list[str]) -> list[Search]:
    """A hundred become lists of 20 names, and a hundred become patterns."""
    names = [query.strip('"') for query in queries[::6]]
    phrases = [query.strip('"').replace(" de ", r" del?\s+") for query in queries[1::6]]
    lists: list[Search] = [{"names": names[at : at + 20]} for at in range(0, 1500, 15)]
    patterns: list[Search] = [{"query": phrase, "regex": True} for phrase in phrases[:100]]
    others: list[Search] = [{"query": query} for query in queries[200:]]
    return lists + patterns + others


def follow(command: list[str], searches: list[Search]) -> None:
    """Replaces the standing searches."""
    subprocess.run([*command, "drop", "_follow", "--yes"], capture_output=True)
    serve = [*command, "serve", "--listen", "127.0.0.1:0"]
    variables = os.environ | {"CRISOL_HTTP_TOKEN": TOKEN}
    with subprocess.Popen(serve, stdout=subprocess.PIPE, env=variables) as console:
        assert console.stdout
        address = json.loads(console.stdout.readline())["url"].removeprefix("http://").strip("/")
        named = [it | {"name": f"s{n}", "dataset": "boe"} for n, it in enumerate(searches)]
        try:
            for start in range(0, len(named), 2500):
                api = http.client.HTTPConnection(address)
                body = json.dumps({"searches": named[start : start + 2500]})
                api.request(
                    "POST", "/api/v1/follow_add", body, {"Authorization": f"Bearer {TOKEN}"}
                )
                reply = api.getresponse()
                if reply.status != 200:
                    raise SystemExit(reply.read().decode())
        finally:
            console.terminate()


def fts5(texts: list[str], queries: list[str]) -> tuple[float, int]:
    started = time.perf_counter()
    database = sqlite3.connect(":memory:")
    tokenizer = "tokenize='unicode61 remove_diacritics 2'"
    database.execute(f"create virtual table docs using fts5(text, content='', {tokenizer})")
    database.executemany("insert into docs(rowid, text) values (?, ?)", enumerate(texts))
    hits = sum(
        len(database.execute("select rowid from docs(?)", [it]).fetchall()) for it in queries
    )
    return time.perf_counter() - started, hits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of gazette XML")
    parser.add_argument("prose", type=Path, help="laws as .txt.xz")
    parser.add_argument("--runs", type=int, default=7, help="new days (default: 7)")
    parser.add_argument("--years", type=int, default=10, help="of the larger (default: 10)")
    args = parser.parse_args()

    crisol, pick = release_binary(), random.Random(1)
    forget_settings()
    files = sorted(args.year.rglob("*.xml"))
    queries = word_queries(lzma.decompress(args.prose.read_bytes()).decode(), pick)
    kinds: dict[str, list[Search]] = {"Words": [{"query": query} for query in queries]}
    kinds["With 100 lists and 100 patterns"] = mixed(queries)
    with tempfile.TemporaryDirectory() as scratch:
        new = Path(scratch, "new")
        one, ten = ([crisol, "--data", f"{scratch}/{it}", "--format", "json"] for it in "ab")
        run([*one, "ingest", "boe", str(args.year)])
        for year in range(2001, 2001 + args.years):
            run([*ten, "ingest", "boe", str(copy_as(files, year, new))])

        years = f"In {args.years} years"
        print_header(f"{SEARCHES:,} searches", "In 1 year", years, "Matches", "FTS5", "Its matches")
        stored = 0
        for kind, searches in kinds.items():
            turns = []
            for command in [one, ten]:
                follow(command, searches)
            for _ in range(args.runs):
                copy_as(pick.sample(files, DAY), 2031, new, stored)
                stored += DAY
                seconds = []
                for command in [one, ten]:
                    run([*command, "ingest", "boe", str(new)])
                    ran = run([*command, "follow", "run"])
                    seconds.append(ran.seconds)
                found = sum(row["new_matches"] for row in json.loads(ran.output)["rows"])
                day = json.loads(run([*one, "find", "", str(new), "--all", "--with=text"]).output)
                peer, hits = fts5([row["text"] for row in day["rows"]], queries)
                turns.append([*seconds, found, peer, hits])
            short, long, found, peer, hits = map(statistics.median, zip(*turns, strict=True))
            beside = [f"{peer * 1e3:.0f} ms", f"{hits:,.0f}"] if kind == "Words" else ["", ""]
            print_row(
                kind, f"{short * 1e3:.0f} ms", f"{long * 1e3:.0f} ms", f"{found:,.0f}", *beside
            )


if __name__ == "__main__":
    main()
