"""The manual's commands whose output it does not show, its links, warnings and generated pages.

tests/end_to_end/manual.rs runs the commands whose output it shows.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from crawling import publish
from rig import NATS_SERVER, ROOT, free_port

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", ROOT / "CHANGELOG.md"]
PAGES += sorted((ROOT / "docs").glob("*.md"))
# What makes a command that would go on for long end soon.
SHORTENED = {
    "crisol watch": "--once",
    "crisol stream tail": "--limit=2",
    "crisol node": "--check",
}


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = (line.split("  #")[0].strip() for block in blocks for line in block.splitlines())
    # A dot loads a login into the shell.
    return [line for line in lines if line.startswith(("crisol ", "export ", ". "))]


def python_examples(page):
    """Each program, with the output that the page shows below it."""
    text = (ROOT / page).read_text()
    return re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["api", "cluster", "events", "gazette", "streams", "tables"])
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
    if page == "api":
        # It names the login's file in the default data folder.
        variables.pop("CRISOL_DATA")
        variables.pop("XDG_DATA_HOME", None)
    steps = commands(f"docs/{page}.md")
    assert steps

    with ExitStack() as stack:
        for step in steps:
            step = re.sub(r"nats://\S+:4222", f"nats://127.0.0.1:{port}", step)
            step = step.replace("/srv/logs", "logs").replace(
                "sigma/rules/windows", "examples/rules"
            )
            step += "".join(
                f" {more}" for start, more in SHORTENED.items() if step.startswith(start)
            )
            if step.startswith("crisol crawl"):
                step += f" --base-url={site.url} --rate=1000"
            where = {"shell": True, "cwd": folder, "env": variables, "text": True}
            if step.startswith("export "):
                variables.update([step.removeprefix("export ").split("=")])
            elif step.startswith(". "):
                exported = subprocess.check_output(f"{step} && env -0", **where)
                variables.update(it.split("=", 1) for it in exported.split("\0") if it)
            elif step.startswith("crisol up"):
                up = subprocess.Popen(f"exec {step} --port {port}", stdout=subprocess.PIPE, **where)
                stack.enter_context(up)
                stack.callback(up.terminate)
                assert "is ready" in up.stdout.readline()
            else:
                ran = subprocess.run(step, capture_output=True, timeout=300, **where)
                assert ran.returncode == 0, (step, ran.stderr)

        examples = python_examples(f"docs/{page}.md")
        assert examples or page != "api"
        for program, shown in examples:
            command = [sys.executable, "-c", program]
            assert subprocess.check_output(command, env=variables, text=True, timeout=300) == shown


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


def product_sources():
    """The text of each Rust file that is no test."""
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [it for it in subfolders if it not in ("tests", "target") and it[0] != "."]
        for name in names:
            if name.endswith(".rs") and name != "tests.rs":
                yield Path(folder, name).read_text().split("#[cfg(test)]\nmod tests {")[0]


def warning_codes(source):
    codes = re.findall(r'Warning::new\(\s*"(\w+)"', source)
    # A code may wait in a list, beside its message.
    codes += re.findall(r'(?:warnings|remarks)\s*\.(?:push|extend)\([^;"]*\("(\w+)", ', source)
    if re.search(r"Warning::new\(\s*code\b", source):
        # The code comes from elsewhere in the file: a constant, or the start of a call or a tuple.
        # A counter's name is no code, and nor is a column's, which its type follows.
        starts = r"&str = |(?<!count)(?<!counter)\(\s*"
        codes += re.findall(rf'(?:{starts})"([a-z]+(?:_[a-z]+)+)"[,;](?! [A-Z])', source)
    return codes


def test_the_reference_explains_every_warning_and_no_other():
    in_sources = {code for source in product_sources() for code in warning_codes(source)}
    section = (ROOT / "docs/reference.md").read_text().split("\n## Warnings\n")[1].split("\n## ")[0]
    # A row has a code, its meaning, and what to do.
    explained = re.findall(r"^\| `(\w+)` \| [^|]+ \| [^|]+ \|$", section, re.MULTILINE)
    assert sorted(explained) == sorted(in_sources)


def test_the_generated_references_are_current():
    generate = [sys.executable, ROOT / "docs/references.py", "--check"]
    subprocess.run(generate, check=True, env=os.environ | {"CRISOL_NATS_SERVER": NATS_SERVER})
