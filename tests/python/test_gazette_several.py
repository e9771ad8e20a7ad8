"""Several datasets in one question."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from channels import arrive
from console import EXAMPLES, serve


def pairs(answer):
    return [(row["dataset"], row["id"]) for row in answer["rows"]]


@pytest.fixture
def two(desk_anywhere):
    """They share some ids and dates."""
    arrive(desk_anywhere, {n: f"faro de Eva Sol Rey {n}" for n in range(1, 5)}, dataset="north")
    arrive(desk_anywhere, {n: "faro faro" for n in range(3, 7)}, dataset="south")
    return desk_anywhere


def test_the_answer_is_that_of_each_with_a_column_that_says_which(two):
    alone = [
        (it, row["id"]) for it in ["north", "south"] for row in two.ask("find", "faro", it)["rows"]
    ]
    for sort in ["newest", "oldest", "relevance"]:
        question, paged, after = ["find", "faro", "north,south", "--sort", sort], [], []
        whole = two.ask(*question)
        for _ in alone:
            page = two.ask(*question, "--limit", "1", *after)
            paged, after = paged + pairs(page), ["--after", page["cursor"]]
        assert paged == pairs(whole) and sorted(paged) == sorted(alone) and not page["cursor"]
    assert sorted(pairs(two.ask("search", "faro", "north,south"))) == sorted(alone)
    counts = [{"dataset": "north", "count": 4}, {"dataset": "south", "count": 4}]
    assert two.ask("find", "faro", "north,south", "--by", "dataset")["rows"] == counts
    assert two.ask("find", "faro", "north,south", "--facets")["by_dataset"] == counts
    two.write("names.txt", "Eva Sol Rey")
    assert {it for it, _ in pairs(two.ask("screen", "names.txt", "south,north"))} == {"north"}
    assert whole["searched"] == 8 and "dataset" not in two.ask("find", "faro", "north")["rows"][0]


def test_what_cannot_ask_several_says_so(two):
    two.run("ingest", "logs", EXAMPLES / "events")
    for question, cause in [
        (["show", "BOE-A-2030-3", "north,south"], "one dataset"),
        (["report", "pardons", "north,south"], "one dataset"),
        (["search", "a", "north,logs"], "holds events"),
        (["find", "a", "north,west"], "west"),
        (["find", "a", "north,south", "--after-commit", "1"], "own commits"),
    ]:
        assert cause in two.ask(*question, exits=2)["error"]["message"]


def test_the_console_asks_them_together_and_keeps_other_kinds_secret(two):
    two.run("ingest", "logs", EXAMPLES / "events")
    with (
        serve(two, "--public") as console,
        console.client(token=None, follow_redirects=True) as client,
    ):
        page = client.get("/-/search?dataset=north&dataset=south&q=faro").text
        links = re.findall(r'href="(/(?:north|south)/doc/[^"]*)"', page)
        assert len(links) == 8 and page.count('class="coverage') == 2
        assert "north%2Csouth?q=faro" in client.get(links[0].replace("&#38;", "&")).text
        screened = client.post("/north,south/screen", files={"names": (None, "Eva Sol Rey")})
        assert screened.text.count('href="/north/doc/') == 4
        asked = [{"query": "a", "dataset": ["north", other]} for other in ["logs", "nope"]]
        hidden, absent = (client.post("/api/v1/find", json=it).json()["error"] for it in asked)
        assert str(hidden).replace("logs", "nope") == str(absent)
        assert client.get("/north,logs").status_code == 404


def test_today_is_each_gazettes_own(desk):
    """Madrid and Washington have different days for six hours of each."""
    zones = {"boe": "Europe/Madrid", "us_fr": "America/New_York"}
    issue = (EXAMPLES / "other/FR-2031-03-14.xml").read_text()
    days = {name: datetime.now(ZoneInfo(zone)) for name, zone in zones.items()}
    arrive(desk, {1: "faro"}, day=f"{days['boe']:%Y%m%d}")
    desk.write("fr.xml", issue.replace("Friday, March 14, 2031", f"{days['us_fr']:%A, %B %d, %Y}"))
    desk.run("ingest", "us_fr", "fr.xml", desk.write("README.md", "Notes"))
    assert desk.ask("describe", "us_fr")["gazette"] == "us-fr"
    found = desk.run(
        "find", "", "boe,us_fr", "--from=today", "--to=today", "--format=csv", exits=None
    )
    if all(datetime.now(ZoneInfo(zones[it])).date() == day.date() for it, day in days.items()):
        assert len(found.splitlines()) == 1 + 3
