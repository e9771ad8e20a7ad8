"""The archive and the wheel, used outside the checkout with no Rust on the PATH."""

import shutil
import subprocess
import sys
import tarfile

import pytest
from rig import ENVIRONMENT, ROOT

NO_RUST = ENVIRONMENT | {"PATH": "/usr/bin:/bin"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    return subprocess.check_output([ROOT / "scripts/package", folder], text=True).splitlines()


def check_answers(program, examples, folder):
    def run(*arguments):
        return subprocess.check_output([program, *arguments], cwd=folder, env=NO_RUST, text=True)

    assert "4 of 8 documents" in run("report", "signatures", examples / "gazette")
    assert run("sql", "select 6 * 7 as n", "--format=csv", "--data", folder) == "n\n42\n"


def test_the_archive_has_the_program_and_its_manuals(packages, tmp_path):
    with tarfile.open(packages[0]) as packed:
        packed.extractall(tmp_path / "out", filter="data")
    [prefix] = (tmp_path / "out").iterdir()
    share = prefix / "share"
    check_answers(prefix / "bin/crisol", share / "doc/crisol/examples", tmp_path)
    assert r"\-\-ignore\-accents" in (share / "man/man1/crisol-search.1").read_text()
    assert "ignore-accents" in (share / "bash-completion/completions/crisol").read_text()
    assert "Apache Software Foundation" in (share / "doc/crisol/NOTICES").read_text()


def test_pip_installs_the_wheel(packages, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "install", "--no-index", "--disable-pip-version-check"]
    subprocess.run([*pip, packages[1]], check=True, env=NO_RUST)
    check_answers(tmp_path / "venv/bin/crisol", ROOT / "examples", tmp_path)


def test_uv_installs_the_wheel_as_a_tool(packages, tmp_path):
    places = {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    uv = [shutil.which("uv"), "tool", "install", "--offline", "--no-cache"]
    subprocess.run([*uv, "--python", sys.executable, packages[1]], check=True, env=NO_RUST | places)
    check_answers(tmp_path / "bin/crisol", ROOT / "examples", tmp_path)
