"""`show`, the lists of `screen`, and the reports that read a document's structure."""

import json
import os
import pty
import re
import subprocess
import termios
import xml.etree.ElementTree as ElementTree
from collections import Counter
from decimal import Decimal

import openpyxl
import pytest
from crawling import document
from logs import Desk
from rig import SAMPLES

LAW = "BOE-A-2006-20764"


@pytest.fixture(scope="module")
def real(real_data, tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("real"))
    desk.run("ingest", "boe", real_data / "documents", "--cores", "4")
    return desk


def report(desk, *options):
    return json.loads(desk.run("report", *options, "boe", "--format", "json"), parse_float=str)


def on_terminal(desk, *arguments, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 100))
    command, variables = [os.environ["CRISOL"], *arguments], desk.variables | variables
    with subprocess.Popen(command, env=variables | {"TERM": "xterm"}, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(ours, 1 << 16)
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("name", ["appointments", "awards", "references"])
def test_reports_have_the_expected_rows(real, real_data, name):
    expected = json.loads((real_data / "expected-reports.json").read_text())
    columns, left_out = list(expected[name][0]), expected["ambiguous"][name]
    named = {row["id"] for row in expected[name]}

    def counted(rows):
        return Counter(tuple(it[key] for key in columns) for it in rows if it["id"] not in left_out)

    rows = report(real, name)["rows"]
    # The labels cover only the appointments in titles, and the links that the publisher lists.
    rows = [row for row in rows if name != "appointments" or row["id"] in named]
    assert counted(row for row in rows if row.get("relation", True)) == counted(expected[name])


def test_every_row_of_a_real_table_of_appointments_is_read(real, real_data):
    rows = report(real, "appointments")["rows"]
    staff = real.ask("find", "", "boe", "--filter", "section=2A")["rows"]
    for name, title in [(row["id"], row["title"]) for row in staff]:
        people = [row["person"] for row in rows if row["id"] == name]
        if re.search("Corrección|se corrigen|jubilación", title):
            assert people == [], name
            continue
        # One act says only that its list hangs on a notice board.
        assert people and (all(people) or name == "BOE-A-2025-20216"), name
        for row in ElementTree.parse(real_data / "documents" / f"{name}.xml").iter("tr"):
            cells = [" ".join("".join(cell.itertext()).split()) for cell in row.findall("td")]
            if sum(map(bool, cells)) > 2 and "Desierto." not in cells:
                assert any(person in cell for person in people for cell in cells), (name, cells)
    assert not any("desierto" in str(row["person"]).lower() for row in rows)
    [moved] = [row for row in rows if row["id"] == "BOE-A-2025-20215"]
    assert "COMERCIO INTERIOR" in moved["post"] and "UNIDAD DE APOYO" not in moved["post"]


def test_totals_by_winner_join_spellings_and_lose_nothing(real):
    rows = report(real, "awards")["rows"]
    totals = report(real, "awards", "--by", "winner")["rows"]
    amounts = [Decimal(row["amount"]) for row in totals]
    assert amounts == sorted(amounts, reverse=True)
    assert sum(amounts) == sum(Decimal(row["amount"]) for row in rows)
    assert sum(row["doubtful"] for row in totals) == sum(bool(row["doubt"]) for row in rows)
    assert all(row["doubt"] for row in rows if Decimal(row["amount"]) < 100)
    numbers = Counter(row["winner_nif"] for row in rows if (row["winner_nif"] or "").isalnum())
    for number, lots in numbers.items():
        [total] = [row for row in totals if row["winner_nif"] == number]
        assert total["count"] >= lots
    assert any(len({it["winner"] for it in rows if it["winner_nif"] == nif}) > 1 for nif in numbers)
    assert real.sql("select sum(amount)::text from awards('boe')") == [[str(sum(amounts))]]
    assert sum(row["awarded_on"] is None for row in rows) == 10


def test_one_command_says_what_changed_a_law(real):
    by_name = report(real, "references", "--changes", "ley 35/2006")["rows"]
    assert by_name == report(real, "references", "--changes", LAW.lower())["rows"]
    changes = ["amends", "repeals", "corrects", "annuls", "suspends", "extends"]
    links = [it for it in report(real, "references")["rows"] if it["kind"] in changes]
    expected = {it["target"] for it in links if (it["id"], it["direction"]) == (LAW, "later")}
    expected |= {it["id"] for it in links if (it["target"], it["direction"]) == (LAW, "earlier")}
    assert sorted(row["changed_by"] for row in by_name) == sorted(expected)
    [told] = report(real, "references", "--changes", "Ley 14/2017")["rows"]
    assert (told["changed_by"], told["relation"], told["kind"]) == (
        "BOE-A-2021-1195",
        None,
        "amends",
    )
    for act, code in [("Ley 3/2020", "act_ambiguous"), ("Ley 999/1900", "act_unknown")]:
        assert [it["code"] for it in report(real, "references", "--changes", act)["warnings"]] == [
            code
        ]


def test_show_takes_any_address_and_loses_no_word(real):
    for typed in [
        LAW.lower(),
        f"https://www.boe.es/buscar/act.php?id={LAW}&p=20240101#a7",
        f"https://www.boe.es/boe/dias/2006/11/29/pdfs/{LAW}.pdf",
        "https://www.boe.es/eli/es/l/2006/11/28/35/con",
    ]:
        assert [row["id"] for row in real.ask("show", typed, "boe")["rows"]] == [LAW]
    assert "no document `BOE-A-1-1`" in real.refusal("show", "BOE-A-1-1", "boe")
    for name in [LAW, "BOE-A-2020-14963", "BOE-A-2021-2633", "BOE-B-2021-6100"]:
        [row] = real.ask("show", name, "boe")["rows"]
        page = real.run("show", name, "boe")
        assert row["pdf"].startswith("https://www.boe.es/boe/") and row["pdf"] in page
        assert not Counter(row["text"].split()) - Counter(page.split()), name


def test_show_lists_a_change_that_only_the_later_act_knows_of(desk):
    def act(number, day, title):
        text = document(f"BOE-A-2031-{number}", day).replace(b"Acto", title.encode())
        desk.write(f"in/{number}.xml", text)

    act(1, "20310101", "Ley 1/2031, de 1 de enero, de faros.")
    act(
        2,
        "20310505",
        "Ley 2/2031, de 5 de mayo, por la que se deroga la Ley 1/2031, de 1 de enero.",
    )
    act(
        3,
        "20310606",
        "Ley 3/2031, de 6 de junio, por la que se modifica la Ley 1/2031, de 9 de marzo.",
    )
    [link] = desk.ask("show", "BOE-A-2031-1", "in")["related"]
    assert (link["kind"], link["target"], link["direction"]) == ("repeals", "BOE-A-2031-2", "later")


def test_a_terminal_gets_the_pager_and_every_match_highlighted(desk):
    page = on_terminal(desk, "show", "BOE-A-2031-9", SAMPLES, PAGER="sed 's/^/paged /'")
    assert all(line.startswith("paged ") for line in page.splitlines())
    assert "BOE-A-2031-9" in on_terminal(desk, "show", "BOE-A-2031-9", SAMPLES, PAGER="no-pager")
    desk.write("in/a.txt", "Acto\n" + "palabra " * 30 + "Faro y \x1b[2J BOYA " + "palabra " * 30)
    hits = on_terminal(desk, "find", "faro boya", desk.folder / "in")
    assert re.findall(r"\x1b\[1m(\w+)\x1b\[0m", hits) == ["Faro", "BOYA", "hint"]
    assert "\x1b[2J" not in hits and set(re.findall(r"\w*a…|…\w+", hits)) <= {
        "palabra…",
        "…palabra",
    }
    assert "--output" in on_terminal(desk, "find", "faro", desk.folder / "in", "--format", "xlsx")


NAMES = ["Eva Sol Rey", "Nadie Nunca", "Ana Vega Soto"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("list.txt", "\ufeffEva Sol Rey\r\n\r\n Nadie Nunca\r\nAna Vega Soto\r\nEva Sol Rey", []),
        ("list.txt", ("Nombre\n" + "\n".join(NAMES)).encode("utf-16"), []),
        ("list.csv", "\n".join(NAMES), []),
        (
            "list.csv",
            "Clientes 2031\n\nid;Razón social\n1;Eva Sol Rey\n2;Nadie Nunca\n3;\n4;Ana Vega Soto",
            [],
        ),
        ("list.csv", "Apellido 2,Apellido 1,Nombre\nRey,Sol,Eva\n,Nunca,Nadie\nSoto,Vega,Ana", []),
        ("list.txt", "a\tb\nEva Sol Rey\tx\nNadie Nunca\ty\nAna Vega Soto\tz", ["--column", "A"]),
        ("list.jsonl", "\n".join(json.dumps({"who": name}) for name in NAMES), []),
        ("list.xlsx", None, []),
    ],
)
def test_a_list_is_read_as_people_save_it(desk, name, content, options):
    path = desk.write(name, content or "")
    if content is None:
        book = openpyxl.Workbook()
        for it in NAMES:
            book.active.append([it])
        book.save(path)
    answer = desk.ask("screen", path, SAMPLES, *options)
    assert list(dict.fromkeys(row["name"] for row in answer["rows"])) == [NAMES[0], NAMES[2]]
    assert (answer["names"], answer["names_without_hit"]) == (3, 1)
    assert desk.ask("screen", path, SAMPLES, "--missing", *options)["rows"] == [{"name": NAMES[1]}]


def test_a_list_that_is_unclear_or_too_long_is_refused(desk):
    for name, content, cause in [
        ("a.csv", "a,b\nEva Sol Rey,x\nAna Vega Soto,y", "--column one of: a, b"),
        ("b.txt", "Eva Sol Rey\t1\nAna Vega Soto\t2", "several columns"),
        ("c.txt", "\n \n", "no names"),
        ("d.txt", "a b\n" * 1_000_001, "1,000,000 names"),
        ("e.txt", "a" * 1001, "1000 bytes"),
    ]:
        assert cause in desk.refusal("screen", desk.write(name, content), SAMPLES)


def test_a_list_too_long_for_a_message_reaches_a_cluster(desk_anywhere):
    desk = desk_anywhere
    desk.run("ingest", "boe", SAMPLES)
    names = [f"Compañía General de los Faros del Norte número {n}" for n in range(25_000)]
    answer = desk.ask("screen", desk.write("long.txt", "\n".join([*names, "Sol Rey, Eva"])), "boe")
    assert [(row["name"], row["match"]) for row in answer["rows"]] == [
        ("Sol Rey, Eva", "Eva Sol Rey")
    ]
    assert answer["names_without_hit"] == len(names)


def test_everyone_whom_a_real_act_appoints_is_screened_in_either_order(real):
    rows = [row for row in report(real, "appointments")["rows"] if row["person"]]
    turned = {" ".join(reversed(row["person"].split(", "))): row["id"] for row in rows}
    found = real.ask("screen", real.write("people.txt", "\n".join(turned)), "boe")["rows"]
    assert len(turned) > 400
    assert not set(turned.items()) - {(row["name"], row["id"]) for row in found}
