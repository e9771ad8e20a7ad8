"""Other programs read a dataset through its manifest, and find what the XML says."""

import json
import os
import subprocess
from xml.etree import ElementTree

import duckdb
import pyarrow.parquet
import pytest
from rig import SAMPLES

INLINE = {"em", "strong", "span", "sup", "sub", "img"}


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
    return f"{gap}{element.text or ''}{inner}{gap}"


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
        assert row["text"].split() == expected.split()
        for paragraph in root.findall("texto/p"):
            assert " ".join(words_of(paragraph).split()) in [*lines, ""]
        for subject in root.findall("analisis/materias/materia"):
            assert " ".join(subject.text.split()) in row["subjects"]
