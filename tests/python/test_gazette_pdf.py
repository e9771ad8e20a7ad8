"""PDFs: the real ones against their key and pdftotext, and made ones for each layout and fault."""

import random
import re
import subprocess
import unicodedata
from collections import Counter

import pytest
from conftest import key_of
from console import serve
from logs import Desk, codes
from pdfs import PICTURE, column, line, pdf, stream

SENTENCE = (
    "la comisión de faros aprueba las bases que regulan el reparto de las ayudas para pintar "
    "torres y linternas en toda la costa del norte durante los meses de verano y ordena que cada "
    "puerto remita una memoria con sus gastos antes de que termine el año en curso y que ninguna "
    "obra empiece sin el permiso escrito del torrero mayor ni sin aviso previo a los navegantes"
)


def wrapped(text, width):
    return [it.strip() for it in re.findall(rf"\S.{{0,{width}}}(?: |$)", text)]


def text_of(desk, *pages, name="a.pdf"):
    desk.write(name, pdf(pages))
    return desk.ask("show", name, name)["rows"][0]["text"]


def words(text):
    return Counter(
        re.findall(r"\w+", unicodedata.normalize("NFKC", text).replace("\xad", "").lower())
    )


@pytest.fixture(scope="module")
def real(real_gazettes, tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("pdfs"))
    desk.ingested = desk.ask("ingest", "pdfs", *sorted(real_gazettes.glob("pdf/*.pdf")))
    rows = desk.ask("find", "", "pdfs", "--with", "text,pages,scanned_pages")["rows"]
    desk.rows = {row["id"]: row for row in rows}
    return desk


def test_every_phrase_of_the_key_is_found_on_its_page(real, real_gazettes):
    for row in key_of(real_gazettes / "pdf"):
        assert real.rows[row["file"]]["pages"] == int(row["pages"])
        for phrase in [value for key, value in row.items() if key.startswith("phrase")]:
            found = real.ask("find", f'"{phrase}"', "pdfs", "--filter", f"id={row['file']}")
            page = str(found["rows"][0]["page"])
            command = [
                "pdftotext",
                "-f",
                page,
                "-l",
                page,
                real_gazettes / "pdf" / row["file"],
                "-",
            ]
            assert (
                phrase.lower()
                in " ".join(subprocess.check_output(command, text=True).split()).lower()
            )


def test_the_text_has_the_words_of_pdftotext(real, real_gazettes):
    for name, row in real.rows.items():
        theirs = words(
            subprocess.check_output(["pdftotext", real_gazettes / "pdf" / name, "-"]).decode()
        )
        assert (theirs & words(row["text"])).total() >= 0.98 * theirs.total(), name


def test_real_dates_are_those_of_the_issues(real):
    expected = {
        "es-BOE-A-2012-10477.pdf": "2012-08-04",
        "es-BOE-A-2002-22188-consolidado.pdf": None,
        "eu-oj-C-2016-202-es.pdf": None,
        "eu-oj-L-2024-90241-fr.pdf": "2024-04-19",
        "us-fr-2020-17221.pdf": "2020-08-06",
    }
    expected |= {
        it: day[0] for it in real.rows if (day := re.search(r"\d{4}-\d\d-\d\d(?=\.pdf)", it))
    }
    assert {name: real.rows[name]["date"] for name in expected} == expected


def test_real_scans_are_named(real):
    scans = {name: row["scanned_pages"] for name, row in real.rows.items() if row["scanned_pages"]}
    assert scans["us-fr-eo-12944.pdf"] == [str(page) for page in range(3, 11)]
    assert scans["es-bocm-2025-11-01.pdf"] == ["8", "9", "10", "11"]
    for answer in [real.ingested, real.ask("find", "the", "pdfs"), real.ask("search", "a", "pdfs")]:
        (message,) = [
            it["message"] for it in answer["warnings"] if it["code"] == "documents_scanned"
        ]
        assert "OCR" in message and all(name in message for name in scans)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("order", ["by column", "by row", "shuffled"])
def test_columns_are_read_down_however_they_were_drawn(desk, count, order):
    lines = wrapped(SENTENCE, {1: 80, 2: 45, 3: 29}[count])
    height = -(-len(lines) // count)
    columns = [column(50 + n * 510 // count, lines[n * height :][:height]) for n in range(count)]
    drawn = [it for lines in columns for it in lines]
    if order == "by row":
        drawn = [lines[n] for n in range(height) for lines in columns if n < len(lines)]
    if order == "shuffled":
        random.Random(1).shuffle(drawn)
    title = "Resolución sobre las ayudas para pintar los faros de la costa del norte"
    assert text_of(desk, [*drawn, line(60, 90, title, 14)]) == f"{title}\n{SENTENCE}"


@pytest.mark.parametrize("count", [2, 3])
def test_heads_and_footnotes_break_no_sentence(desk, count):
    lines, pages = wrapped(SENTENCE, 60), []
    for number in range(count):
        head = [line(50, 40, "Boletín de Faros"), line(500, 40, f"Pág. {number + 1}")]
        note = line(50, 730, f"Véase la nota {'abc'[number]}.", 7)
        own = lines[number * 2 :][: 2 if number + 1 < count else None]
        pages.append([*head, *column(50, own, top=680 if not number else 120), note])
    assert SENTENCE in text_of(desk, *pages).split("\n")
    for query, page in [("comisión", 1), ("navegantes", count), ('"Pág. 2"', 2)]:
        assert desk.ask("find", query, "a.pdf")["rows"][0]["page"] == page
    assert [it["page"] for it in desk.ask("search", "-o", "Boletín", "a.pdf")["rows"]] == [
        *range(1, count + 1)
    ]
    desk.write("names.txt", "torrero mayor")
    assert desk.ask("screen", "names.txt", "a.pdf")["rows"][0]["page"] == count


def test_justified_columns_spaced_letters_and_drop_capitals(desk):
    lines = wrapped(SENTENCE, 24)
    drawn = [f"{(150 - 4.6 * len(it)) / max(it.count(' '), 1)} Tw " for it in lines]
    places = [(50 + n // 6 * 175, 200 + n % 6 * 12 - n // 6 * 5) for n in range(len(lines))]
    body = [gap + line(*place, it) for gap, place, it in zip(drawn, places, lines, strict=True)]
    title = ["3 Tc 0 Tw ", line(50, 100, "RESOLUCIÓN DEFINITIVA", 14), "0 Tc "]
    opening = [line(50, 152, "M", 30), line(76, 140, "arisol Tejada lo firma.")]
    expected = ["RESOLUCIÓN DEFINITIVA", "Marisol Tejada lo firma.", SENTENCE]
    assert text_of(desk, title + opening + body).split("\n") == expected


def test_a_narrow_block_is_one_paragraph(desk):
    block = ["Firma don Luis", "Mar-Peña", "Roldán y doña Ana", "Vega Soto."]
    assert " ".join(block) in text_of(desk, column(50, block) + [line(50, 320, SENTENCE[:100])])


def test_a_paragraph_that_starts_at_the_foot_of_a_page_is_no_running_head(desk):
    lines = wrapped(SENTENCE, 60)
    first = column(50, [SENTENCE[:60] + "."], 740) + column(50, ["Y " + lines[0], lines[1]], 770)
    assert f"Y {SENTENCE}" in text_of(desk, first, column(50, lines[2:])).split("\n")


def test_hyphens_cells_and_lists(desk):
    body = column(50, ["Lo dispone la adminis-", "tración de Castilla-", "La Mancha en su orden."])
    cells = column(50, ["Faro de Punta", "Gaviota"], 200) + column(200, ["Eva Sol", "Rey"], 200)
    names = column(50, ["Ana Vega Soto", "Luis Mar Peña"], 260) + [line(50, 320, SENTENCE[:100])]
    lines = text_of(desk, body + cells + names).split("\n")
    assert lines[0] == "Lo dispone la administración de Castilla-La Mancha en su orden."
    assert "Faro de Punta Gaviota" in lines[1] and any("Eva Sol Rey" in it for it in lines)
    assert {"Ana Vega Soto", "Luis Mar Peña"} <= set(lines)


@pytest.mark.parametrize(
    ("name", "head", "date"),
    [
        ("a.pdf", "Boletín de Faros, 14 de marzo de 2030", "2030-03-14"),
        ("bop_20300314.pdf", "Faros", "2030-03-14"),
        ("a.pdf", "Orden de 14 de marzo de 2030", None),
        ("a.pdf", "Madrid, 14 de marzo de 2030", None),
        ("a.pdf", "31/12/2030, 19:25 Boletín de Faros", None),
        ("03-04-2030.pdf", "Faros", None),
        ("03-04-2030.pdf", "Miércoles 3 de abril de 2030", "2030-04-03"),
        ("2030-05-01.pdf", "Jueves 14 de marzo de 2030", None),
    ],
)
def test_a_date_is_taken_only_if_it_is_unambiguous(desk, name, head, date):
    desk.write(name, pdf([[line(50, 40, head), line(50, 500, "Dado el 2 de enero de 2030.")]]))
    assert desk.ask("find", "", name)["rows"][0]["date"] == date


def test_a_scan_is_stored_and_one_with_ocr_is_no_scan(desk):
    desk.write("in/scan.pdf", pdf([[PICTURE]]))
    desk.write(
        "in/read.pdf", pdf([[PICTURE, "3 Tr ", *column(60, wrapped(SENTENCE[:99], 50), 300)]])
    )
    assert desk.ask("ingest", "scans", "in")["added"] == 2
    found = desk.ask("find", "comisión", "scans")
    (message,) = [it["message"] for it in found["warnings"] if it["code"] == "documents_scanned"]
    assert [row["id"] for row in found["rows"]] == ["read.pdf"]
    assert message.startswith("1 PDF") and "scan.pdf (p. 1)" in message
    assert "documents_scanned" in codes(desk.ask("sql", "select * from find('scans', 'faros')"))


def test_bad_files_are_refused_by_name_and_the_rest_stored(desk_anywhere):
    desk, good = desk_anywhere, pdf([column(50, wrapped(SENTENCE, 80))] * 2)
    plain = desk.write("in/plain.pdf", good)
    for name, password in [("open", ""), ("locked", "secret")]:
        command = ["qpdf", "--encrypt", password, "owner", "256", "--", plain]
        subprocess.run([*command, plain.with_stem(name)], check=True)
    at = good.rindex(b"\nstream\n") + 40
    desk.write("in/garbled.pdf", good[:at] + bytes(20) + good[at + 20 :])
    desk.write("in/cut.pdf", good[: len(good) * 2 // 3])
    desk.write("in/empty.pdf", b"")
    desk.write("in/page.pdf", "<html>404</html>")
    stored = desk.ask("ingest", "pdfs", "in", exits=2)
    refused = {it["source"].rsplit("/")[-1]: it["message"] for it in stored["refused"]}
    causes = {"locked": "password", "garbled": "page 2", "cut": "cut short"}
    causes |= {"empty": "not a PDF", "page": "not a PDF"}
    assert {
        name: cause in refused.pop(f"{name}.pdf") for name, cause in causes.items()
    } == dict.fromkeys(causes, True)
    assert not refused and desk.ask("find", "navegantes", "pdfs")["total"] == 2


def test_no_file_hangs_or_crashes_an_ingest(desk):
    form = "/Type /XObject /Subtype /Form /BBox [0 0 9 9]"
    calls = [stream(f"/X{n + 1} Do\n" * 50, form) for n in range(9)] + [stream("0 0 m", form)]
    names = " ".join(f"/X{n} {n + 4} 0 R" for n in range(10))
    desk.write("in/endless.pdf", pdf([["/X0 Do"]], calls, f"/XObject << {names} >>"))
    desk.write("in/deep.pdf", pdf([["[" * 500_000]]))
    good, pick = pdf([column(50, wrapped(SENTENCE, 80))]), random.Random(1)
    for number in range(60):
        changed = bytearray(good)
        for _ in range(3):
            changed[pick.randrange(len(good))] = pick.randrange(256)
        desk.write(f"in/{number}.pdf", bytes(changed))
    stored = desk.ask("ingest", "pdfs", "in", exits=2)
    assert stored["added"] + len(stored["refused"]) == 62
    assert any("endless" in it["source"] and "limit" in it["message"] for it in stored["refused"])


def test_the_console_opens_the_original_at_the_hit(desk_anywhere):
    desk = desk_anywhere
    # It is larger than a message of NATS.
    filler = stream(random.Random(1).randbytes(3 << 20))
    original = pdf([[line(50, 300, "Uno.")], [line(50, 400, "El faro.")]], [filler])
    desk.write("in/año 1/a b.pdf", original)
    desk.write("in/page.html", "<p>faro<script>alert(1)</script>")
    desk.run("ingest", "pdfs", "in")
    with serve(desk, "--public") as console, console.client(token=None) as client:
        (link,) = re.findall(r'href="([^"]*/original/[^"]*)"', client.get("/pdfs?q=faro").text)
        assert link.endswith("#page=2")
        reply = client.get(link)
        assert (reply.headers["content-type"], reply.content) == ("application/pdf", original)
        assert client.get("/pdfs/original/page.html").status_code == 404
