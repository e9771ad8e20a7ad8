"""What makes real text quick and small changes no answer: sources that are stored once, and files
that are passed over."""

import json
import lzma
import shutil

import pytest
from crawling import document
from logs import Desk
from rig import ROOT

FILES = {
    "unix.txt": "Faro de Cabo Yermo\nEl farero cobra 1200 euros.\n",
    "windows.txt": "Torre del Vado\r\n\r\nSin  farero,\r\n\tni faro.\r\n\r\nFin",
    "notes.md": "# Balizas\n\nDos balizas\nen un párrafo.\n\n- Un *faro*\n",
    "act.xml": document("BOE-A-2030-1", "20300102", "Un faro &amp; una torre").decode(),
}


def essence(answer):
    return {key: answer.get(key) for key in ["searched", "total", "rows", "warnings", "refused"]}


def check_sources(desk):
    sources = dict(desk.sql("select id, xml from notes"))
    assert sources == {name.replace("act.xml", "BOE-A-2030-1"): it for name, it in FILES.items()}
    desk.run("export", "notes", "out")
    exported = [path for path in (desk.folder / "out").rglob("*.*") if path.suffix[1:] != "json"]
    exported = sorted(path.read_bytes() for path in exported if path.is_file())
    assert exported == sorted(content.encode() for content in FILES.values())
    for pattern, total in [("farero", 2), (r"Vado\r\n\r", 1), ("Sin  f", 1), ("&amp;|Yermo$", 2)]:
        for order in [[], ["--sort", "newest"], ["-o"]]:
            question = ["search", pattern, "notes", "--in", "xml", "--with", "xml", *order]
            answer = desk.ask(*question)
            assert answer["total"] == total
            assert answer["rows"] == desk.ask(*question, "--no-index")["rows"]


def test_sources_come_back_whole_however_they_are_asked_for(tmp_path):
    desk = Desk(tmp_path)
    for name, content in FILES.items():
        desk.run("ingest", "notes", desk.write(f"in/{name}", content))
    desk.run("compact", "notes")
    check_sources(desk)
    assert desk.ask("ingest", "notes", "in")["unchanged"] == len(FILES)
    assert json.loads((tmp_path / "data/datasets/notes/manifest.json").read_text())["format"] == 5


def test_sources_that_format_5_stored_come_back_whole(tmp_path):
    shutil.copytree(ROOT / "tests/stored/sources/format-5", tmp_path / "data/datasets/notes")
    check_sources(Desk(tmp_path))


def test_real_laws_take_less_room_than_their_files(tmp_path, real_data):
    desk = Desk(tmp_path)
    with lzma.open(real_data / "prose.txt.xz") as prose:
        laws = prose.read(8 << 20).split(b"\n\n")[:-1]
    for number, law in enumerate(laws):
        desk.write(f"laws/{number}.txt", law + b"\n")
    desk.run("ingest", "real", "laws")
    stored = sum(path.stat().st_size for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert stored < 0.75 * sum(map(len, laws))
    for search in [["-w", "IVA"], ["-iw", "mar"], [r"\d{6}"], ["vivienda", "--in", "xml"]]:
        indexed = desk.ask("search", *search, "real", "--all")
        assert indexed["rows"] == desk.ask("search", *search, "real", "--all", "--no-index")["rows"]
        assert 0 < indexed["stats"]["candidates"] < len(laws)


@pytest.mark.parametrize("search", [["García López"], ["-i", "--ignore-accents", "energia|km2"]])
def test_passing_over_real_files_changes_no_answer(tmp_path, real_data, search):
    question = ["search", *search, real_data / "documents", "--all"]
    quick, whole = (Desk(tmp_path).ask(*question, *how, exits=None) for how in [[], ["--no-index"]])
    assert essence(quick) == essence(whole)
    assert quick["stats"]["files_passed_over"] > quick["searched"] / 2


def test_a_file_that_cannot_match_is_still_refused_or_counted(tmp_path):
    desk = Desk(tmp_path)
    sound = document("BOE-A-2030-1", "20300102", "Nada")
    files = {
        "sound.xml": sound,
        "split.xml": document("BOE-A-2030-2", "20300102", "Gar<i>c&#237;a</i>\n L\u00adópez"),
        "loose.txt": "Garci\u0301a\u00a0López",
        "empty.xml": document("BOE-A-2030-3", "20300102", ""),
        "cut.xml": sound[:-5],
        "crossed.xml": sound.replace(b"</p>", b"</b>"),
        "undated.xml": sound.replace(b"20300102", b"ayer"),
        "latin.txt": "Año".encode("latin-1"),
    }
    for name, content in files.items():
        desk.write(f"in/{name}", content)
    quick, whole = (
        desk.ask("search", "García López", "in", *how, exits=None) for how in [[], ["--no-index"]]
    )
    assert essence(quick) == essence(whole)
    assert (quick["total"], quick["searched"], len(quick["refused"])) == (2, 4, 4)
    assert quick["stats"]["files_passed_over"] == 1
