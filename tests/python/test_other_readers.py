"""Other programs read a dataset through its manifest, and find what the XML says."""

import json
import os
import re
import subprocess
import unicodedata
from xml.etree import ElementTree

import duckdb
import pyarrow.parquet
import pytest
from rig import SAMPLES

INLINE = {"em", "strong", "span", "sup", "sub", "img"}
TYPESET = {0xAD: "", 0x200B: "", 0x2010: "-", 0x2011: "-", 0xFB01: "fi", 0xFB02: "fl"}


@pytest.fixture(scope="module", params=["own", "real"])
def stored(request, tmp_path_factory):
    is_real = request.param == "real"
    documents = request.getfixturevalue("real_data") / "documents" if is_real else SAMPLES
    data = tmp_path_factory.mktemp("data")
    subprocess.run([os.environ["CRISOL"], "--data", data, "ingest", "boe", documents], check=True)
    folder = data / "datasets" / "boe"
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    return documents, [str(folder / segment["file"]) for segment in manifest["segments"]]


def with_duckdb(files):
    return duckdb.read_parquet(files).select("id, date, text, xml, subjects").to_arrow_table()


def words_of(element):
    gap = "" if element.tag in INLINE else " "
    inner = "".join(words_of(child) + (child.tail or "") for child in element)
    words = re.sub(r"^\[encabezado\]", "", f"{element.text or ''}{inner}")
    return f"{gap}\0{gap}" if element.tag == "sup" else f"{gap}{words}{gap}"


def says(text, published):
    """Raised text has tests of its own, so here a few characters of any kind stand for it."""
    plain = unicodedata.normalize("NFC", " ".join(published.translate(TYPESET).split()))
    if "\0" not in plain:
        return text == plain
    return re.fullmatch(".{0,12}?".join(re.escape(it.strip()) for it in plain.split("\0")), text)


@pytest.mark.parametrize("read", [with_duckdb, pyarrow.parquet.read_table])
def test_every_row_agrees_with_its_file(stored, read):
    documents, files = stored
    rows = read(files).to_pylist()
    assert sorted(row["id"] for row in rows) == sorted(p.stem for p in documents.glob("*.xml"))
    for row in rows:
        source = (documents / f"{row['id']}.xml").read_bytes()
        root = ElementTree.fromstring(source)
        assert row["xml"].encode() == source
        assert f"{row['date']:%Y%m%d}" == root.findtext("metadatos/fecha_publicacion")

        lines = row["text"].split("\n")
        assert all(line and line == " ".join(line.split()) for line in lines)
        expected = words_of(root.find("metadatos/titulo")) + words_of(root.find("texto"))
        assert says(" ".join(lines), expected), row["id"]
        rest = iter(lines)
        for words in map(words_of, root.findall("texto/p")):
            assert says("", words) or any(says(line, words) for line in rest), words
        for subject in root.findall("analisis/materias/materia"):
            assert " ".join(subject.text.split()) in row["subjects"]
