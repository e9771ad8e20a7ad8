"""Processes that die or race, and crawls that fail: nothing is missed, and silence is explained."""

import itertools
import shutil
import signal
from datetime import datetime

import pytest
from channels import arrive, listed, matched, name, part
from crawling import publish, recent_day
from logs import Desk, codes
from publisher import ROBOTS
from rig import ROOT, wait_until

ANA = "ana@example.org"


def prepare(desk, inbox, hook):
    desk.variables |= inbox.variables
    arrive(desk, {0: "nada"})
    desk.run("follow", "add", "faros", "faro", "boe", "--mail", ANA, "--webhook", hook.url)
    arrive(desk, {1: "faro", 2: "faro", 3: "cabo"})


def check_delivered_with_one_id(desk, inbox, hook):
    """Gives how many repeats there were."""
    posts, mails = hook.take(), inbox.take()
    assert matched(desk, "faros") == [1, 2]
    assert len({post["delivery"] for post in posts}) == 1
    assert len({mail["Message-ID"] for mail in mails}) == 1
    assert [row["id"] for row in posts[-1]["rows"]] == [name(1), name(2)]
    assert mails[-1]["Subject"] == "faros: 2 new matches"
    assert listed(desk)["faros"]["undelivered"] == 0
    return len(posts) + len(mails) - 2


@pytest.mark.parametrize("fault", ["crash", "full"])
def test_a_fault_on_each_side_of_every_write_loses_nothing(tmp_path, inbox, hook, fault):
    prepare(Desk(tmp_path / "start"), inbox, hook)
    repeats = []
    for writes in itertools.count():
        desk = Desk(shutil.copytree(tmp_path / "start", tmp_path / str(writes)))
        desk.variables |= inbox.variables
        failpoints = f"durable-write={writes}*off->return({fault})"
        with desk.start("follow", "run", FAILPOINTS=failpoints) as process:
            process.communicate()
        assert process.returncode in (0, 3, -signal.SIGABRT)
        desk.run("follow", "run")
        repeats.append(check_delivered_with_one_id(desk, inbox, hook))
        if process.returncode == 0:
            break
    assert len(repeats) > 15 and repeats[0] == repeats[-1] == 0 and max(repeats) > 0


@pytest.mark.parametrize("is_accepted", [False, True])
@pytest.mark.parametrize("channel", ["mail", "webhook"])
def test_a_process_that_is_killed_in_a_delivery_sends_the_same_again(
    desk, inbox, hook, channel, is_accepted
):
    prepare(desk, inbox, hook)
    server, event, refusal = (
        (inbox, "on_mail", "451 no") if channel == "mail" else (hook, "on_post", 500)
    )
    running = []

    def kill(_):
        wait_until(lambda: running)
        running[0].kill()
        return None if is_accepted else refusal

    setattr(server, event, kill)
    with desk.start("follow", "run") as process:
        running.append(process)
        assert process.wait() == -signal.SIGKILL
    setattr(server, event, lambda _: None)
    desk.run("follow", "run")
    assert check_delivered_with_one_id(desk, inbox, hook) >= is_accepted


def test_of_several_processes_one_delivers_and_another_takes_over(desk_anywhere, inbox, hook):
    desk = desk_anywhere
    prepare(desk, inbox, hook)
    for process in [desk.start("follow", "run") for _ in range(4)]:
        assert process.communicate() and process.returncode == 0
    assert check_delivered_with_one_id(desk, inbox, hook) == 0

    arrive(desk, {4: "faro"})
    running = []
    hook.on_post = lambda _: (wait_until(lambda: running), running[0].kill(), 500)[-1]
    with desk.start("follow", "run") as process:
        running.append(process)
        process.wait()
    hook.on_post = lambda _: None
    desk.run("follow", "run")
    assert hook.take_ids() == [name(4)]


def test_runs_beside_an_ingest_miss_nothing(desk, hook):
    arrive(desk, {0: "nada"})
    desk.run("follow", "add", "faros", "faro", "boe", "--webhook", hook.url)
    for number in range(1, 13):
        with desk.start("follow", "run") as running:
            arrive(desk, {number: "faro"})
            running.communicate()
    desk.run("follow", "run")
    assert hook.take_ids() == sorted(name(number) for number in range(1, 13))


@pytest.fixture
def crawled(desk, site, inbox, hook):
    """The last crawl was six days ago. Each day since has one document."""
    desk.variables |= inbox.variables | {"CRISOL_BASE_URL": site.url}
    site.names = {ago: publish(site, recent_day(ago), 1, number=50 - ago)[0] for ago in range(7)}
    first = datetime.strptime(recent_day(6), "%Y%m%d")
    desk.run("crawl", f"{first:%Y-%m-%d}", "--rate", "inf")
    options = ["--mail", ANA, "--webhook", hook.url]
    assert codes(desk.ask("follow", "add", "all", "texto", "boe", *options)) == [
        "matches_may_be_missing"
    ]
    return desk


def crawl(desk, exits=0):
    desk.run("follow", "run", "--crawl", "--rate", "inf", exits=exits)


def test_recipients_are_told_once_of_gaps_and_again_when_they_are_healed(
    crawled, site, inbox, hook
):
    desk = crawled
    desk.run("follow", "run")
    site.faults[site.names[3]] = lambda exchange: exchange.reply(404)
    crawl(desk, exits=3)
    crawl(desk, exits=3)
    assert listed(desk)["all"]["status"] == "incomplete"
    site.faults.clear()
    crawl(desk)
    crawl(desk)
    mails = inbox.take()
    assert [mail["Subject"] for mail in mails] == [
        "all: matches may be missing",
        "all: 5 new matches",
        "all: 1 new match; up to date again",
    ]
    assert "These days are incomplete" in part(mails[1])
    assert [post.json["status"] for post in hook.posts] == ["incomplete", "incomplete", "healed"]
    assert hook.take_ids() == sorted(site.names[ago] for ago in range(6))


def test_a_crawl_that_fails_with_no_gap_is_told_too_and_any_crawl_heals_it(crawled, site, inbox):
    desk = crawled
    crawl(desk)
    site.faults[ROBOTS] = lambda exchange: exchange.reply(403)
    site.faults[recent_day(0)] = lambda exchange: exchange.reply(200, b"<html>Mantenimiento</html>")
    crawl(desk, exits=3)
    crawl(desk, exits=3)
    site.faults.clear()
    desk.run("crawl", "today", "--rate", "inf")
    desk.run("follow", "run")
    found, failed, healed = inbox.take()
    assert (found["Subject"], healed["Subject"]) == ("all: 6 new matches", "all: up to date again")
    assert "The crawl of the gazette has failed" in part(failed)


def test_somebodys_own_files_are_never_crawled_into(desk, site):
    arrive(desk, {1: "faro"}, dataset="mine")
    desk.run("follow", "add", "faros", "faro", "mine")
    assert codes(desk.ask("follow", "run", "--crawl", "--base-url", site.url)) == ["not_crawled"]
    assert site.requests == []


def test_stored_searches_go_on_from_their_marks(desk, inbox):
    """The fixture has a match that was sent, one that is owed, and a document not yet checked."""
    shutil.copytree(ROOT / "tests/stored/follow/format-4", desk.folder / "data/datasets")
    desk.variables |= inbox.variables
    searches = listed(desk)
    assert [(it["matches"], it["undelivered"], it["status"]) for it in searches.values()] == [
        (2, 1, "failing"),
        (1, 0, "ok"),
        (0, 0, "paused"),
    ]
    desk.run("follow", "resume", "sums")
    desk.run("follow", "run")
    assert [matched(desk, search) for search in searches] == [[1, 2, 3], [1], [3]]
    assert [mail["Subject"] for mail in inbox.take()] == ["faros: 2 coincidencias nuevas"]
    desk.run("verify", "_follow")
