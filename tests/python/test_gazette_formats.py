"""The Federal Register, the EU's journal, pages and front matter, against real files."""

import re
import shutil
import xml.etree.ElementTree as ET

import pytest
from conftest import key_of
from console import EXAMPLES
from logs import Desk, codes
from rig import ROOT

COLUMNS = "text,source,rank,agency,type,docket,rin,cfr_parts,celex,language"
NOT_DOCUMENTS = shutil.ignore_patterns("README.md", "*.tsv", "*.json", "eu-oj-*.pdf")


def letters(text):
    return re.sub(r"\W", "", text).lower()


def contents(folder):
    files = (it for it in folder.rglob("*") if it.is_file() and ".crisol-export" not in it.parts)
    return {path.read_bytes() for path in files}


def documents(desk, dataset, columns=COLUMNS):
    return desk.ask("find", "", dataset, "--all", "--with", columns)["rows"]


@pytest.fixture(scope="module")
def mixed(real_gazettes, tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("mixed"))
    shutil.copytree(real_gazettes, desk.folder / "in", ignore=NOT_DOCUMENTS)
    assert desk.ask("ingest", "all", "in")["refused"] == []
    rows = documents(desk, "all")
    desk.by_id = {row["id"]: row for row in rows}
    desk.by_file = {row["source"].split("/", 2)[2]: row for row in rows}
    return desk


def test_an_issue_gives_each_document_with_its_date(mixed, real_gazettes):
    for key in key_of(real_gazettes / "us-federal-register", "key-issue.tsv"):
        row = mixed.by_id[key["document_number"]]
        assert (row["date"], row["type"]) == (key["publication_date"], key["type"])
        assert letters(row["title"]) == letters(key["title"])
        assert (row["agency"] or "") == key["agency"]
    rule, notice = mixed.by_id["2016-08717"], mixed.by_id["2016-08651"]
    assert (rule["rin"], rule["cfr_parts"]) == (["3064-AE12"], ["12 CFR 324"])
    assert notice["docket"] == ["APHIS-2016-0029"]


def test_a_single_document_has_no_date_and_all_its_words(mixed, real_gazettes):
    folder = real_gazettes / "us-federal-register"
    for key in key_of(folder):
        row = mixed.by_id[key["document_number"]]
        assert (row["date"], row["type"]) == (None, key["type"])
        assert letters(row["title"]) == letters(key["title"])
        found = set(re.findall(r"[A-Za-z]+", row["text"]))
        for paragraph in ET.parse(folder / key["file"]).iter("P"):
            assert set(re.findall(r"[A-Za-z]{4,}", " ".join(paragraph.itertext()))) <= found


def test_signatures_lists_presidential_documents(mixed, real_gazettes):
    report = mixed.ask("report", "signatures", "all")
    rows = {row["id"]: row for row in report["rows"]}
    for key in key_of(real_gazettes / "us-federal-register"):
        if key["president"]:
            row = rows[key["document_number"]]
            assert (row["president"], row["signed_on"]) == (key["president"], key["signing_date"])
            assert row["official_number"] == key["executive_order_number"]
    assert rows["2016-08970"]["subsection"] == "Proclamation"
    assert "report_not_for_all" in codes(report)


def test_the_eus_acts_have_their_number_date_and_title(mixed, real_gazettes):
    for key in key_of(real_gazettes / "eu-oj"):
        row = mixed.by_file[key["file"]]
        assert (row["celex"], row["language"]) == (key["celex"], key["language"])
        assert (row["date"] or "") == key["publication_date"]
        assert letters(key["title"])[:70] in letters(row["title"])
        assert letters(key["phrase"]) in letters(row["text"])
        assert mixed.ask("show", key["celex"].lower(), "all")["rows"][0]["id"] == row["id"]
    # An annex is in its act, and a footnote is out of its sentence.
    for phrase in [
        "Description of goods",
        "(Single CMO Regulation), and in particular Article 143",
    ]:
        assert phrase in mixed.by_file["formex/32011R1319/DOC_2.xml"]["text"]


def test_pages_give_their_words_and_no_script(mixed, real_gazettes):
    for key in key_of(real_gazettes / "html"):
        row = mixed.by_id[f"html/{key['file']}"]
        assert key["phrase"] in row["text"] and row["title"] == (key["title"] or row["title"])
        assert not re.search(r"function ?\(|font-family|\ufffd", row["text"]), key["file"]


def test_front_matter_gives_the_columns(mixed, real_gazettes):
    for key in key_of(real_gazettes / "markdown"):
        row = mixed.by_id[key["id"]]
        assert (row["title"], row["date"]) == (
            " ".join(key["title"].split()),
            key["date"],
        )
        assert row["department"] and row["rank"] and row["url"].startswith("https://www.boe.es/")
        assert "publication_date" not in row["text"]


def test_every_format_is_shown(mixed):
    kinds = {row["source"].rsplit("/", 1)[0]: row for row in mixed.by_id.values()}
    for row in kinds.values():
        longest = max(row["text"].split("\n")[1:], key=len)
        assert letters(longest)[:40] in letters(mixed.run("show", row["id"], "all")), row["id"]


def test_an_export_has_the_originals_and_gives_the_same_dataset(mixed):
    assert mixed.ask("ingest", "all", "in")["unchanged"] == len(mixed.by_id)
    mixed.run("compact", "all")
    mixed.run("export", "all", "out")
    lost = contents(mixed.folder / "in") - contents(mixed.folder / "out")
    assert [ET.fromstring(file).tag for file in lost] == ["PUBLICATION"]
    mixed.run("ingest", "again", "out")
    columns = COLUMNS.replace("source,", "")
    assert documents(mixed, "again", columns) == documents(mixed, "all", columns)


def test_a_file_that_comes_alone_keeps_its_date_and_annexes(desk, real_gazettes):
    act, issue = real_gazettes / "eu-oj/formex/32011R1319", EXAMPLES / "other/FR-2031-03-14.xml"
    desk.run("ingest", "all", act, issue)
    rule = re.search("<RULE>.*</RULE>", issue.read_text(), re.DOTALL)[0]
    desk.write("rule.xml", rule)
    assert desk.ask("ingest", "all", act / "DOC_2.xml", "rule.xml")["unchanged"] == 2
    desk.write("rule.xml", rule.replace("lantern", "beacon"))
    assert desk.ask("ingest", "all", "rule.xml")["replaced"] == 1
    desk.run("export", "all", "out")
    desk.run("ingest", "again", "out")
    assert [row["date"] for row in documents(desk, "again")] == ["2031-03-14"] * 2 + ["2011-12-16"]
    assert desk.ask("find", "beacon", "again")["total"] == 1


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("id: L-1\ntitle: 'Ley 1: faros'\ndate: 2030-03-04", ("L-1", "Ley 1: faros", "2030-03-04")),
        (
            "Identificador: L/1\nTítulo: Ley 1: faros\nFecha: 4/3/2030",
            ("L/1", "Ley 1: faros", "2030-03-04"),
        ),
        (
            "title: >\n  Ley 1:\n  faros\nfecha de publicación: 4 de marzo de 2030",
            ("a.md", "Ley 1: faros", "2030-03-04"),
        ),
        ("tags:\n  - uno\nlast_updated: 2030-01-01", ("a.md", "Cuerpo", None)),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_front_matter_as_people_type_it(desk, keys, expected, ending):
    desk.write("a.md", f"\ufeff---\n{keys}\n---\n# Cuerpo\n".replace("\n", ending))
    desk.run("ingest", "laws", "a.md")
    desk.run("export", "laws", "out")
    (row,) = documents(desk, "out")
    assert (row["id"], row["title"], row["date"]) == expected


def test_an_ambiguous_date_is_refused(desk):
    desk.write("a.md", "---\ndate: 03/04/2030\n---\nCuerpo")
    assert (
        "more than one day" in desk.ask("ingest", "laws", "a.md", exits=2)["refused"][0]["message"]
    )


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("", "utf-8"),
        ("", "cp1252"),
        ("<meta charset=latin1>", "cp1252"),
        (
            "<!-- <meta charset=koi8-r> -->"
            "<META http-equiv=Content-Type content='text/html; charset=iso-8859-15'>",
            "iso-8859-15",
        ),
        ("<meta charset=utf-16>", "utf-8"),
        ("<meta charset=latin1>", "utf-16"),
    ],
)
def test_a_page_is_read_as_a_browser_reads_it(desk, head, encoding):
    page = f"""{head}<title>Ley &amp; orden</title><style>p {{}}</style><script>"<p>no"</script>
        <header><a href=/>Inicio</a></header><nav><a href=a>Menú</a></nav>
        <div class=main-menu><ul><li><a href=b>Uno<li><a href=c>Dos</a></ul></div>
        <table><tr><td><h1>Ley</h1><p>Año <b>u</b>no: 5&nbsp;€<p>Ana Vega<br>Luis Mar
        <table><tr><th>A<th>B<tr><td>1<td>2</table></table><footer><a href=c>Contacto</a></footer>
        <footer><span style="display: block">Firmado</span>Eva</footer>"""
    desk.write("a.HTM", page.encode(encoding))
    (row,) = documents(desk, "a.HTM")
    assert (
        row["text"] == "Ley & orden\nLey\nAño uno: 5 €\nAna Vega\nLuis Mar\nA B\n1 2\nFirmado\nEva"
    )


def test_a_page_that_never_closes_its_tags_loses_no_text(desk):
    law = "Los faros se pintan cada año."
    desk.write("in/a.html", f"<nav><a href=a>Inicio</a><p>{law}")
    desk.write("in/b.html", "<div><table><tr><td><b>" * 20_000 + law)
    assert desk.ask("find", '"se pintan"', "in")["total"] == 2


@pytest.mark.parametrize(
    ("text", "typed"), [("Ο ΝΌΜΟΣ του Μαΐου", "νομος ΜΑΙΟΥ"), ("Отчёт ПЕТРА", "отчет петра")]
)
def test_greek_and_cyrillic_fold_and_use_the_index(desk, text, typed):
    for number in range(50):
        desk.write(f"in/{number}.txt", text if number == 7 else f"κείμενο текст {number}")
    desk.run("ingest", "laws", "in")
    pattern = ["search", "-i", "--ignore-accents", typed.replace(" ", ".*")]
    for question in [["find", typed], pattern]:
        found = desk.ask(*question, "laws")
        assert [row["id"] for row in found["rows"]] == ["7.txt"]
        assert found["stats"]["candidates"] < 5


def test_a_pdf_beside_a_table_does_not_make_it_documents(desk):
    desk.write("in/sales.csv", "a,b\n1,2\n")
    shutil.copy(EXAMPLES / "other/bop-2031-03-14.pdf", desk.folder / "in")
    desk.run("ingest", "sales", "in")
    assert desk.ask("describe", "sales")["kind"] == "table"


def test_a_standing_search_sees_every_format(desk):
    desk.run("ingest", "all", EXAMPLES / "gazette")
    desk.run("follow", "add", "lights", "gaviota OR gull", "all")
    desk.run("ingest", "all", EXAMPLES / "other")
    desk.run("follow", "run")
    found = desk.ask("follow", "matches", "lights")["rows"]
    assert sorted(row["page"] or 0 for row in found) == [0, 0, 0, 2]


def test_stored_origins_and_pdfs_are_derived_and_exported(desk):
    shutil.copytree(ROOT / "tests/stored/sources/format-1", desk.folder / "data/datasets/other")
    desk.run("ingest", "other", EXAMPLES / "gazette")
    desk.run("compact", "other")
    found = desk.ask("find", '"eva sol rey"', "other", "--to", "2031-03-14")["rows"]
    assert [(row["date"], row["page"]) for row in found] == [
        ("2031-03-14", 2),
        ("2031-03-14", None),
    ]
    desk.run("export", "other", "out")
    assert contents(EXAMPLES / "other") <= contents(desk.folder / "out")


@pytest.mark.parametrize(
    "written",
    [
        "Se nombra a Eva Sol\nRey jefa.",
        "> Se nombra a Eva\r\n> Sol Rey jefa.",
        "A [Eva Sol](https://example.org/eva) Rey",
        "Eva&nbsp;Sol <b>Rey</b>",
        "Luis Mar Peña\nEva Sol Rey\nAna Vega Soto",
    ],
)
def test_markdown_parts_no_name(desk, written):
    desk.write("a.md", f"---\rpublished: true\rdate: 2030-01-02\r---\r# Ley\n{written}\n")
    desk.write("names.txt", "Eva Sol Rey")
    (row,) = desk.ask("screen", "names.txt", "a.md")["rows"]
    assert (row["date"], row["quality"]) == ("2030-01-02", "exact")


@pytest.mark.parametrize("kind", ["html", "txt", "md"])
def test_a_file_replaces_one_of_its_name_only_from_the_same_place(desk, kind):
    for place in ["soria", "teruel"]:
        desk.write(f"{place}/anuncio.{kind}", f"<p>{place}")
    desk.run("ingest", "bop", "soria")
    assert (
        f"soria/anuncio.{kind}"
        in desk.ask("ingest", "bop", "teruel", exits=2)["refused"][0]["message"]
    )
    desk.write(f"soria/anuncio.{kind}", "<p>corregido")
    assert desk.ask("ingest", "bop", "soria")["replaced"] == 1
    assert desk.ask("ingest", "bop", "teruel", "--replace")["replaced"] == 1
