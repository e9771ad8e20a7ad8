"""The manual's commands whose output it does not show, its links, and its generated pages.

tests/end_to_end/manual.rs runs the commands whose output it shows.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from crawling import publish
from rig import ENVIRONMENT, NATS_SERVER, ROOT, free_port

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", ROOT / "CHANGELOG.md"]
PAGES += sorted((ROOT / "docs").glob("*.md"))
# What makes a command that would go on for long end soon.
SHORTENED = {
    "crisol crawl 20": "--rate=1000",
    "crisol watch": "--once",
    "crisol stream tail": "--limit=2",
    "crisol node": "--check",
}


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = (line.split("  #")[0].strip() for block in blocks for line in block.splitlines())
    # The benchmarks have tests of their own, and --base-url names a server of the reader's.
    return [it for it in lines if re.match("(crisol|export) (?!bench|.*--base-url)", it)]


@pytest.mark.parametrize("page", ["README", "cluster", "crawl", "events", "scheduling", "streams"])
def test_a_pages_commands_work(user, site, page):
    folder, port = user.folder, free_port()
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copytree(ROOT / "examples/events", folder / "logs")
    publish(site, "20150314")
    path = f"{Path(os.environ['CRISOL']).parent}:{os.environ['PATH']}"
    variables = user.variables | {
        "PATH": path,
        "CRISOL_NATS_SERVER": NATS_SERVER,
        "HOME": str(folder),
    }
    steps = commands("README.md" if page == "README" else f"docs/{page}.md")
    assert steps
    given = []
    if page == "scheduling":
        ingest = "ingest flights examples/tables/flights.csv"
        given = [
            "crisol up --nodes 1",
            f"crisol {ingest}",
            f"crisol --server nats://lab1:4222 {ingest}",
        ]

    with ExitStack() as stack:
        for step in given + steps:
            step = re.sub(r"nats://\S+:4222", f"nats://127.0.0.1:{port}", step)
            step = step.replace("/srv/logs", "logs").replace(
                "sigma/rules/windows", "examples/rules"
            )
            step += "".join(
                f" {more}" for start, more in SHORTENED.items() if step.startswith(start)
            )
            where = {"shell": True, "cwd": folder, "env": variables, "text": True}
            if step.startswith("export "):
                variables.update([step.removeprefix("export ").split("=")])
            elif step.startswith("crisol up"):
                up = subprocess.Popen(f"exec {step} --port {port}", stdout=subprocess.PIPE, **where)
                stack.enter_context(up)
                stack.callback(up.terminate)
                assert "is ready" in up.stdout.readline()
            else:
                ran = subprocess.run(step, capture_output=True, timeout=300, **where)
                assert ran.returncode == 0, (step, ran.stderr)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_generated_references_are_current():
    generate = [sys.executable, ROOT / "docs/references.py", "--check"]
    subprocess.run(generate, check=True, env=os.environ | {"CRISOL_NATS_SERVER": NATS_SERVER})


def test_the_release_archive_runs_outside_the_checkout(tmp_path):
    archive = subprocess.check_output([ROOT / "scripts/package", tmp_path], text=True).strip()
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path / "out", filter="data")
    [prefix] = (tmp_path / "out").iterdir()
    share = prefix / "share"
    report = [prefix / "bin/crisol", "report", "signatures", share / "doc/crisol/examples/gazette"]
    assert b"4 of 8 documents" in subprocess.check_output(report, cwd=tmp_path, env=ENVIRONMENT)
    assert r"\-\-ignore\-accents" in (share / "man/man1/crisol-search.1").read_text()
    assert "ignore-accents" in (share / "bash-completion/completions/crisol").read_text()
    assert "Apache Software Foundation" in (share / "doc/crisol/NOTICES").read_text()
