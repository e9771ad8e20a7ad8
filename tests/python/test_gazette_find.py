"""`find` against model-labelled answers and a plain reference, and its orders, pages and hints."""

import itertools
import json
import random
from collections import Counter

import pytest
import words
from crawling import document
from logs import Desk
from rig import SAMPLES


@pytest.fixture(scope="module")
def real(real_data, tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("real"))
    desk.run("ingest", "boe", real_data / "documents", "--cores", "4")
    return desk


@pytest.fixture(scope="module")
def reference(real_data):
    paths = sorted((real_data / "documents").iterdir())
    return {path.stem: words.Document(words.lines_of(path)) for path in paths}


def find(desk, query, *options, source="boe"):
    answer = desk.ask("find", query, source, *options, exits=None)
    assert "error" not in answer, answer
    return answer


def ids(answer):
    return [row["id"] for row in answer["rows"]]


def hints(answer):
    return {warning["code"]: warning["message"] for warning in answer["warnings"]}


def test_real_documents_give_the_expected_ids(real, real_data):
    for case in json.loads((real_data / "expected-find.json").read_text()):
        found = ids(find(real, case["query"], "--all", *case["flags"]))
        assert sorted(found) == sorted(case["ids"]), case["query"]


def test_generated_queries_agree_with_the_reference(real, reference):
    pick = random.Random(1)
    lines = [line for it in reference.values() for line in it.lines[:40] if len(line) > 8]

    def term():
        line = pick.choice(lines)
        start = pick.randrange(len(line) - 3)
        phrase = line[start : start + pick.choice([1, 1, 2, 3])]
        # The reference knows no abbreviations or numbers, and a raised letter is not marked in it.
        if not all(word.isalpha() and len(word) > 1 for word in phrase) or len(phrase[0]) < 5:
            return term()
        if pick.random() < 0.2 and len(phrase[-1]) > 5:
            phrase[-1] = phrase[-1][:-2] + "*"
        text = " ".join(phrase)
        having = {name for name, it in reference.items() if any(it.counts(text))}
        return f'"{pick.choice([text, text.upper()])}"', having

    for _ in range(12):
        (a, with_a), (b, with_b), (c, with_c) = term(), term(), term()
        for query, expected in [
            (a, with_a),
            (f"{a} {b} OR {c}", with_a & (with_b | with_c)),
            (f"({a} OR {b}) -{c}", (with_a | with_b) - with_c),
        ]:
            assert set(ids(find(real, query, "--by", "id", "--all"))) == expected, query


def test_relevance_is_bm25_whatever_the_groups_or_the_filters(real, reference):
    query, phrases = 'puerto OR "energía eléctrica"', ["puerto", "energía eléctrica"]
    expected = words.scores(reference, phrases)
    order = ids(find(real, query, "--sort", "relevance", "--all"))
    assert set(order) == set(expected)
    # The reference keeps footnote marks, so its lengths differ by a few bytes.
    assert all(expected[a] > expected[b] - 0.005 for a, b in itertools.pairwise(order))
    grouped = find(
        real, query, "--sort", "relevance", "--all", "--cores", "4", "--groups", "4", "--no-cache"
    )
    assert ids(grouped) == order
    narrow = ids(find(real, query, "--sort", "relevance", "--all", "--filter", "section=1"))
    assert narrow == [name for name in order if name in narrow] != []


def test_facets_and_filters_agree_with_the_rows(real):
    answer = find(real, "subvenci*", "--all", "--with", "rank,subsection")
    counted = find(real, "subvenci*", "--facets", "--limit", "1")
    for row in answer["rows"]:
        row["year"] = int(row["date"][:4])
    for column in ["year", "section", "department", "rank"]:
        counts = {row[column]: row["count"] for row in counted[f"by_{column}"] if row["count"]}
        assert counts == Counter(row[column] for row in answer["rows"])
    filters = ["rank=RESOLUCION", "rank=real  decreto", "year=2021"]
    kept = find(real, "subvenci*", "--all", *(f"--filter={it}" for it in filters))
    ranks = ["Resolución", "Real Decreto"]
    assert ids(kept) == [
        it["id"] for it in answer["rows"] if it["rank"] in ranks and it["year"] == 2021
    ]
    assert find(real, "", "--filter", "section=2a")["total"] == 54
    partial = find(
        real, "", "--filter", "department=hacienda", "--filter", "department=Universidades"
    )
    assert "`Ministerio de Hacienda`" in hints(partial)["filter_value_absent"]


def test_hints_say_what_might_help(real):
    apart = find(real, "Ana García López")
    assert (apart["total"], apart["together"]) == (11, 0)
    assert hints(apart)["hint_words_apart"].endswith('"Ana García López"')
    misspelt = hints(find(real, "puerto malga"))
    assert "some have `Málaga`" in misspelt["hint_near_spelling"]
    assert misspelt["hint_leave_out"].endswith("`malga`")
    assert misspelt["hint_images"].startswith("132 ")
    assert "`naturaleza`" in hints(find(real, '"carta de naturalesa"'))["hint_near_spelling"]
    assert "`León`" in hints(find(real, "=leon"))["hint_near_spelling"]
    assert list(hints(find(real, "puerto", "--from", "1990", "--to", "1991"))) == [
        "period_not_covered"
    ]
    real.run("find", "puerto malga", "boe", exits=1)


def store(desk, name, numbers):
    """Documents with few dates and few texts, so that many tie."""
    for number in numbers:
        day = f"2031{1 + number % 5:02}0{1 + number % 3}" if number % 11 else ""
        text = "faro " * (1 + number % 4) + "boya " * (number % 3)
        desk.write(f"{name}/{number}.xml", document(f"BOE-A-2031-{number}", day, text))
    desk.run("ingest", "paged", desk.folder / name)


def test_pages_neither_repeat_nor_drop_a_row_across_commits(lasting_desk):
    desk = lasting_desk
    store(desk, "first", range(0, 60, 2))
    store(desk, "second", range(1, 60, 2))
    for turn, order in enumerate(["newest", "oldest", "relevance"], 1):
        question = ["faro OR boya", "--sort", order]
        whole = find(desk, *question, "--all", source="paged")
        keys = [(row["date"], row["id"]) for row in whole["rows"] if row["date"]]
        if order != "relevance":
            assert keys == sorted(keys, reverse=order == "newest")
            assert all(row["date"] for row in whole["rows"][: len(keys)])
        page = find(desk, *question, "--limit", "13", source="paged")
        seen = ids(page)
        store(desk, order, range(100 * turn, 100 * turn + 9))
        while page["cursor"]:
            page = find(desk, *question, "--limit", "13", "--after", page["cursor"], source="paged")
            seen += ids(page)
        assert len(seen) == len(set(seen))
        assert [name for name in seen if name in ids(whole)] == ids(whole)
    first = find(desk, "faro", "--limit", "1", source="paged")
    assert "another order" in desk.refusal(
        "find", "faro", "paged", "--sort", "oldest", "--after", first["cursor"]
    )
    assert "not a cursor" in desk.refusal("find", "faro", "paged", "--after", "x")


def test_every_door_gives_the_same_answers(lasting_desk, tmp_path):
    desk, alone = lasting_desk, Desk(tmp_path)
    desk.run("ingest", "boe", SAMPLES)
    names = ["Ana Vega Soto", "Brochas Roca & Luna SL", "Nadie Nunca"]
    listed = desk.write("names.txt", "\n".join(names))
    for words_, body, sql in [
        (
            ["find", "faros OR indulta"],
            {"query": "faros OR indulta"},
            "find('boe', 'faros OR indulta')",
        ),
        (
            ["find", "ana vega", "--sort", "relevance"],
            {"query": "ana vega", "sort": "relevance"},
            None,
        ),
        (["find", "faros vega indultaa"], {"query": "faros vega indultaa"}, None),
        (["screen", listed], {"names": names}, f"screen('boe', {names})"),
        (["report", "awards"], {"report": "awards"}, "awards('boe')"),
        (["report", "awards", "--by", "winner"], {"report": "awards", "by": "winner"}, None),
        (["report", "appointments"], {"report": "appointments"}, "appointments('boe')"),
        (["report", "references"], {"report": "references"}, "references('boe')"),
    ]:
        expected = alone.ask(*words_, SAMPLES, exits=None)
        answers = [desk.ask(*words_, "boe", exits=None)]
        if desk.cluster:
            answers.append(
                desk.cluster.request(f"crisol.ask.{words_[0]}", body | {"dataset": "boe"})
            )
        for answer, key in itertools.product(answers, ["total", "columns", "rows", "warnings"]):
            assert answer[key] == expected[key], words_
        if sql:
            rows = desk.ask("sql", f"select * from {sql}")["rows"]
            assert sorted(rows, key=str) == sorted(expected["rows"], key=str) != []
    shown = desk.ask("show", "boe-a-2031-9", "boe")
    assert desk.sql("select text from show('boe', 'boe-a-2031-9')") == [[shown["rows"][0]["text"]]]
    assert desk.run("show", "BOE-A-2031-9", "boe") == alone.run("show", "BOE-A-2031-9", SAMPLES)
    if desk.cluster:
        asked = desk.cluster.request("crisol.ask.show", {"dataset": "boe", "id": "BOE-A-2031-9"})
        assert asked["rows"] == shown["rows"]


def test_nothing_typed_is_an_error_below_the_limit(desk):
    desk.run("ingest", "boe", SAMPLES)
    pick = random.Random(2)
    signs = [*'"()«»-=*:\\[.ª\n\x1b', " ", " OR ", " NOT ", "title:", "faros", "1", "\u0301"]
    queries = ["".join(pick.choices(signs, k=12)).strip("-") for _ in range(30)]
    for query in [*queries, "-faros", "(" * 30_000, " OR ".join(f"w{n}" for n in range(3500))]:
        assert find(desk, query)["searched"] == 8
    assert "32 KiB" in desk.refusal("find", "a " * 17_000, "boe")
