"""Standing searches in the console: who may do what, feeds, links, and what runs by itself."""

import re
from contextlib import ExitStack
from xml.etree import ElementTree

import feedparser
import pytest
from channels import arrive, listed, name, part
from console import SCRIPT, add_user, serve
from crawling import publish, recent_day
from rig import wait_until

ANA = "ana@example.org"
FORM = {"dataset": "boe", "name": "faros", "q": "faro"}


@pytest.fixture
def team(desk, inbox):
    """The console, and clients for an administrator, two readers and a stranger."""
    arrive(desk, {0: "nada"})
    tokens = [add_user(desk, "ana", "", "--mail", ANA), add_user(desk, "luis", "")]
    with serve(desk, **inbox.variables) as console, ExitStack() as stack:
        clients = [console.client(), *map(console.client, [*tokens, None])]
        yield [stack.enter_context(client) for client in clients]


def add(http, **fields):
    added = http.post("/-/follow/new", data=FORM | fields)
    assert added.status_code == 303, added.text
    return added.headers["location"]


def test_a_reader_has_own_searches_and_cannot_aim_the_server(desk, team, hook):
    admin, ana, luis, stranger = team
    for fields in [{"mail": "other@example.org"}, {"webhook": hook.url}]:
        assert ana.post("/-/follow/new", data=FORM | fields).status_code == 403
    assert ana.post("/-/follow", data={"dataset": "boe", "daily": 1}).status_code == 403
    for request in ["follow_list", "follow_step"]:
        body = {"step": "status"} if request == "follow_step" else {}
        assert ana.post(f"/api/v1/{request}", json=body).status_code == 403
    own = add(ana, mail_me=1)
    add(luis, mail_me=1)
    assert [row["channels"] for row in desk.ask("follow", "list")["rows"]] == [[ANA], []]
    for path in [own, f"{own}/edit", f"{own}?format=csv"]:
        assert [http.get(path).status_code for http in team] == [200, 200, 404, 401]
    assert luis.post(own, data={"change": "remove"}).status_code == 404
    assert luis.post(f"{own}/edit", data=FORM).status_code == 404
    assert own + '"' not in luis.get("/-/follow").text
    assert hook.url not in admin.get(f"/-/follow/new?dataset=boe&webhook={hook.url}").text

    admin.post(f"{own}/edit", data=FORM | {"mail": ANA, "webhook": hook.url})
    assert "a-secret-path" not in ana.get(own).text + ana.get(f"{own}/edit").text
    ana.post(f"{own}/edit", data=FORM | {"name": "cabos", "q": "cabo"})
    cabos = listed(desk)["cabos"]
    assert (cabos["owner"], cabos["query"], len(cabos["channels"])) == ("ana", "cabo", 1)
    desk.run("user", "remove", "ana")
    assert list(listed(desk)) == ["faros"]


def test_serve_runs_the_searches_and_its_mail_has_links_that_need_no_login(desk, team, inbox):
    admin, ana, _, stranger = team
    own = add(ana, mail_me=1)
    add(admin, name="more", mail=ANA)
    arrive(desk, {number: "faro" for number in range(1, 26)})
    wait_until(lambda: inbox.mails)
    (mail,) = inbox.take()
    assert mail["Subject"] == "2 searches: 50 new matches"
    assert "25 unread" in ana.get("/-/follow").text
    ana.post(own, data={"read": 24})
    assert ana.get(own).text.count("tag unread") == 1

    everything, leave = (
        re.search(rf"http\S+/-/{it}/\S+", part(mail))[0] for it in ["matches", "unsubscribe"]
    )
    assert ANA not in stranger.get(everything).text
    assert len(stranger.get(everything, params={"format": "json"}).json()["rows"]) == 25
    assert stranger.get(everything[:-1] + "x").status_code == 404
    assert ANA in stranger.get(leave).text
    assert [row["channels"] for row in listed(desk).values()] == [[ANA], [ANA]]
    stranger.post(leave)
    assert [row["channels"] for row in listed(desk).values()] == [[ANA], []]
    assert "used already" in stranger.post(leave).text


def test_one_click_takes_an_address_off_every_search(desk, team, inbox):
    admin, _, _, stranger = team
    for search in ["a", "b"]:
        add(admin, name=search, mail=f"{ANA}, luis@example.org")
    desk.variables |= inbox.variables
    desk.run("follow", "test", "a", "--console-url", str(admin.base_url))
    mail = next(mail for mail in inbox.take() if mail["To"] == ANA)
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.search("<(http[^>]*)>", mail["List-Unsubscribe"])[1]
    stranger.post(link, data={"List-Unsubscribe": "One-Click"})
    assert [row["channels"] for row in listed(desk).values()] == [["luis@example.org"]] * 2


def test_a_feed_is_atom_and_its_text_stays_text(desk, team):
    admin, _, _, stranger = team
    search = "</title> & <b>faros</b>"
    add(admin, name=search)
    path = desk.ask("follow", "show", search)["rows"][0]["feed"]
    assert feedparser.parse(stranger.get(path).content).entries == []
    arrive(desk, {1: f"faro {SCRIPT} ]]>"}, title="<i>Acto</i>")
    desk.write("plain/2.txt", "Nota\nfaro \x08 \uffff")
    desk.run("ingest", "boe", "plain")
    desk.run("follow", "run")
    reply = stranger.get(path)
    ElementTree.fromstring(reply.content)
    feed = feedparser.parse(
        reply.content, response_headers=dict(reply.headers), sanitize_html=False
    )
    assert (feed.bozo, feed.version, feed.feed.title) == (False, "atom10", search)
    (entry,) = (entry for entry in feed.entries if entry.link.endswith(name(1)))
    assert (entry.title, len({entry.id for entry in feed.entries})) == ("<i>Acto</i>", 2)
    assert "<b>faro</b>" in entry.content[0].value and "<script" not in entry.content[0].value
    assert stranger.get("/-/feed/" + "0" * 32).status_code == 404


def test_an_admin_turns_the_daily_crawl_on_and_it_gives_one_message(desk, site, hook):
    arrive(desk, {0: "nada"})
    names = publish(site, recent_day(0), 12)
    with serve(desk, CRISOL_BASE_URL=site.url) as console, console.client() as admin:
        add(admin, q="texto", webhook=hook.url)
        admin.post("/-/follow", data={"dataset": "boe", "daily": 1})
        wait_until(lambda: hook.posts)
        assert "Turn off" in admin.get("/-/follow").text
    assert [sorted(row["id"] for row in post["rows"]) for post in hook.take()] == [sorted(names)]
    assert [request.name for request in site.requests].count(recent_day(0)) == 1
