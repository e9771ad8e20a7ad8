"""The builds that users make. `scripts/test-install` runs these."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PROGRAM_BYTES_MAX = 100_000_000


def run(program, *arguments, folder):
    command = [program, *arguments, "--data", folder / "data"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran


def test_the_script_builds_an_engine_when_a_command_first_needs_it(tmp_path):
    script = ROOT / "scripts/crisol"
    Path(os.environ["CARGO_TARGET_DIR"], "quick-features").unlink(missing_ok=True)
    first = run(script, "report", "signatures", EXAMPLES / "gazette", folder=tmp_path)
    assert "4 of 8 documents" in first.stdout

    # Nothing but the files' content says that these are event logs.
    logs = run(script, "ingest", "logs", EXAMPLES / "events", folder=tmp_path)
    assert "building the engine for event logs, which takes about" in logs.stderr
    detect = ["detect", "logs", "--rules", EXAMPLES / "rules", "--by=level", "--format=csv"]
    alerts = run(script, *detect, folder=tmp_path)
    assert alerts.stdout == "level,count\nhigh,3\nmedium,2\n"
    assert "building" not in alerts.stderr


def test_a_log_among_documents_is_not_passed_over_for_want_of_its_engine(tmp_path):
    mixed = shutil.copytree(EXAMPLES / "gazette", tmp_path / "mixed")
    shutil.copy(EXAMPLES / "events/System.xml", mixed / "0.xml")
    Path(os.environ["CARGO_TARGET_DIR"], "quick-features").unlink(missing_ok=True)
    ran = subprocess.run(
        [ROOT / "scripts/crisol", "search", "e", mixed], capture_output=True, text=True
    )
    assert "building the engine for event logs" in ran.stderr
    assert "events" in ran.stdout.splitlines()[-1]


def test_cargo_installs_everything_from_a_url(tmp_path):
    install = ["cargo", "install", "--locked", "--root", tmp_path, "--git", ROOT.as_uri(), "crisol"]
    subprocess.run(install, cwd=tmp_path, check=True)
    program = tmp_path / "bin/crisol"
    assert program.stat().st_size < PROGRAM_BYTES_MAX
    assert "Not built yet" not in run(program, "--help", folder=tmp_path).stdout
    query = f"select count(*) as n from '{EXAMPLES}/tables/wells.csv'"
    assert run(program, "sql", query, "--format=csv", folder=tmp_path).stdout == "n\n8\n"
