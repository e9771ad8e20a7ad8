"""A watch on a folder, as files and rules come and go, and as it is killed."""

import asyncio
import contextlib
import itertools
import json
import os
import random
import time

from logs import Desk, codes, event, fired, rule
from rig import Cluster, request, wait_until

ONCE = ["watch", "drop", "--once", "--settle", "10ms"]


@contextlib.contextmanager
def watching(desk, *options):
    with open(desk.folder / "watch.log", "a") as log:
        watch = desk.start("watch", "drop", *options, out=log)
    try:
        yield lambda: (desk.folder / "watch.log").read_text()
        assert watch.poll() is None
    finally:
        watch.kill()
        watch.wait()


def alerts(desk):
    return fired({"rows": []} | desk.ask("alerts", exits=None))


def test_files_are_taken_oldest_first_once_and_left_as_they_are(desk_anywhere):
    desk = desk_anywhere
    desk.write("drop/lighthouse.yml", "regex: faro")
    for age, (name, word) in enumerate([("a", "faro"), ("c", "mar"), ("b", "faro")]):
        os.utime(desk.write(f"drop/{name}.xml", event(age, F=word)), (0, 1000 - age))
    desk.write("drop/bad.evtx", "not a log")
    before = {path: path.stat().st_mtime for path in (desk.folder / "drop").iterdir()}
    lines = desk.run(*ONCE, exits=2).splitlines()[-3:]
    assert [line.split("/")[-1] for line in lines] == [
        "b.xml: 1 new alert in 1 event",
        "c.xml: no new alerts in 1 event",
        "a.xml: 1 new alert in 1 event",
    ]
    assert before == {path: path.stat().st_mtime for path in (desk.folder / "drop").iterdir()}

    (desk.folder / "drop/bad.evtx").unlink()
    (desk.folder / "drop/c.xml").unlink()
    assert desk.ask(*ONCE)["searched"] == 0
    desk.write("drop/a.xml", event(0, F="faro") + event(9, F="faro"))
    assert fired(desk.ask(*ONCE)) == [("lighthouse", 9)]
    assert [row["events"] for row in desk.ask("alerts", "--files")["rows"]] == [2, 1]
    assert desk.ask("alerts", "--by", "rule")["rows"] == [{"rule": "lighthouse", "count": 3}]
    assert desk.ask("alerts", "--level", "high")["total"] == 0
    assert desk.ask("alerts", "--to", "2029")["total"] == 0
    assert desk.ask("search", "faro", "alerts")["total"] == 3


def test_a_rule_files_name_narrows_its_rules_only_when_asked(desk):
    for name in ["Security", "payroll", "Application", "anywhere"]:
        desk.write(f"drop/{name}.yml", "regex: x")
    desk.write("drop/System.yml", rule("service", {"F": "x"}, logsource={"service": "system"}))
    desk.write("drop/Security_0412.xml", event(1, channel="Other", F="x"))
    desk.write("drop/pc7-Payroll.xml", event(2, channel="Other", F="x"))
    desk.write("drop/Seguridad.xml", event(5, F="x"))
    desk.write("drop/forwarded.xml", event(3, channel="System", F="x"))
    desk.write("drop/system 2.xml", event(4, channel="", F="x"))
    wide = desk.ask(*ONCE, "--into", "wide")
    assert codes(wide) == []
    assert {rule["rule"]: rule["count"] for rule in wide["rules"]} == {
        **dict.fromkeys(["Security", "payroll", "Application", "anywhere"], 5),
        "service": 2,
    }

    answer = desk.ask(*ONCE, "--pair-by-name")
    assert codes(answer) == []
    assert [it for it in fired(answer) if it[0] != "anywhere"] == [
        *[("Security", 1), ("payroll", 2), ("service", 3), ("service", 4), ("Security", 5)]
    ]
    assert desk.ask("alerts", "--by", "rule")["rows"][0] == {"rule": "anywhere", "count": 5}


def test_it_waits_for_a_copy_and_follows_the_rules(desk):
    desk.write("rules/word.yml", "regex: faro")
    (desk.folder / "drop").mkdir()
    with watching(desk, "--rules", "rules", "--settle", "3s") as log:
        with open(desk.folder / "drop/slow.xml", "w") as copy:
            for letter in event(1, F="faro"):
                print(letter, end="", file=copy, flush=True)
                time.sleep(0.012)
        wait_until(lambda: "slow.xml" in log())
        assert log().count("slow.xml:") == 1 and "lost" not in log()

        desk.write("rules/word.yml", "regex: (")
        desk.write("drop/next.xml", event(2, F="mar"))
        wait_until(lambda: "the new files wait" in log())
        desk.write("rules/word.yml", "regex: mar")
        wait_until(lambda: alerts(desk) == [("word", 1), ("word", 2)])


def test_a_crash_at_any_write_loses_and_repeats_nothing(desk):
    desk.write("drop/word.yml", "regex: faro")
    for number in itertools.count():
        desk.write(f"drop/{number}.xml", event(number, F="faro"))
        crashing = desk.start(*ONCE, FAILPOINTS=f"durable-write={number}*off->return(crash)")
        crashing.communicate()
        desk.ask(*ONCE)
        assert alerts(desk) == [("word", it) for it in range(number + 1)]
        if crashing.returncode == 0:
            break
    assert number > 3


def test_kill_9_loses_and_repeats_nothing(desk_anywhere):
    desk, dice = desk_anywhere, random.Random(3)
    desk.write("drop/word.yml", "regex: faro")
    for part in range(8):
        records = range(part * 200, part * 200 + 300)
        desk.write(f"drop/{part}.xml", "".join(event(it, it, F="faro") for it in records))
        with watching(desk, "--settle", "10ms"):
            time.sleep(dice.uniform(0.02, 0.3))
    assert codes(desk.ask(*ONCE)) == []
    assert alerts(desk) == [("word", it) for it in range(1700)]


def test_any_client_hears_the_alerts_and_can_ask_for_them(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("a")
        desk, rules = Desk(tmp_path, cluster), rule("it", {"F": "x"}, level="high", author="Me")
        desk.write("drop/rule.yml", rules)
        desk.ask("ingest", "logs", desk.write("drop/log.xml", event(1, F="x") + event(2)))

        async def listen(client):
            heard = await client.subscribe("crisol.alerts.>")
            await client.flush()
            await asyncio.to_thread(desk.ask, *ONCE)
            message = await heard.next_msg(30)
            stored = await request(client, "crisol.ask.alerts", {"level": "high"})
            found = await request(client, "crisol.ask.detect", {"dataset": "logs", "rules": rules})
            assert message.subject == "crisol.alerts.high"
            assert [json.loads(message.data)] == stored["rows"]
            assert (fired(found), found["rows"][0]["author"]) == ([("it", 1)], "Me")
            # A path is only text, which is no rule.
            body = {"dataset": "logs", "rules": str(tmp_path / "drop/rule.yml")}
            assert "no rule can be run" in str(await request(client, "crisol.ask.detect", body))

        cluster.with_client(listen)
