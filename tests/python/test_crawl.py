"""What a crawl fetches, and what it records."""

import datetime
import json
import os
import pty
import shutil
import signal
import time
import zoneinfo
from xml.etree import ElementTree

import duckdb
import pytest
from crawling import counts, document, publish
from publisher import item, section, summary
from rig import ROOT, wait_until

# Each is as the first version to write its format left it. Never make one again.
STORED = ROOT / "tests" / "stored" / "crawled"


def days_ago(days):
    today = datetime.datetime.now(zoneinfo.ZoneInfo("Europe/Madrid")).date()
    return today - datetime.timedelta(days)


def test_recorded_replies_give_a_whole_day_and_one_with_named_gaps(user_anywhere, site, real_data):
    user, listed = user_anywhere, {}
    for day in ("20251010", "20251015"):
        path = real_data / "summaries" / f"api-{day}.xml"
        site.put(day, path.read_bytes())
        listed[day] = {i.findtext("identificador") for i in ElementTree.parse(path).iter("item")}
    at_hand = {path.stem: path for path in (real_data / "documents").glob("BOE-?-2025-*.xml")}
    for name, path in at_hand.items():
        site.put(name, path.read_bytes())
    missing = listed["20251015"] - set(at_hand)

    crawled = user.crawl("2025-10-10..2025-10-15", exits=3)
    assert counts(crawled) == [160 + 157, 0, 0]
    assert {refusal["source"] for refusal in crawled["refused"]} == missing
    assert user.statuses() == ["complete", *["no_gazette"] * 4, "incomplete"]
    [gap] = user.run("verify", "boe", exits=3)["gaps"]
    assert (gap["from"], set(gap["missing"])) == ("2025-10-15", missing)
    assert user.warnings() == ["incomplete_days", "no_gazette_on_weekday"]
    assert user.warnings("--to", "2025-10-10") == []

    user.run("export", "boe", user.folder / "out")
    exported = {path.stem: path.read_bytes() for path in (user.folder / "out").rglob("*.xml")}
    stored = listed["20251010"] | listed["20251015"] - missing
    assert exported == {name: at_hand[name].read_bytes() for name in stored}

    for name in missing:
        site.put(name, document(name, "20251015"))
    assert counts(user.crawl("2025-10-10..2025-10-15")) == [67, 0, 0]
    assert user.asked_for() == sorted(["20251011", "20251013", "20251014", "20251015", *missing])
    verified = user.run("verify", "boe")
    assert verified["gaps"] == []
    # The days between did have gazettes, as the issue numbers show.
    assert [warning["code"] for warning in verified["warnings"]] == [
        "missed_edition",
        "no_gazette_on_weekday",
    ]
    assert user.warnings() == ["no_gazette_on_weekday"]


def test_every_item_of_every_edition_counts_however_it_is_nested(user, site):
    names = [f"BOE-A-2015-{n}" for n in range(5)]
    wrapped = f"<texto><epigrafe>{item(names[1])}</epigrafe></texto>"
    ordinary = section("1", names[:1], wrapped + item("BOE-A-2015-9", has_xml=False))
    ordinary += section("5B", [names[2], names[0]], item(names[2], has_xml=False))
    extra = f'<seccion codigo="1">{item(names[3])}</seccion>{item(names[4])}'
    site.put("20150301", summary("20150301", {52: extra, 51: ordinary}))
    for name in names:
        site.put(name, document(name, "20150301"))

    crawled = user.crawl("2015-03-01")
    assert crawled["days"] == [{"status": "complete", "count": 1}]
    assert [warning["code"] for warning in crawled["warnings"]] == ["items_without_xml"]
    assert user.asked_for() == ["20150301", *names]
    assert user.warnings() == ["items_without_xml"]
    day = user.days()["2015-03-01"]
    assert (day["editions"], day["without_xml"]) == (["52", "51"], ["BOE-A-2015-9"])


def test_documents_with_no_text_are_stored_and_counted(user, site):
    names = publish(site, "19680302")
    for name, text in zip(names, ["", " <img src=''/> "], strict=False):
        site.put(name, document(name, "19680302", text))
    [warning] = user.crawl("1968-03-02")["warnings"]
    assert (warning["code"], warning["message"][:13]) == ("documents_without_text", "2 document(s)")
    assert (user.ids(), user.statuses()) == (names, ["complete"])


def test_a_second_run_fetches_nothing_and_refresh_replaces_what_changed(user_anywhere, site):
    user, names = user_anywhere, publish(site, "20151231") + publish(site, "20160102", number=1)
    assert counts(user.crawl("2015-12-31..2016-01-02")) == [6, 0, 0]
    assert counts(user.crawl("2015-12-31..2016-01-02")) == [0, 0, 0]
    assert user.asked_for() == []

    site.put(names[0], document(names[0], "20151231", "corregido"))
    assert counts(user.crawl("2015-12-31..2016-01-02", "--refresh")) == [0, 1, 5]
    assert user.run("search", "corregido", "boe")["total"] == 1

    del site.files["20151231"]
    [refusal] = user.crawl("2015-12-31", "--refresh", exits=3)["refused"]
    assert "listed a gazette before" in refusal["message"]
    assert user.statuses() == ["complete", "no_gazette", "complete"]


def test_ingested_documents_are_not_fetched_and_can_fill_a_gap(user, site):
    first, second, third = publish(site, "20150302")
    del site.files[third]
    for name in (first, third):
        (user.folder / f"{name}.xml").write_bytes(document(name, "20150302"))
    user.run("ingest", "boe", user.folder / f"{first}.xml")
    user.crawl("2015-03-02", exits=3)
    assert user.asked_for() == ["20150302", second, third]
    user.run("ingest", "boe", user.folder / f"{third}.xml")
    assert user.statuses() == ["complete"]


def test_a_daily_crawl_catches_late_editions_and_missed_runs(user, site):
    old, recent, skipped, today = (f"{days_ago(n):%Y%m%d}" for n in (3, 2, 1, 0))
    publish(site, old)
    names = publish(site, recent)
    user.crawl(f"{old}..{recent}")

    site.put(recent, summary(recent, {1: section("1", names), 2: section("1", ["BOE-A-1"])}))
    site.put("BOE-A-1", document("BOE-A-1", recent))
    names = publish(site, skipped)
    user.crawl("today")
    assert user.asked_for() == sorted([recent, skipped, today, "BOE-A-1", *names])
    assert user.statuses() == ["complete", "complete", "complete", "no_gazette"]

    publish(site, today)
    assert counts(user.crawl(f"today..{days_ago(-400).year}")) == [3, 0, 0]
    assert user.statuses() == ["complete"] * 4


def test_a_daily_crawl_warns_of_a_pause_too_long_to_catch_up_on(user, site):
    for day in (days_ago(20), days_ago(0)):
        publish(site, f"{day:%Y%m%d}")
    user.crawl(str(days_ago(20)))
    [warning] = user.crawl("today")["warnings"]
    assert f"19 day(s): {days_ago(19)}..{days_ago(1)}" in warning["message"]


def test_no_gazette_is_doubted_on_any_day_but_sunday(user, site):
    assert "warnings" not in user.crawl("2015-01-04")
    publish(site, "20150102")
    [warning] = user.crawl("2015-01-01..2015-01-02")["warnings"]
    assert (warning["code"], "2015-01-01" in warning["message"]) == ("no_gazette_on_weekday", True)
    codes = [warning["code"] for warning in user.run("verify", "boe")["warnings"]]
    assert codes == ["missed_edition", "days_not_crawled", "no_gazette_on_weekday"]


def test_a_weekday_with_no_gazette_is_asked_again_unless_issue_numbers_prove_it(
    user_anywhere, site
):
    user = user_anywhere
    for day, number in {"20150302": 52, "20150304": 53, "20150306": 55}.items():
        publish(site, day, number=number)
    user.crawl("2015-03-01..2015-03-06")
    assert [day for day, row in user.days().items() if row["doubtful"]] == ["2015-03-05"]
    assert user.warnings() == ["no_gazette_on_weekday"]
    assert user.warnings("--to", "2015-03-04") == []

    names = publish(site, "20150305", number=54)
    user.crawl("2015-03-01..2015-03-06")
    assert (user.asked_for(), user.warnings()) == (["20150305", *names], [])
    user.crawl("2015-03-01..2015-03-06")
    assert user.asked_for() == []


def test_days_before_the_archive_are_never_asked_for_nor_taken_for_empty(user, site):
    names = publish(site, "19600901")
    crawled = user.crawl("1960-08-30..1960-09-01")
    assert user.asked_for() == ["19600901", *names]
    assert [warning["code"] for warning in crawled["warnings"]] == ["before_archive"]
    assert [(row["status"], row["count"]) for row in crawled["days"]] == [
        ("complete", 1),
        ("before_archive", 2),
    ]
    assert user.statuses("1960-08-31..1960-09-01") == ["before_archive", "complete"]
    assert (user.warnings(), user.warnings("--from", "1955")) == ([], ["before_archive"])
    assert "before 1960-09-01" in user.run("crawl", "1960-03", exits=2)["error"]["message"]


def test_the_section_codes_of_old_summaries_work(user, site):
    names = {code: f"BOE-B-1985-{code}" for code in ("5", "6A", "6B", "6C")}
    sections = "".join(section(code, [name]) for code, name in names.items())
    site.put("19850304", summary("19850304", {54: sections}))
    for name in names.values():
        site.put(name, document(name, "19850304"))
    for typed, codes in (("VI.B", ["6B"]), ("6", ["6A", "6C"]), ("5", ["5"])):
        user.crawl("1985-03-04", "--section", typed)
        assert user.asked_for() == ["19850304", *(names[code] for code in codes)]
    assert user.statuses() == ["complete"]


def test_sections_limit_a_crawl_and_the_record_says_so(user, site):
    names = {code: f"BOE-A-2015-{code}" for code in ("1", "2A", "2B", "3")}
    sections = "".join(section(code, [name]) for code, name in names.items())
    site.put("20150302", summary("20150302", {1: sections}))
    for name in names.values():
        site.put(name, document(name, "20150302"))

    user.crawl("2015-03-02", "--section", "II")
    assert user.ids() == [names["2A"], names["2B"]]
    assert user.warnings() == ["partial_days"]
    user.crawl("2015-03-02", "--section", "2b")
    assert user.asked_for() == []
    user.crawl("2015-03-02", "--section", "3")
    day = user.days()["2015-03-02"]
    assert (day["status"], day["sections"]) == ("partial", ["2", "3"])
    user.crawl("2015-03-02")
    assert user.asked_for() == ["20150302", names["1"]]
    assert (user.statuses(), user.warnings()) == (["complete"], [])


def test_days_that_were_never_crawled_are_listed_and_warned_of_if_asked_about(user, site):
    for day in ("20150302", "20150305", "20160302"):
        publish(site, day)
        user.crawl(day)
    gaps = [(gap["from"], gap["to"]) for gap in user.run("verify", "boe")["gaps"]]
    assert gaps == [("2015-03-03",) * 2, ("2015-03-04",) * 2, ("2015-03-06", "2016-03-01")]
    assert user.warnings() == user.warnings("--from", "2016-03-02") == []
    for scope in (["--from", "2015-03-05"], ["--from", "2017"], ["--to", "2014"]):
        assert user.warnings(*scope) == ["days_not_crawled"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_crawl_keeps_what_it_had_and_owes_the_rest(user_anywhere, site, stop):
    user = user_anywhere
    names = [name for day in ("02", "03", "04") for name in publish(site, f"201503{day}")]
    site.faults = {"20150304": lambda exchange: exchange.rfile.read(1)}
    process = user.start("crawl", "2015-03-02..2015-03-04", "--rate", "10", "--patience", "5m")
    wait_until(lambda: "20150304" in user.asked_for())
    if stop == signal.SIGKILL:
        wait_until(lambda: user.ids() == names[:6])
    time.sleep(1)  # For the last replies to be read.
    process.send_signal(stop)
    process.communicate()
    assert process.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[stop]
    assert user.statuses() == ["complete", "complete", "not_crawled"]
    assert user.warnings() == ["incomplete_days"]

    site.faults = {}
    user.crawl("2015-03-02..2015-03-04")
    assert user.asked_for() == ["20150304", *names[6:]]


def test_crawls_at_once_lose_nothing_of_each_other(user_anywhere, site):
    days = [f"2015030{n}" for n in range(1, 6)]
    names = [name for day in days for name in publish(site, day)]
    crawls = [user_anywhere.start("crawl", f"{day}..{days[-1]}", "--rate", "inf") for day in days]
    assert sum(json.loads(crawl.communicate()[0])["added"] for crawl in crawls) == len(names)
    assert (user_anywhere.ids(), user_anywhere.statuses()) == (names, ["complete"] * 5)


@pytest.mark.parametrize("damaged", ["segment", "days_2015", "coverage"])
def test_dropping_damage_reopens_its_days(user, site, damaged):
    names = publish(site, "20150302")
    user.crawl("2015-03-02")
    folder = user.folder / "data/datasets/boe"
    manifest = json.loads((folder / "manifest.json").read_text())
    file = folder / (manifest["lists"] | {"segment": manifest["segments"][0]})[damaged]["file"]
    file.write_bytes(file.read_bytes()[:-1] + b"?")

    assert user.run("verify", "boe", exits=3)["error"]["code"] == "damaged"
    user.run("verify", "boe", "--drop-damaged", exits=3 if damaged == "segment" else 0)
    expected = {"segment": "incomplete", "days_2015": "not_crawled", "coverage": "complete"}
    assert user.statuses("2015-03-02") == [expected[damaged]]
    user.crawl("2015-03-02")
    assert (user.ids(), user.statuses(), user.warnings()) == (names, ["complete"], [])


def test_a_terminal_shows_days_documents_rate_and_time_left(user, site):
    publish(site, "20150302", count=12)
    screen, terminal = pty.openpty()
    user.variables |= {"TERM": "xterm"}
    process = user.start("crawl", "2015-03-02", "--rate", "10", stderr=terminal)
    process.communicate()
    shown = os.read(screen, 1 << 20).decode(errors="ignore")
    assert all(part in shown for part in ("day 1/1", " documents", "/s", " left")), shown


@pytest.mark.parametrize("stored", list(STORED.iterdir()), ids=lambda p: p.name)
def test_a_stored_record_opens_and_its_gaps_can_be_filled(user, site, stored):
    folder = shutil.copytree(stored, user.folder / "data/datasets/boe")
    statuses = ["no_gazette", "complete", "incomplete", "incomplete", "partial"]
    assert user.statuses() == statuses
    assert user.warnings() == ["incomplete_days", "partial_days", "reader_outdated"]
    file = json.loads((folder / "manifest.json").read_text())["lists"]["days_2015"]["file"]
    read = duckdb.read_parquet(str(folder / file)).select("status, len(ids), missing").fetchall()
    assert read[1:3] == [("complete", 3, []), ("incomplete", 3, ["BOE-A-2015-03032"])]

    for day in ("20150303", "20150304", "20150305"):
        publish(site, day)
    assert counts(user.crawl("2015-03-01..2015-03-05")) == [7, 0, 0]
    assert user.run("verify", "boe")["gaps"] == []
