"""The shape of the source."""

from imports import circles
from rig import ROOT


def test_no_files_of_a_crate_import_each_other_in_a_circle():
    assert circles(ROOT) == []


def test_a_circle_is_found_through_a_re_export_and_through_a_parent(tmp_path):
    files = {
        "lib.rs": "mod a;\nmod b;\nmod c;\npub use a::A;\n",
        "a.rs": "use crate::b::{self, B};\npub struct A;\n",
        "b.rs": "pub struct B(crate::A);\n",
        "c/mod.rs": "mod d;\npub struct C(d::D);\n",
        "c/d.rs": "use super::C;\npub struct D;\n",
    }
    source = tmp_path / "one/src"
    (source / "c").mkdir(parents=True)
    for name, text in files.items():
        (source / name).write_text(text)
    expected = [["a.rs", "b.rs"], ["c/d.rs", "c/mod.rs"]]
    assert circles(tmp_path) == [[str(source / name) for name in it] for it in expected]
