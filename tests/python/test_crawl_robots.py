"""The documents that the publisher's robots.txt withholds."""

import pytest
from crawling import counts, document, publish
from logs import codes
from publisher import ROBOTS

DAY = "2015-03-02"


def withhold(site, *names):
    rules = ["User-agent: *", "Disallow: /diario_boe/xml.php?"]
    for name in names:
        rules += [f"Disallow: /diario_boe/txt.php?id={name}", f"Disallow: /*{name}.pdf$"]
    site.put(ROBOTS, "\r\n".join(rules).encode())


def marked(user):
    return [row["id"] for row in user.run("sql", "select id from boe where withheld")["rows"]]


def test_a_named_document_is_not_fetched_until_its_name_is_taken_out(user_anywhere, site):
    user, names = user_anywhere, publish(site, "20150302", count=12)
    # The ids of two others start with this one's.
    withhold(site, names[1], "BOE-A-1999-1")
    others = sorted(set(names) - {names[1]})

    crawled = user.crawl(DAY)
    assert user.asked_for() == ["20150302", *others]
    assert site.requests[0].name == ROBOTS
    [warning] = crawled["warnings"]
    assert (warning["code"], warning["message"][:13]) == ("documents_withheld", "1 document(s)")
    day = user.days()[DAY]
    assert (day["status"], day["withheld"], day["missing"]) == ("complete", [names[1]], [])
    assert user.run("verify", "boe")["gaps"] == []
    assert user.warnings() == ["documents_withheld"]
    assert counts(user.crawl(DAY, "--refresh")) == [0, 0, 11]

    withhold(site)
    user.crawl(DAY)
    assert user.asked_for() == ["20150302", names[1]]
    assert (user.days()[DAY]["withheld"], user.warnings(), marked(user)) == ([], [], [])


def test_a_stored_document_that_is_named_later_is_kept_and_marked(user_anywhere, site):
    user, names = user_anywhere, publish(site, "20150302")
    user.crawl(DAY)
    added = user.run("search", "", "boe", "--with", "added_at")["rows"]
    withhold(site, names[0], "BOE-A-2016-7")
    assert counts(user.crawl(DAY)) == [0, 0, 0]
    assert (marked(user), user.asked_for(), user.statuses()) == (names[:1], [], ["complete"])
    assert user.run("search", "", "boe", "--with", "added_at")["rows"] == added

    (user.folder / "own.xml").write_bytes(document("BOE-A-2016-7", "20160104"))
    user.run("ingest", "boe", user.folder / "own.xml")
    user.run("compact", "boe")
    # A mirror with no robots.txt says nothing of the publisher's wishes.
    del site.files[ROBOTS]
    user.crawl(DAY)
    assert sorted(marked(user)) == [names[0], "BOE-A-2016-7"]

    withhold(site)
    user.crawl(DAY)
    assert marked(user) == []


def test_a_document_that_could_not_be_fetched_stops_being_a_gap_once_it_is_named(user, site):
    lost, *_ = publish(site, "20150302")
    del site.files[lost]
    user.crawl(DAY, exits=3)
    withhold(site, lost)
    publish(site, "20150303")
    user.crawl("2015-03-03")
    assert (user.statuses(), user.days()[DAY]["withheld"]) == (["complete"] * 2, [lost])


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (503, b"", "HTTP 503"),
        (429, b"", "HTTP 429"),
        (200, b"User-agent: *\nDisallow: /", "forbids"),
    ],
)
def test_nothing_is_fetched_while_robots_txt_is_unknown_or_forbids_it(
    user, site, status, body, cause
):
    publish(site, "20150302")
    site.faults = {ROBOTS: lambda exchange: exchange.reply(status, body)}
    [refusal] = user.crawl(DAY, "--retries", "0", exits=3)["refused"]
    assert (refusal["source"], cause in refusal["message"]) == ("robots.txt", True)
    assert (user.asked_for(), user.statuses()) == ([], ["not_crawled"])


def test_a_file_of_the_real_ones_size_is_read_whole(user, site):
    first, *others = publish(site, "20150302")
    withhold(site, *(f"BOE-B-2001-{n}" for n in range(7000)), first)
    assert codes(user.crawl(DAY)) == ["documents_withheld"]
    assert user.ids() == others
