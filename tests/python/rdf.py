"""Invented streams of RDF, and what plain Oxigraph gives on each of their windows."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from pyoxigraph import Literal, RdfFormat, Store

START = datetime(2030, 3, 14, 9, tzinfo=UTC)
PREFIX = "PREFIX : <http://t/>\n"
XSD = "http://www.w3.org/2001/XMLSchema#"
STAMP = "<http://www.w3.org/ns/prov#generatedAtTime>"


def at(second):
    return (START + timedelta(seconds=second)).isoformat().replace("+00:00", "Z")


def second_of(instant):
    return (datetime.fromisoformat(instant) - START).total_seconds()


def term(word):
    if isinstance(word, int):
        return f'"{word}"^^<{XSD}integer>'
    return word if word[0] in '<"_' else f"<http://t/{word}>"


def stamp(name, second):
    return f'{term(name)} {STAMP} "{at(second)}"^^<{XSD}dateTime> .\n'


def quads(name, triples):
    return "".join(" ".join(map(term, [*triple, name])) + " .\n" for triple in triples)


def nquads(events, first=0):
    named = [(f"e{number}", *event) for number, event in enumerate(events, first)]
    return "".join(stamp(name, second) + quads(name, triples) for name, second, triples in named)


def readings(seconds, each=4):
    """Each event is its second and its triples."""
    draw = random.Random(seconds)

    def reading(number):
        node, service = f"r{number}", f"s{draw.randrange(7)}"
        triples = [(node, "of", service), (node, "load", draw.randrange(100)), (node, "by", "x")]
        return number / each, triples

    return [reading(number) for number in range(seconds * each)]


def query(select, pattern, rest="", window="RANGE PT6S STEP PT2S", operator="RSTREAM"):
    return (
        f"{PREFIX}REGISTER {operator} :out AS {select} FROM NAMED WINDOW :w ON :s [{window}]\n"
        f"WHERE {{ WINDOW :w {{ {pattern} }} }} {rest}"
    )


LOAD = (
    "SELECT ?service (COUNT(*) AS ?n) (MAX(?load) AS ?peak)",
    "?r :of ?service ; :load ?load",
    "GROUP BY ?service",
)


def plain(value):
    is_integer = isinstance(value, Literal) and value.datatype.value == f"{XSD}integer"
    return int(value.value) if is_integer else value and value.value


def oxigraph(select, pattern, rest, events, length=6, step=2, operator="RSTREAM"):
    """Rows as (start, end, values…), counted."""
    rows, before = Counter(), Counter()
    for start in range(step - length, int(events[-1][0]) + 1, step):
        store = Store()
        inside = [it for second, own in events if start <= second < start + length for it in own]
        store.load("".join(" ".join(map(term, it)) + " .\n" for it in inside), RdfFormat.N_TRIPLES)
        solutions = store.query(f"{PREFIX}{select} {{ {pattern} }} {rest}")
        now = Counter(tuple(map(plain, solution)) for solution in solutions)
        emitted = {"RSTREAM": now, "ISTREAM": now - before, "DSTREAM": before - now}[operator]
        rows.update((start, start + length, *row) for row in emitted.elements())
        before = now
    return rows


def flat(rows):
    values = [list(row.values()) for row in rows]
    return [(second_of(start), second_of(end), *rest) for start, end, *rest in values]
