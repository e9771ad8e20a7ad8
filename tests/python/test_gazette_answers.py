"""Answers about documents are right with no option, and say what they could not look at."""

import json
import lzma
import re
import shutil
import time
import unicodedata
from collections import Counter
from datetime import UTC, datetime

import pytest
from crawling import document
from logs import codes
from rig import ROOT

CLOSING = "Dado en Madrid, el 2 de mayo de 2031.\nFELIPE R.\nEl Ministro de Minas,\n"
PARDON = "Real Decreto 1/2031, de 2 de mayo, por el que se indulta a"


def store(user, files):
    folder = user.folder / "in"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    user.run("ingest", "boe", folder)


def dated(*days):
    return {f"{n}.xml": document(f"BOE-A-1-{n}", day) for n, day in enumerate(days)}


def ask(user, *arguments):
    process = user.start(*arguments)
    out, err = process.communicate()
    assert process.returncode in (0, 1), out + err
    return json.loads(out)


def rows(answer, *columns):
    return [tuple(row[column] for column in columns or row) for row in answer["rows"]]


def said(answer, code):
    [message] = [it["message"] for it in answer["warnings"] if it["code"] == code]
    return message


TYPESET = "O\ufb01cial de pu\u00adbli\u200bcacio\u0301n\u00a0 COVID\u201119"


@pytest.mark.parametrize("how", [["boe"], ["boe", "--no-index"], ["in"]], ids=" ".join)
def test_typeset_and_typed_text_find_each_other(user, how, monkeypatch):
    typed = "Oficial de publicación COVID-19"
    files = {"a.txt": typed, "b.txt": TYPESET, "c.xml": document("BOE-A-1-1", "20300101", TYPESET)}
    store(user, files)
    monkeypatch.chdir(user.folder)
    for pattern in (
        [typed],
        [TYPESET],
        ["-F", "-w", TYPESET],
        ["-i", TYPESET.upper().replace("FI", "\ufb01")],
        [r"O\x{fb01}cial de\tpu\x{ad}?blicacio" + "\u0301?n COVID[\u2011/]19"],
    ):
        assert rows(ask(user, "search", *pattern, *how), "match") == [(typed,)] * 3, pattern
    assert ask(user, "search", "Oficial", *how, "--not", "\u201119")["total"] == 0
    in_source = ask(user, "search", "\ufb01", *how, "--in", "xml")
    assert rows(in_source, "id") == [("BOE-A-1-1",), ("b.txt",)]
    assert "--in xml" in user.run("search", "\u00ad", *how, exits=2)["error"]["message"]


def test_reports_read_plain_files_as_people_save_them(user_anywhere):
    files = {
        "1.txt": f"{PARDON} Luis Mora Gil y Ana Vega Soto.\n{CLOSING}GIL PAZ",
        "2.md": f"---\nrango: real decreto\n---\n# {PARDON} doña Eva Sol\n\n![mapa](a.png)\n\n"
        "**FELIPE R.**\n\n*El Ministro de Minas,*  \n**GIL PAZ**",
        "3.txt": f"III. Otras disposiciones\r\nMINISTERIO DE MINAS\r\n{PARDON}\r\ndon Iván Rus.\r\n"
        f"{CLOSING}Gil Paz",
        "4.txt": f"Notas de lectura.\n{PARDON} don Otro Más.\n{CLOSING}GIL PAZ",
        "5.txt": f"Ley 1/2031, de minas.\n{CLOSING}GIL PAZ",
        "6.md": "Real Decreto 2/2031, de minas.\n> FELIPE R.\n> El Ministro de Minas,\n> GIL PAZ",
    }
    user = user_anywhere
    store(user, files)
    assert rows(ask(user, "report", "signatures", "boe"), "id", "office", "minister") == [
        (name, "Ministro de Minas", "GIL PAZ") for name in ("1.txt", "2.md", "3.txt")
    ]
    assert rows(ask(user, "report", "pardons", "boe", "--by", "person")) == [
        (name, 1) for name in ("Ana Vega Soto", "Eva Sol", "Iván Rus", "Luis Mora Gil")
    ]
    assert rows(ask(user, "report", "faults", "boe"), "id", "images") == [("2.md", 1)]


def bare(name):
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name.lower()))


def test_every_real_decree_is_signed_by_the_name_that_ends_its_closing(user, real_data):
    laws = lzma.decompress((real_data / "prose.txt.xz").read_bytes()).decode().split("\n\n")
    decrees = {f"{n}.txt": law for n, law in enumerate(laws) if law.startswith("Real Decreto")}
    store(user, decrees)
    signed = ask(user, "report", "signatures", "boe", "--all")["rows"]
    assert sorted(row["id"] for row in signed) == sorted(decrees)
    for row in signed:
        closing = f"{row['office']} {row['minister']}"
        lines = re.search(r"^(?:JUAN CARLOS|FELIPE).*((?:\n.*){1,5})", decrees[row["id"]], re.M)[1]
        ends = [bare("".join(lines.split("\n")[:count])) for count in range(2, 7)]
        assert any(end.endswith(bare(closing)) for end in ends), closing
        assert not re.search(r"[A-Z]{3}", row["office"]) and " " in row["minister"], closing
    people = Counter(bare(row["minister"]) for row in signed)
    counted = ask(user, "report", "signatures", "boe", "--by", "minister", "--all")
    assert {bare(name): count for name, count in rows(counted)} == people
    assert counted["total"] == len(people)


def test_a_minister_counts_once_under_the_commonest_spelling(user_anywhere):
    names = ["IVÁN RUS-PEÑA DE LA PAZ"] * 2 + [
        "Ivan Rus Peña Dela Paz",
        "IVAN RUS – PENA DE LA PAZ",
    ]
    names += ["M.ª SOL REY", "MARÍA SOL REY", "IVÁN RUS"]
    for n, name in enumerate(names):
        store(user_anywhere, {f"{n}.txt": f"Real Decreto {n}/2031, de minas.\n{CLOSING}{name}"})
    assert rows(ask(user_anywhere, "report", "signatures", "boe", "--by", "minister")) == [
        ("IVÁN RUS-PEÑA DE LA PAZ", 4),
        ("MARÍA SOL REY", 2),
        ("IVÁN RUS", 1),
    ]


def test_counts_by_time_have_the_empty_months_and_years_between(user_anywhere):
    store(user_anywhere, dated("20181130", "20190201", "20210301", ""))
    by_year = ask(user_anywhere, "search", "texto", "boe", "--by", "year")
    assert rows(by_year) == [(2018, 1), (2019, 1), (2020, 0), (2021, 1), (None, 1)]
    by_month = ask(user_anywhere, "search", "texto", "boe", "--by", "month", "--to", "2019")
    assert rows(by_month) == [("2018-11", 1), ("2018-12", 0), ("2019-01", 0), ("2019-02", 1)]


@pytest.mark.parametrize("source", ["boe", "in"])
def test_an_answer_says_what_it_could_not_look_at(user, source, monkeypatch):
    files = dated("20150102", "20150331", "20150601", "20150629", "")
    files |= {"a.txt": "texto", "b.xml": document("BOE-A-2-1", "20150602", "<img/>")}
    store(user, files)
    monkeypatch.chdir(user.folder)

    def search(*options):
        return ask(user, "search", "texto", source, *options)

    assert codes(search()) == ["documents_without_text"]
    assert said(search(), "documents_without_text").startswith("1 document(s)")
    assert codes(search("--in", "title")) == []
    assert codes(ask(user, "report", "signatures", source)) == ["documents_without_text"]
    assert codes(ask(user, "report", "pardons", source)) == []

    january = search("--from", "2015-01", "--to", "2015-01")
    assert said(january, "documents_undated").startswith("2 document(s)")
    assert "documents_without_text" not in codes(january)
    assert "period_not_covered" not in codes(search("--from", "2015-06", "--to", "2015-06"))
    for period, lacking in (
        (["--from", "2014-12", "--to", "2015-01-02"], "2014-12-01..2015-01-01"),
        (["--from", "2015-03-31"], "2015-04-01..2015-05-31"),
        (["--from", "2015-06", "--to", "2015-07"], "2015-06-30..2015-07-31"),
        (["--from", "2015-06-10", "--to", "2015-06-20"], "that period"),
        (["--from", "2999"], "that period"),
        (["--to", "2001"], "that period"),
    ):
        assert lacking in said(search(*period), "period_not_covered"), period


def test_undated_documents_are_counted_in_segments_that_a_period_rules_out(user_anywhere):
    store(user_anywhere, dated("20150102"))
    store(user_anywhere, {"a.txt": "texto"})
    answer = ask(user_anywhere, "search", "texto", "boe", "--from", "2015-01-02")
    assert (answer["total"], codes(answer)) == (1, ["documents_undated"])


def test_plain_files_that_share_a_name_are_not_taken_for_one(user):
    for folder in ("a", "b"):
        (user.folder / folder).mkdir()
        (user.folder / folder / "acta.txt").write_text(folder)
    [refusal] = user.run("ingest", "boe", user.folder / "a", user.folder / "b", exits=2)["refused"]
    assert "acta.txt" in refusal["source"] and "holds both" in refusal["message"]


def now():
    return datetime.now(UTC).isoformat()


def since(user, instant):
    return [
        name for (name,) in rows(ask(user, "search", "", "boe", "--added-since", instant), "id")
    ]


@pytest.mark.parametrize("fault", ["sleep(150)", "return(crash)"])
def test_whatever_a_look_did_not_see_is_added_since_that_look(user, fault):
    """The ingest is held up or killed at each of its writes, the swap among them."""
    store(user, {"old.txt": "viejo"})
    for writes_before in range(1 if "sleep" in fault else 20):
        path = user.folder / f"{writes_before}.txt"
        path.write_text("nuevo")
        unseen_at = now()
        user.variables["FAILPOINTS"] = f"durable-write={writes_before}*off->{fault}"
        ingest = user.start("ingest", "boe", path)
        del user.variables["FAILPOINTS"]
        while ingest.poll() is None:
            looked_at = now()
            if path.name not in user.ids():
                unseen_at = looked_at
        ingest.communicate()
        if path.name in user.ids():
            assert path.name in since(user, unseen_at)
            assert "old.txt" not in since(user, unseen_at)
        if ingest.returncode == 0:
            assert since(user, now()) == []


def test_the_instant_of_a_commit_lasts_through_a_compaction(user_anywhere):
    user = user_anywhere
    store(user, {"a.txt": "uno"})
    between = now()
    store(user, {"b.txt": "dos"})
    query = "select id, added_at from boe order by id"
    added = rows(user.run("sql", query))
    assert rows(ask(user, "search", "", "boe", "--with", "added_at"), "id", "added_at") == added
    time.sleep(0.01)
    user.run("compact", "boe")
    assert (rows(user.run("sql", query)), since(user, between)) == (added, ["b.txt"])
    assert (since(user, added[1][1]), since(user, now())) == (["b.txt"], [])


def test_what_the_first_release_stored_gives_todays_answers(user):
    shutil.copytree(ROOT / "tests/stored/typeset/format-1", user.folder / "data/datasets/boe")
    for outdated in (["reader_outdated"], []):
        found = ask(user, "search", "-w", "Berta Olmo cobra 1.500 euros oficiales", "boe")
        assert found["total"] == 1
        assert codes(found) == [
            "before_archive",
            "documents_without_text",
            "no_gazette_on_weekday",
            *outdated,
        ]
        assert rows(ask(user, "report", "signatures", "boe"), "minister") == [("GIL PAZ",)]
        assert user.statuses() == ["before_archive", "complete", "no_gazette"]
        user.run("compact", "boe")
