"""Every stored alert reaches listeners, whatever dies between storing and publishing it."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from urllib.parse import unquote

import nats
import pytest
from logs import Desk, codes, event, fired, rule
from rig import ENVIRONMENT, ROOT, Cluster, wait_until
from test_security import login, secured  # noqa: F401

ONCE = ["watch", "drop", "--rules", "rules.yml", "--once", "--settle", "10ms"]
RULES = rule("grave", {"F": "x"}, level="high") + rule("slight", {"F": "y"}, level="low")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def lab(cluster):
    desk = Desk(cluster.folder, cluster)
    desk.write("rules.yml", RULES)
    return desk


@contextlib.contextmanager
def listening(cluster):
    """The messages that a plain subscriber has heard so far."""
    heard, is_ready, is_done = [], threading.Event(), threading.Event()

    async def keep(message):
        heard.append(message)

    async def ignore(_):
        pass

    async def listen():
        patient = {"max_reconnect_attempts": -1, "reconnect_time_wait": 0.05, "error_cb": ignore}
        async with await nats.connect(cluster.url, **patient) as client:
            await client.subscribe("crisol.alerts.>", cb=keep)
            await client.flush()
            is_ready.set()
            await asyncio.to_thread(is_done.wait)

    thread = threading.Thread(target=lambda: asyncio.run(listen()))
    thread.start()
    try:
        assert is_ready.wait(30)
        yield heard
    finally:
        is_done.set()
        thread.join()


def records(heard):
    return [json.loads(message.data)["record_id"] for message in heard]


def drop(desk, *numbers, word="x", folder="drop"):
    events = "".join(event(number, number, F=word) for number in numbers)
    desk.write(f"{folder}/{numbers[0]}.xml", events)


def waiting_lists(desk):
    """How many lists of unpublished alerts there are, beside the one list of checked files."""
    files = [row["file"] for row in desk.ask("verify", "alerts", "--no-cache")["rows"]]
    return sum(file.startswith("lists/") for file in files) - 1


def settle(desk, heard):
    """All that was published has been heard once a later alert has."""
    wait_until(lambda: waiting_lists(desk) == 0)
    drop(desk, 999_999)
    assert codes(desk.ask(*ONCE)) == []
    wait_until(lambda: records(heard[-1:]) == [999_999])
    return records(heard[:-1])


def kill(*processes):
    for process in processes:
        process.kill()
        process.communicate()


def start_storing(desk, *numbers):
    """A watch whose alerts have just been stored."""
    drop(desk, *numbers)
    watch = desk.start(*ONCE)
    wait_until(lambda: desk.ask("alerts", exits=None).get("total") == len(numbers))
    return watch


def test_a_watch_that_is_killed_need_not_come_back(cluster, lab):
    cluster.start_server()
    cluster.start_node("a", FAILPOINTS="alerts-stored=1*sleep(4000)")
    with listening(cluster) as heard:
        kill(start_storing(lab, 1, 2))
        assert heard == []
        wait_until(lambda: len(heard) == 2)
        assert settle(lab, heard) == [1, 2]


@pytest.mark.parametrize(("moment", "times"), [("alerts-stored", 1), ("alerts-sent", 2)])
def test_another_node_publishes_for_a_coordinator_that_is_killed(cluster, lab, moment, times):
    cluster.start_server()
    cluster.start_node("a", FAILPOINTS=f"{moment}=pause")
    with listening(cluster) as heard:
        watch = start_storing(lab, 1, 2)
        wait_until(lambda: len(heard) == 2 * (times - 1))
        kill(watch, cluster.processes["a"])
        cluster.start_node("b")
        cluster.start_node("c")
        wait_until(lambda: len(heard) == 2 * times)
        stored = lab.ask("alerts", "--with", "id")["rows"]
        assert settle(lab, heard) == [1, 2] * times
    told = [json.loads(it.data) | {"id": it.headers["Nats-Msg-Id"]} for it in heard[:-1]]
    assert told == stored * times


@pytest.mark.parametrize("watch_lives", [True, False])
def test_alerts_that_are_stored_as_nats_dies_are_published_when_it_is_back(
    cluster, lab, watch_lives
):
    cluster.start_server()
    cluster.start_node("a", FAILPOINTS="alerts-stored=1*sleep(4000)")
    with listening(cluster) as heard:
        watch = start_storing(lab, 1, 2)
        kill(cluster.processes["nats"], *([] if watch_lives else [watch]))
        wait_until(lambda: "job has ended job" in "".join(watch_lines(cluster)))
        assert heard == []
        cluster.start_server()
        if watch_lives:
            watch.communicate()
            assert watch.returncode == 0
        wait_until(lambda: len(heard) == 2)
        assert settle(lab, heard) == [1, 2]


def watch_lines(cluster):
    return [line for line in cluster.log("a").splitlines() if 'kind="watch"' in line]


def test_a_forbidden_level_waits_and_the_others_come_once(cluster, lab):
    def config(denied):
        rights = f'{{ publish: {{ deny: "{denied}" }} }}'
        return f"authorization {{ users: [{{ user: a, password: b, permissions: {rights} }}] }}"

    cluster.start_server(config("crisol.alerts.low"))
    cluster.url = lab.variables["CRISOL_SERVER"] = cluster.url.replace("//", "//a:b@")
    cluster.start_node("a")
    with listening(cluster) as heard:
        for number in range(10):
            drop(lab, 100 + number, word="y")
            drop(lab, number)
            assert codes(lab.ask(*ONCE)) == ["not_yet_published"]
        wait_until(lambda: "alerts wait to be published" in cluster.log("a"))
        assert (records(heard), waiting_lists(lab)) == (list(range(10)), 8)

        settings = cluster.folder / "nats.conf"
        settings.write_text(settings.read_text().replace("crisol.alerts.low", "other"))
        os.kill(cluster.processes["nats"].pid, signal.SIGHUP)
        assert sorted(settle(lab, heard)) == [*range(10), *range(100, 110)]


def test_two_watches_and_a_long_turn_repeat_nothing(cluster, lab):
    cluster.start_server()
    cluster.start_node("a")
    cluster.start_node("b")
    many = "".join(rule(f"r{number}", {"F": "z"}) for number in range(21))
    lab.write("rules.yml", RULES + many)
    drop(lab, *range(1000), word="z")
    drop(lab, 2000, 2001, folder="other")
    with listening(cluster) as heard:
        for watch in [
            lab.start(*ONCE, out=subprocess.DEVNULL),
            lab.start("watch", "other", *ONCE[2:]),
        ]:
            watch.communicate()
            assert watch.returncode == 0
        assert waiting_lists(lab) == 0
        assert len(settle(lab, heard)) == 21_002
    stored = [row["id"] for row in lab.ask("alerts", "--with", "id")["rows"]]
    assert sorted(message.headers["Nats-Msg-Id"] for message in heard) == sorted(stored)


def test_the_headers_name_the_dataset_and_hold_any_id(cluster, lab):
    cluster.start_server()
    cluster.start_node("a")
    lab.write("rules.yml", rule("Añil: 100%41\r\nX: y", {"F": "x"}))
    drop(lab, 1)
    with listening(cluster) as heard:
        turn = lab.ask(*ONCE, "--into", "east")
        wait_until(lambda: heard)
    [stored] = lab.ask("alerts", "--dataset", "east", "--with", "id")["rows"]
    headers = {name: unquote(value) for name, value in heard[0].headers.items()}
    assert headers == {"Crisol-Dataset": "east", "Nats-Msg-Id": stored["id"]}
    assert [json.loads(heard[0].data)] == turn["rows"]
    assert "unpublished" not in turn


@pytest.mark.parametrize("origin", ["the release", "no cluster", "this cluster"])
def test_restored_alerts_are_not_published_again(cluster, lab, origin):
    cluster.start_server()
    cluster.start_node("a")
    home = lab if origin == "this cluster" else Desk(cluster.folder)
    if origin == "the release":
        shutil.copytree(ROOT / "tests/stored/events/format-2", home.folder / "data/datasets")
    else:
        drop(home, 1, 2, folder="earlier")
        home.ask("watch", "earlier", *ONCE[2:])
    total = home.ask("alerts")["total"]
    home.run("export", "alerts", "backup")
    home.run("drop", "alerts", "--yes")
    with listening(cluster) as heard:
        lab.run("ingest", "alerts", "backup")
        assert lab.ask("alerts")["total"] == total > 0
        drop(lab, 999_999)
        lab.ask(*ONCE)
        wait_until(lambda: heard)
        assert records(heard) == [999_999]
    lists = [it for it in lab.ask("verify", "alerts")["rows"] if it["file"].startswith("lists/")]
    assert len(lists) == (2 if origin == "the release" else 1)


def test_next_since_gives_each_alert_once(desk_anywhere):
    desk = desk_anywhere
    desk.write("rules.yml", RULES)
    (desk.folder / "drop").mkdir()
    desk.ask(*ONCE)
    since = desk.ask("alerts")["next_since"]
    # Later turns have earlier events, and their segments are merged as they pile up.
    for number in range(60, 0, -10):
        drop(desk, number, number + 1)
        desk.ask(*ONCE)
        news = desk.ask("alerts", "--added-since", since)
        assert fired(news) == [("grave", number), ("grave", number + 1)]
        since = news["next_since"]
    nothing = desk.ask("alerts", "--added-since", since)
    assert (nothing["rows"], nothing["next_since"]) == ([], since)
    assert "next_since" not in desk.ask("alerts", "--limit", "11")
    assert desk.run("alerts").startswith("time ")


def test_an_analyst_who_was_away_catches_up(secured, tmp_path):  # noqa: F811
    admin = Desk(tmp_path, secured)
    admin.variables |= login(secured, "admin")
    admin.write("rules.yml", RULES)
    bookmark, printed = tmp_path / "bookmark", admin.write("printed", "")

    def listen():
        variables = ENVIRONMENT | login(secured, "analyst1") | {"CRISOL_SERVER": secured.url}
        with open(printed, "a") as out:
            example = [sys.executable, ROOT / "examples/listen.py", bookmark]
            return subprocess.Popen(example, env=variables, stdout=out)

    def wait_for_the_bookmark():
        latest = admin.ask("alerts")["next_since"]
        wait_until(lambda: bookmark.exists() and bookmark.read_text() == latest)

    for away, present in [((), (1,)), ((2, 3), (4,))]:
        if away:
            drop(admin, *away)
            admin.ask(*ONCE)
        listener = listen()
        try:
            drop(admin, *present)
            admin.ask(*ONCE)
            wait_for_the_bookmark()
        finally:
            kill(listener)
    alerts = [json.loads(line) for line in printed.read_text().splitlines()]
    assert alerts == admin.ask("alerts", "--with", "id")["rows"]
    assert len(alerts) == 4
