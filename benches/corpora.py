"""Folders of documents that the benchmarks make from their inputs."""

import lzma
import re
import shutil
from pathlib import Path


def write_laws(prose: Path, folder: Path, copies: int = 1) -> Path:
    """A text file for each law, in a folder for each copy."""
    laws = lzma.decompress(prose.read_bytes()).split(b"\n\n")
    for copy in range(copies):
        (folder / str(copy)).mkdir(parents=True)
        for number, law in enumerate(laws):
            (folder / str(copy) / f"{number:04}.txt").write_bytes(law)
    return folder


def copy_as(files: list[Path], year: int, folder: Path, first: int = 0) -> Path:
    """The same documents under other ids, in another year."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, path in enumerate(files, first + 1):
        xml = path.read_bytes().replace(path.stem.encode(), f"BOE-A-{year}-{number}".encode())
        xml = re.sub(rb"(<fecha_publicacion>)\d{4}", rb"\g<1>%d" % year, xml, count=1)
        (folder / f"{number}.xml").write_bytes(xml)
    return folder
