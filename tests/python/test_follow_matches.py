"""Standing searches record each match once, and agree with `find`, `screen` and `search`."""

import json
import random
import shutil
from datetime import date, timedelta

from channels import arrive, listed, matched, matches, name
from logs import codes
from rig import ROOT, SAMPLES

COLUMNS = ["id", "date", "title", "section", "department", "context", "url"]


def follow(desk, *arguments, dataset="boe"):
    return desk.ask("follow", "add", *arguments, dataset)


def run(desk):
    return {row["search"]: row["new_matches"] for row in desk.ask("follow", "run")["rows"]}


def cells(rows, columns):
    return sorted(json.dumps([row[column] for column in columns]) for row in rows)


def test_real_documents_match_as_the_questions_do(desk, real_data):
    arrive(desk, {1: "nada"})
    cases = [
        [it["query"], *it["flags"]]
        for it in json.loads((real_data / "expected-find.json").read_text())
    ]
    cases = [case for case in cases if not {"--from", "--to"} & set(case)]
    cases += [["-de"], ["sección:2A OR título:orden*"], ["S.A. 1.000*"], ["Ana García López"]]
    cases += [["ley", "--filter", "section=1", "--filter", "section=2b"], ["Ley", "--exact"]]
    people = [
        row["person"] for row in desk.ask("report", "appointments", real_data / "documents")["rows"]
    ]
    names = desk.write("names.txt", "\n".join(filter(None, people[::3])))
    pattern = r"real decreto \d+/20\d\d, de \d+ de junio"
    for number, case in enumerate(cases):
        follow(desk, f"q{number}", *case)
    follow(desk, "names", "--names", names)
    follow(desk, "exact names", "--names", names, "--filter", "quality=exact")
    follow(desk, "pattern", pattern, "--regex")
    desk.run("ingest", "boe", real_data / "documents")
    run(desk)

    def asked(*question):
        return desk.ask(*question, "boe", "--all", "--after-commit", "1", exits=None)["rows"]

    for number, case in enumerate(cases):
        assert cells(matches(desk, f"q{number}"), COLUMNS) == cells(
            asked("find", *case), COLUMNS
        ), case
    own = ["name", "id", "match", "quality", "context"]
    assert len(matches(desk, "names")) > 100
    assert cells(matches(desk, "names"), own) == cells(asked("screen", names), own)
    exact = asked("screen", names, "--filter", "quality=exact")
    assert cells(matches(desk, "exact names"), own) == cells(exact, own)
    found = asked("search", "-i", "--ignore-accents", pattern)
    assert found and cells(matches(desk, "pattern"), ["id", "context"]) == cells(
        found, ["id", "context"]
    )


def test_a_search_starts_from_now_and_says_how_often_it_would_have_fired(desk_anywhere):
    desk = desk_anywhere
    for number, days in enumerate([2, 2, 9, 45]):
        arrive(desk, {number: "una beca"}, day=f"{date.today() - timedelta(days):%Y%m%d}")
    added = follow(desk, "becas", "beca")["rows"][0]
    assert (added["last_30_days"], added["days_with_matches"]) == (3, 2)
    assert run(desk) == {}
    arrive(desk, {7: "otra beca", 8: "nada"}, day="19990104")
    assert (run(desk), run(desk)) == ({"becas": 1}, {})
    (row,) = matches(desk, "BECAS")
    assert list(row) == [*COLUMNS, "page", "found_at", "match_id"]
    assert row["page"] is None
    assert (row["id"], row["context"]) == (name(7), "otra beca")
    assert [row["name"] for row in desk.ask("datasets")["rows"]] == ["boe"]


def test_a_correction_is_news_only_if_its_match_is_new(desk_anywhere):
    desk = desk_anywhere
    arrive(desk, {9: "nada"})
    follow(desk, "ports", "ceuta OR melilla")
    follow(desk, "people", "--names", desk.write("names.txt", "Ana Vega Soto\nLuis Mora Gil"))
    follow(desk, "sums", r"\d+ euros", "--regex")
    arrive(desk, {1: "Ana Vega Soto, de Ceuta, 5 euros", 2: "Cueta"})
    assert run(desk) == {"ports": 1, "people": 1, "sums": 1}
    arrive(desk, {1: "Doña VEGA SOTO, ANA, natural de CEUTA: 5 Euros", 2: "Ceuta"})
    assert run(desk) == {"ports": 1}
    arrive(desk, {1: "Ana Vega Soto y Luis Mora Gil, de Ceuta y Melilla, 50 euros"})
    assert run(desk) == {"ports": 1, "people": 1, "sums": 1}
    arrive(desk, {1: "Ana Vega Soto, de Ceuta, 5 euros"})
    assert run(desk) == {}
    assert len({row["match_id"] for row in matches(desk, "ports")}) == 3


def test_any_order_of_writes_and_runs_records_each_document_once(desk):
    pick, stored = random.Random(1), {0: "nada"}
    arrive(desk, stored)
    expected, unseen, paused = {}, {}, set()
    for step in range(70):
        action = pick.choice(["new", "new", "new", "run", "run", "compact", "add", "pause"])
        if action == "new":
            texts = {
                pick.randrange(40): f"{pick.choice(['faro', 'cabo'])} {step}" for _ in range(3)
            }
            arrive(desk, texts, day=pick.choice(["19800102", "20300314"]))
            stored |= texts
            for numbers in unseen.values():
                numbers |= set(texts)
        elif action == "add":
            follow(desk, f"s{step}", "faro")
            expected[f"s{step}"], unseen[f"s{step}"] = set(), set()
        elif action == "pause" and expected:
            search = pick.choice(list(expected))
            desk.run("follow", "resume" if search in paused else "pause", search)
            paused ^= {search}
        elif action == "compact":
            desk.run("compact", "boe")
        else:
            run(desk)
            for search in set(expected) - paused:
                expected[search] |= {it for it in unseen[search] if "faro" in stored[it]}
                unseen[search] = set()
    assert sum(map(len, expected.values())) > 30
    assert {it: matched(desk, it) for it in expected} == {k: sorted(v) for k, v in expected.items()}
    desk.run("verify", "_follow")


def test_a_dataset_that_is_made_again_is_searched_from_its_start(desk):
    for number in range(3):
        arrive(desk, {number: "nada"})
    follow(desk, "faros", "faro")
    arrive(desk, {3: "faro"})
    run(desk)
    desk.run("drop", "boe", "--yes")
    assert "cannot be checked" in desk.ask("follow", "run", exits=3)["error"]["message"]
    assert codes(desk.ask("follow", "matches", "faros")) == ["matches_may_be_missing"]
    for number in range(2, 8):
        arrive(desk, {number: "faro"})
    run(desk)
    assert (matched(desk, "faros"), listed(desk)["faros"]["status"]) == ([2, 3, 4, 5, 6, 7], "ok")


def test_documents_of_a_release_are_not_new_when_they_are_derived_again(desk):
    shutil.copytree(ROOT / "tests/stored/folder/format-1", desk.folder / "data/datasets/boe")
    follow(desk, "all", "")
    desk.run("compact", "boe")
    desk.run("ingest", "boe", SAMPLES)
    before = run(desk).get("all", 0)
    arrive(desk, {1: "nuevo"})
    assert run(desk) == {"all": 1}
    changed = desk.ask("find", "", "boe", "--after-commit", "0")["total"]
    assert before + 1 == changed < 9


def test_removing_a_search_deletes_its_matches_and_no_others(desk):
    arrive(desk, {9: "nada"})
    follow(desk, "kept", "faro")
    follow(desk, "secret", "mejillón")
    arrive(desk, {1: "faro", 2: "mejillón"})
    run(desk)
    desk.run("follow", "remove", "secret")
    folder = desk.folder / "data/datasets/_follow"
    assert folder.stat().st_mode & 0o077 == 0
    assert not any(b"mejill" in path.read_bytes() for path in folder.rglob("*.parquet"))
    assert (list(listed(desk)), matched(desk, "kept")) == (["kept"], [1])


def test_bad_searches_are_refused_and_only_follow_can_read_them(desk):
    arrive(desk, {1: "faro"})
    desk.run("ingest", "wells", ROOT / "examples/tables/wells.csv")
    assert desk.ask("follow", "list")["rows"] == desk.ask("follow", "run")["rows"] == []
    assert "no standing searches" in desk.refusal("follow", "matches", "faros")
    follow(desk, "faros", "faro")
    for arguments, cause in [
        (["Faros", "cabo", "boe"], "already"),
        (["a", "faro"], "needs a name, a query"),
        (["a", "faro", "beo"], "no dataset `beo`"),
        (["a", "faro", "wells"], "holds rows"),
        (["a", "(", "boe", "--regex"], "unclosed"),
        (["a", "faro", "boe", "--filter", "colour=red"], "column `colour`"),
        (["a\nBcc: x@example.org", "faro", "boe"], "cannot be the name"),
        (["a", "faro", "boe", "--mail", "a@example.org\nBcc: b@example.org"], "not a mail address"),
        (["a", "faro", "boe", "--webhook", "file:///etc/passwd"], "not a URL of HTTP"),
        (["a", "x " * 20_000, "boe"], "32 KiB"),
    ]:
        assert cause in desk.refusal("follow", "add", *arguments)
    assert codes(follow(desk, "typo", "faro", "--filter", "section=9")) == ["filter_value_absent"]
    assert list(listed(desk)) == ["faros", "typo"]
    for command in [
        ["search", "", "_follow"],
        ["describe", "_follow"],
        ["ingest", "_follow", SAMPLES],
    ]:
        assert "kept for standing searches" in desk.refusal(*command)
    assert "_follow" in desk.refusal("sql", "select * from _follow")
