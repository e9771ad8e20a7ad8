#!/usr/bin/env python3
"""Time `find` beside Tantivy and SQLite's FTS5, and `screen` beside ripgrep.

The peers index the `text` that Crisol stored, without case or accents. Each gives the number of
hits and the first 100. They are called inside this process, and Crisol through a NATS server.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pyarrow.parquet
import tantivy
from common import medians, print_header, print_row, release_binary, ripgrep_command, run, segments
from corpora import write_laws
from servers import Rig, one_node, round_trips

PAGE = 100
# A query that all three read alike, and the pattern that `search` needs for it.
SELECTIVE = {
    '"García López"': "García López",
    '"carta de naturaleza"': "carta de naturaleza",
    "mejillón": "mejillón",
}
COMMON = ['"tribunal constitucional"', "IVA", "puerto AND ceuta"]
PAGED = "artículo"
FULL_SCAN = "[A-Z]{20}"
NAMES = 2000
CAPITALISED = r"[A-ZÁÉÍÓÚ][a-záéíóúñ]{2,}"


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 1}f} ms"


def texts(data: Path, dataset: str) -> Iterator[str]:
    for segment in segments(data, dataset):
        yield from pyarrow.parquet.read_table(segment, columns=["text"])["text"].to_pylist()


def tantivy_peer(documents: Iterator[str], folder: Path) -> Callable[[str], int]:
    folder.mkdir()
    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="folded")
    index = tantivy.Index(schema.add_unsigned_field("n", fast=True).build(), str(folder))
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    analyzer = analyzer.filter(tantivy.Filter.lowercase()).filter(tantivy.Filter.ascii_fold())
    index.register_tokenizer("folded", analyzer.build())
    writer = index.writer(heap_size=1 << 30)
    for number, text in enumerate(documents):
        document = tantivy.Document(text=text)
        document.add_unsigned("n", number)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def ask(query: str) -> int:
        parsed = index.parse_query(query, ["text"])
        return int(searcher.search(parsed, PAGE, count=True, order_by_field="n").count)  # type: ignore[attr-defined]

    return ask


def fts5_peer(documents: Iterator[str], path: Path) -> Callable[[str], int]:
    database = sqlite3.connect(path)
    tokenizer = "tokenize='unicode61 remove_diacritics 2'"
    database.execute(f"create virtual table docs using fts5(text, content='', {tokenizer})")
    with database:
        database.executemany("insert into docs(rowid, text) values (?, ?)", enumerate(documents))
        database.execute("insert into docs(docs) values ('optimize')")

    def ask(query: str) -> int:
        rowids = database.execute("select rowid from docs(?) order by rowid desc", [query])
        return len(rowids.fetchall())

    return ask


def in_node(rig: Rig, body: dict[str, object], runs: int) -> float:
    bodies = [body | {"no_cache": True}] * runs
    return statistics.median(asyncio.run(round_trips(rig, "crisol.ask.find", bodies)))


def beside_indexes(rig: Rig, dataset: str, runs: int) -> None:
    peers = [
        tantivy_peer(texts(rig.folder, dataset), rig.folder / f"{dataset}.tantivy"),
        fts5_peer(texts(rig.folder, dataset), rig.folder / f"{dataset}.sqlite"),
    ]
    columns = ["Crisol", "Tantivy", "FTS5", "× Tantivy", "Hits of each"]
    print_header(f"In a running node, {dataset}", *columns)
    for query in [*SELECTIVE, *COMMON]:
        hits = [json.loads(run(rig.command(["find", query, dataset])).output)["total"]]
        hits += [peer(query) for peer in peers]
        turns = [
            [in_node(rig, {"dataset": dataset, "query": query}, 9)]
            + medians(9, *(partial(peer, query) for peer in peers))
            for _ in range(runs)
        ]
        times = [statistics.median(each) for each in zip(*turns, strict=True)]
        counts = ", ".join(str(count) for count in hits)
        print_row(f"`{query}`", *map(ms, times), f"{times[0] / times[1]:.1f}", counts)


def process(rig: Rig, *arguments: str) -> Callable[[], object]:
    return partial(run, rig.command(list(arguments), embedded=True))


def beside_search(rig: Rig, dataset: str, runs: int) -> None:
    print_header(f"A new process, {dataset}", "`find`", "`search`", "Ratio", "By relevance")
    for query, pattern in SELECTIVE.items():
        find = ["find", query, dataset]
        times = medians(
            3 * runs,
            process(rig, *find),
            process(rig, "search", "-i", "--ignore-accents", "-w", pattern, dataset),
            process(rig, *find, "--sort", "relevance"),
        )
        print_row(f"`{query}`", *map(ms, times[:2]), f"{times[0] / times[1]:.2f}", ms(times[2]))


def pages(rig: Rig, dataset: str, runs: int) -> None:
    print_header(f"Pages of `{PAGED}`", "The first", "The hundredth", "Ratio")
    for order in ["newest", "relevance"]:
        find = ["find", PAGED, dataset, "--sort", order]
        skip = rig.command([*find, "--limit", str(99 * PAGE)], embedded=True)
        cursor = json.loads(run(skip).output)["cursor"]
        times = medians(runs, process(rig, *find), process(rig, *find, "--after", cursor))
        print_row(order, *map(ms, times), f"{times[1] / times[0]:.2f}")


def invented_names(documents: Iterator[str]) -> list[str]:
    """People and companies, from the given names and surnames that the documents have most."""
    person = re.compile(rf"(?:don|doña) ({CAPITALISED}) ({CAPITALISED}) ({CAPITALISED})")
    people = [found for text in documents for found in person.findall(text)]
    given = [name for name, _ in Counter(found[0] for found in people).most_common(300)]
    surnames = [name for name, _ in Counter(found[2] for found in people).most_common(1000)]
    trades = ["Servicios", "Construcciones", "Banco", "Comercial", "Grupo", "Transportes"]
    pick = random.Random(1).choice
    names: set[str] = set()
    while len(names) < NAMES:
        company = f"{pick(trades)} {pick(surnames)}, S.L."
        names.add(f"{pick(given)} {pick(surnames)} {pick(surnames)}" if len(names) % 4 else company)
    return sorted(names)


def screen(rig: Rig, dataset: str, folder: Path, names: list[str], runs: int) -> None:
    path = rig.folder / "names.txt"
    path.write_text("\n".join(names))
    ripgrep = partial(run, ripgrep_command(["-i", "-F", "-f", str(path)], folder))
    scan = process(rig, "search", FULL_SCAN, dataset)
    ours, full = medians(runs, process(rig, "screen", str(path), dataset), scan)
    [theirs] = medians(1, ripgrep)
    ratios = [f"{ours / full:.1f}", f"{theirs / ours:.1f}×"]
    print_row(f"{len(names):,} names, {dataset}", ms(ours), ms(full), ms(theirs), *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of gazette XML")
    parser.add_argument("prose", type=Path, help="laws as .txt.xz, with an empty line between two")
    parser.add_argument("--runs", type=int, default=7, help="of each question (default: 7)")
    args = parser.parse_args()

    crisol = release_binary()
    with tempfile.TemporaryDirectory() as scratch, one_node(crisol, Path(scratch) / "rig") as rig:
        folders = {"year": args.year, "laws": write_laws(args.prose, Path(scratch) / "laws")}
        for (dataset, folder), embedded in itertools.product(folders.items(), [True, False]):
            run(rig.command(["ingest", dataset, str(folder)], embedded))
        time.sleep(5)  # The node builds its copies' indexes.
        print(f"Tantivy for Python {version('tantivy')}, SQLite {sqlite3.sqlite_version}.")
        for dataset in folders:
            beside_search(rig, dataset, args.runs)
        pages(rig, "year", args.runs)
        columns = ["Crisol", "One full scan", "`rg -i -F -f`, one run", "× scan", "Beside rg"]
        print_header("`screen`", *columns)
        names = invented_names(texts(rig.folder, "year"))
        for dataset, folder in folders.items():
            screen(rig, dataset, folder, names, args.runs)
        for dataset in folders:
            beside_indexes(rig, dataset, args.runs)


if __name__ == "__main__":
    main()
