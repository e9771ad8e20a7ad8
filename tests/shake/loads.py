"""What goes on during a shake. Each load holds the cluster against one process."""

import contextlib
import itertools
import json
import math
import shutil

from logs import burst, event, rule
from rdf import LOAD, flat, nquads, query
from room import Unfinished

WORDS = ["indulto", "Ministerio", "García", "contrato", "energía", "universidad", "ñu", "euros"]
REPORTS = ["pardons", "nationality", "signatures", "faults"]


def store_fixed_datasets(room, data):
    sources = {
        "boe": "boe/documents",
        "flights": "tables/flights.csv.gz",
        "airlines": "tables/airlines.csv.gz",
        "towns": "points/geonames_cities500.csv.gz",
        "logs": "events/logs",
    }
    for name, source in sources.items():
        room.ask("ingest", name, data / source, embedded=True)
        room.insist("ingest", name, data / source)


def random_question(draw, data):
    word, number = draw.choice(WORDS), draw.randrange(1, 300)
    at = f"{draw.uniform(-60, 70):.3f},{draw.uniform(-180, 180):.3f}"
    late, grouped = f"from flights where dep_delay > {number}", "group by 1 order by 1"
    joined = late.replace("where", "join airlines using (carrier) where")
    return draw.choice(
        [
            ["search", "-i", word, "boe", "--not", str(number)],
            ["search", "-w", draw.choice(["IVA", "mar", "[0-9]{8}"]), "boe", "--by", "year"],
            ["search", "-o", rf"\b{number}\d+", "boe", "--all"],
            ["search", f"{word}|>{number}<", "boe", "--in", "xml", "--by", "department"],
            ["search", str(number), "logs", "--by", "event_id"],
            ["report", draw.choice(REPORTS), "boe", "--from", str(draw.randrange(2006, 2026))],
            ["sql", f"select dest, count(distinct tailnum), avg(air_time) {late} {grouped}"],
            ["sql", f"select name, median(distance) {joined} {grouped}"],
            ["sql", f"select time_hour, carrier, flight {late} order by 1, 2, 3"],
            ["sql", f"select match, count(*) from matches('boe', '{word} \\w+') {grouped}"],
            ["near", "towns", "--at", at, "-k", str(number), "--where", "population > 5000"],
            ["within", "towns", "--at", at, "--radius", f"{number * 10}km", "--by", "countrycode"],
            ["detect", "logs", "--rules", data / "events/rules", data / "events/correlations"],
        ]
    )


def is_same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(is_same(ours[it], theirs[it]) for it in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    return ours == theirs


def essence(answer):
    return [answer[key] for key in ["searched", "total", "columns", "rows"]]


def questions(room, draw, data):
    while not room.stopping.wait(0.2):
        question = random_question(draw, data)
        with contextlib.suppress(Unfinished):
            answer = room.ask(*question, *["--no-cache"] * (draw.random() < 0.8))
            expected = room.ask(*question, "--no-cache", embedded=True)
            assert is_same(essence(answer), essence(expected)), question
            room.counts[f"equal answers: {question[0]}"] += 1


def ingests(room, draw, data):
    """Adds and replaces documents and rows. A write that did not end is whole or absent."""
    documents, folder = sorted((data / "boe/documents").iterdir()), room.folder / "batch"

    def some_documents(turn):
        for path in draw.sample(documents, 150):
            text = path.read_text().replace("</titulo>", f" ({turn})</titulo>", 1)
            (folder / path.name).write_text(text)

    def some_rows(turn):
        rows = (f"{turn}-{row},{draw.randrange(1000)}\n" for row in range(5000))
        (folder / f"{turn}.csv").write_text("id,amount\n" + "".join(rows))

    kinds = [
        ("papers", some_documents, "select id, title, length(text) from papers order by 1"),
        ("sales", some_rows, "select count(*), count(distinct id), sum(amount) from sales"),
    ]
    for turn in itertools.count():
        for name, write, contents in kinds:
            if room.stopping.wait(1):
                return
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            write(turn)
            before = room.ask("sql", contents, embedded=True, exits=[0, 2]).get("rows")
            room.ask("ingest", name, folder, embedded=True)
            after = room.ask("sql", contents, embedded=True)["rows"]
            try:
                room.ask("ingest", name, folder, is_prey=True)
            except Unfinished:
                assert room.insist("sql", contents, exits=[0, 2]).get("rows") in [before, after]
                room.insist("ingest", name, folder)
            assert room.insist("sql", contents)["rows"] == after, (name, turn)
            room.counts["equal answers: after an ingest"] += 1


def laptop(room, draw):
    """Writes to the cluster's bucket by itself, to a dataset that the cluster writes to as well."""
    for turn in itertools.count(1):
        if room.stopping.wait(1):
            return
        rows = room.folder / f"visit{turn}.csv"
        rows.write_text(f"id,n\n{turn},1\n")
        room.insist("ingest", "visits", rows, data=draw.choice([room.bucket, None]), is_prey=True)
        counted = room.insist("sql", "select count(*) as n from visits", data=room.bucket)
        assert counted["rows"] == [{"n": turn}]
        room.counts["equal answers: of a laptop on the bucket"] += 1


def backups(room, _):
    """Whether or not a backup ended, the last one that did can be restored."""
    backup, restored = room.folder / "backup", room.folder / "restored"
    question = ["sql", "select count(*), sum(length(text)) from boe"]
    room.insist("backup", backup)
    while not room.stopping.wait(15):
        with contextlib.suppress(Unfinished):
            room.ask("backup", backup, is_prey=True)
        shutil.rmtree(restored, ignore_errors=True)
        room.ask("restore", backup, data=restored)
        assert (
            room.ask(*question, data=restored)["rows"] == room.ask(*question, embedded=True)["rows"]
        )
        room.counts["equal answers: from a backup"] += 1


def start_watch(room):
    (room.folder / "drop").mkdir()
    (room.folder / "rules.yml").write_text(rule("odd", {"User|endswith": "7"}) + burst(count=9))
    options = ["--rules", room.folder / "rules.yml", "--settle", "500ms"]
    room.keep("watch", "watch", room.folder / "drop", *options, "--data", room.folder / "watcher")


def logs(room, draw):
    for turn in itertools.count():
        records = range(turn * 100, turn * 100 + 100)
        events = [event(it, it / 2, User=f"user{draw.randrange(20)}") for it in records]
        (room.folder / "next.xml").write_text("".join(events))
        (room.folder / "next.xml").rename(room.folder / "drop" / f"{turn:06}.xml")
        if room.stopping.wait(2):
            break
    room.wait_for(lambda: room.insist("alerts", "--files")["total"] == turn + 1)
    detect = ["detect", room.folder / "drop", "--rules", room.folder / "rules.yml"]
    stored, expected = (
        [(row["time"], row["rule_id"], row["record_id"], row["group"]) for row in answer["rows"]]
        for answer in [room.insist("alerts"), room.ask(*detect, embedded=True)]
    )
    assert stored == expected and stored
    room.counts["equal alerts of the watch"] += len(stored)


def start_stream(room):
    (room.folder / "q.rq").write_text(query(*LOAD))
    room.insist("stream", "add", "q", room.folder / "q.rq")


def stream(room, draw):
    """A file's events share one instant, so one that is sent twice is not late, and counts once."""
    whole, part = room.folder / "whole.nq", room.folder / "part.nq"
    for turn in itertools.count():
        nodes = [f"r{turn}-{place}" for place in range(200)]
        triples = [
            [(it, "of", f"s{draw.randrange(7)}"), (it, "load", draw.randrange(999))] for it in nodes
        ]
        part.write_text(nquads([(turn, own) for own in triples], first=turn * len(nodes)))
        with whole.open("a") as file:
            file.write(part.read_text())
        room.insist("stream", "send", "s", part, is_prey=True)
        if room.stopping.wait(1):
            break
    room.insist("stream", "send", "s", part, "--close")
    expected = room.ask("stream", "run", room.folder / "q.rq", whole, embedded=True)["rows"]
    windows = len({row["window_end"] for row in expected})
    room.wait_for(lambda: room.insist("stream", "list")["rows"][0]["windows"] >= windows)
    tail = room.output("stream", "tail", "q", "--from-start", "--timeout", "10s", exits=[0, 3])
    results = [json.loads(line) for line in tail.splitlines()]
    assert flat(row for result in results for row in result.get("rows", [])) == flat(expected)
    room.counts["equal windows of the stream"] += windows
