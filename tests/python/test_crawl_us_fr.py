"""Crawling the Federal Register, from a server on loopback that answers as its API does."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import key_of
from crawling import counts
from logs import codes

DAY, LIST = "2024-03-14", "/api/v1/documents"


def notice(number):
    body = "<PREAMB><AGENCY>OFFICE OF LIGHTS</AGENCY><SUBJECT>Lamps</SUBJECT><P>Text.</P></PREAMB>"
    filed = f"<FRDOC>[FR Doc. {number.replace('-', '–')} Filed 3-13-24; 8:45 am]</FRDOC>"
    return f"<NOTICE>{body}{filed}</NOTICE>".encode()


def path_of(number, day=DAY):
    return f"/documents/full_text/xml/{day.replace('-', '/')}/{number}.xml"


class Api(dict):
    """It stands for the server's table of faults, and so sees every request."""

    def __init__(self, site):
        self.site, self.days, self.page_size, self.alter = site, {}, 1000, lambda reply: reply
        site.faults = self

    def get(self, name, usual):
        return self.answer if name.startswith(LIST) else super().get(name, usual)

    def publish(self, number, day=DAY, xml=None, **keys):
        listed = {"document_number": number, "publication_date": day, "type": "Notice"}
        listed["full_text_xml_url"] = f"https://www.federalregister.gov{path_of(number, day)}"
        self.days.setdefault(day, []).append(listed | keys)
        self.site.put(path_of(number, day), xml or notice(number))

    def answer(self, exchange):
        query = urlsplit(exchange.path).query
        asked = parse_qs(query)
        listed = self.days.get(asked["conditions[publication_date][is]"][0], [])
        page, reply = int(asked.get("page", [1])[-1]), {"count": len(listed)}
        if listed:
            shown = listed[(page - 1) * self.page_size :][: self.page_size]
            reply["results"] = [{key: it[key] for key in asked["fields[]"]} for it in shown]
        if page * self.page_size < len(listed):
            reply["next_page_url"] = f"{self.site.url}{LIST}?{query}&format=json&page={page + 1}"
        altered = self.alter(reply)
        status, body = (
            altered if isinstance(altered, tuple) else (200, json.dumps(altered).encode())
        )
        exchange.reply(status, body)


@pytest.fixture
def api(site):
    api = Api(site)
    for number in range(5):
        api.publish(f"2024-0{number}")
    return api


def crawl(user, period=DAY, *options, exits=0):
    return user.crawl(period, "--gazette", "us-fr", "--retries", "0", *options, exits=exits)


def statuses(user, *period):
    return [day["status"] for day in user.run("days", "us_fr", *period)["rows"]]


def test_a_crawl_follows_the_pages_dates_each_document_and_fetches_it_once(user_anywhere, api):
    user, api.page_size = user_anywhere, 2
    api.publish("2024-9", "2024-03-15", full_text_xml_url=None)
    crawled = crawl(user, "2024-03-14..2024-03-17")
    assert counts(crawled) == [5, 0, 0] and codes(crawled) == ["items_without_xml"]
    assert statuses(user) == ["complete", "complete", "no_gazette", "no_gazette"]
    assert {row["date"] for row in user.run("find", "lamps", "us_fr")["rows"]} == {DAY}
    crawl(user, "2024-03-14..2024-03-17")
    assert user.asked_for() == []
    assert counts(crawl(user, DAY, "--refresh")) == [0, 0, 5]
    user.run("export", "us_fr", user.folder / "out")
    user.run("ingest", "again", user.folder / "out")
    assert user.run("days", "again")["rows"] == user.run("days", "us_fr")["rows"]
    assert "not boe" in user.crawl("2015-03-14", "--into", "us_fr", exits=2)["error"]["message"]


def test_only_a_working_day_without_documents_is_doubted(user, api):
    assert codes(crawl(user, "2024-07-04")) == []
    assert codes(crawl(user, "2024-07-05")) == ["no_gazette_on_weekday"]


def test_a_section_is_typed_as_its_type(user, api):
    api.publish("2024-7", type="Proposed Rule")
    assert counts(crawl(user, DAY, "--section", "proposed rules")) == [1, 0, 0]
    assert statuses(user) == ["partial"]


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda _: (200, b"<html>Request access</html>"), "not the API's list"),
        (lambda _: (200, b"{}"), "count"),
        (lambda reply: (200, json.dumps(reply).encode()[:-9]), "not the API's list"),
        (lambda _: (404, b'{"count": 0}'), "404"),
        (lambda _: (400, b'{"errors": {"publication_date": "is invalid"}}'), "is invalid"),
        (lambda _: (503, b""), "503"),
        (lambda reply: reply | {"count": 6}, "counts 6"),
        (lambda _: {"count": 5}, "counts 5"),
        (lambda it: it | {"results": [{"document_number": "../1"}]}, "for its number"),
        (
            lambda it: it | {"results": [it["results"][0] | {"publication_date": "2024-01-02"}]},
            "2024-01-02",
        ),
    ],
)
def test_a_bad_list_leaves_a_gap_that_the_next_crawl_fills(user, api, alter, cause):
    api.alter = alter
    assert cause in crawl(user, exits=3)["refused"][0]["message"]
    assert statuses(user) == ["incomplete"]
    api.alter = lambda reply: reply
    assert counts(crawl(user)) == [5, 0, 0] and statuses(user) == ["complete"]


def test_a_page_that_leads_back_to_itself_ends(user, api):
    query = f"conditions[publication_date][is]={DAY}&fields[]=document_number"
    api.alter = lambda it: it | {"count": 9, "next_page_url": f"{api.site.url}/elsewhere?{query}"}
    assert "counts 9" in crawl(user, exits=3)["refused"][0]["message"]
    assert [name.startswith(LIST) for name in user.asked_for()] == [True, True]


@pytest.mark.parametrize(
    "body", [b"<html>Busy</html>", notice("2024-77"), notice("2024-01")[:-20], b""]
)
def test_a_bad_document_is_not_stored(user, api, body):
    api.site.put(path_of("2024-01"), body)
    assert counts(crawl(user, exits=3)) == [4, 0, 0]
    assert user.run("days", "us_fr")["rows"][0]["missing"] == ["2024-01"]


def test_recorded_replies_and_real_documents_are_read(user, api, real_gazettes):
    folder = real_gazettes / "us-federal-register"
    for key in key_of(folder)[::12]:
        number, day = key["document_number"], key["publication_date"]
        api.publish(number, day, (folder / key["file"]).read_bytes())
        crawl(user, day)
        assert user.run("show", number, "us_fr")["rows"][0]["date"] == day
    api.site.put(path_of("2024-31396", "2024-12-31"), notice("2024-31396"))
    for name, day, added in [("one-day", "2024-12-31", 1), ("empty", "2024-12-29", 0)]:
        api.alter = lambda _, name=name: (200, (folder / f"api/list-{name}.json").read_bytes())
        assert counts(crawl(user, day)) == [added, 0, 0]
