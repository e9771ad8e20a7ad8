"""Mail and webhooks, against a real mail server and a receiver."""

import re
import threading
from html.parser import HTMLParser

import pytest
from channels import SENDER, Receiver, arrive, certificate, listed, mail_server, name, part
from console import EXAMPLES, SCRIPT, add_user
from logs import event, rule
from rig import free_port, wait_until
from standardwebhooks import Webhook, WebhookVerificationError

ANA, LUIS = "ana@example.org", "luis@example.org"


@pytest.fixture
def desk(desk, inbox):
    desk.variables |= inbox.variables
    arrive(desk, {0: "nada"})
    return desk


def follow(desk, search, query, *options):
    return desk.ask("follow", "add", search, query, "boe", *options)["rows"][0]


def tags(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(html)
    return found


def test_each_recipient_gets_one_mail_a_run_in_their_language(desk, inbox):
    follow(desk, "faros", "faro", "--mail", ANA, "--mail", "Ana@Example.org")
    follow(desk, "cabos", "cabo", "--mail", ANA)
    follow(desk, "señales", "faro", "--mail", LUIS, "--language", "es")
    arrive(desk, {1: "El faro de Málaga", 2: "un cabo", 3: "otro cabo"})
    desk.run("follow", "run")
    desk.run("follow", "run")
    ana, luis = sorted(inbox.take(), key=lambda mail: mail["To"])
    assert (ana["From"], ana["Subject"]) == (SENDER, "2 searches: 3 new matches")
    assert (luis["To"], luis["Subject"]) == (LUIS, "señales: 1 coincidencia nueva")
    assert "El faro de Málaga" in part(luis) and "14/03/2030" in part(luis)
    assert re.search("El <b[^>]*>faro</b> de", part(luis, "html"))
    for kind in ["plain", "html"]:
        assert all(f"id={name(number)}" in part(ana, kind) for number in [1, 2, 3])
        assert "crisol follow unsubscribe" in part(ana, kind) and "Fuente: " in part(ana, kind)
    assert ana["List-Unsubscribe"] == f"<mailto:{SENDER}?subject=unsubscribe>"

    desk.run("follow", "unsubscribe", ANA, "cabos")
    desk.run("follow", "unsubscribe", LUIS)
    arrive(desk, {4: "faro y cabo"})
    desk.run("follow", "run")
    assert [mail["Subject"] for mail in inbox.take()] == ["faros: 1 new match"]


def test_a_webhook_is_signed_and_its_text_stays_text(desk, inbox, hook):
    search = f"<!channel> @all {SCRIPT}"[:100]
    secret = follow(desk, search, "faro", "--webhook", hook.url, "--mail", ANA)["webhook_secret"]
    arrive(
        desk, {1: f"faro {SCRIPT}"}, title="[pulse](http://example.org) <!here>\nBcc: x@example.org"
    )
    desk.run("follow", "run")
    (post,) = hook.posts
    assert Webhook(secret).verify(post.raw, dict(post.headers)) == post.json
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(post.raw.replace(b"faro", b"cabo"), dict(post.headers))
    assert (post.json["search"], post.json["delivery"]) == (search, post.headers["webhook-id"])
    assert post.json["rows"] == desk.ask("follow", "matches", search)["rows"]
    assert name(1) in post.json["text"]
    assert not re.search(r"[<>]|@\w|]\(", post.json["text"])
    (mail,) = inbox.take()
    assert (mail["Subject"], mail["Bcc"]) == (f"{search}: 1 new match", None)
    assert not tags(part(mail, "html")) & {"script", "img"}
    assert "a-secret-path" not in desk.run("follow", "list")


def test_a_crawl_of_old_years_gives_a_count_and_a_link(desk, inbox, hook):
    follow(desk, "faros", "faro", "--mail", ANA, "--webhook", hook.url)
    arrive(desk, {9000: "faro de hoy"})
    arrive(desk, {number: "faro" for number in range(1, 700)}, day="19850102")
    desk.run("follow", "run", "--console-url", "https://example.org/gazette")
    (mail,), (post,) = inbox.take(), hook.take()
    assert mail["Subject"] == "faros: 700 new matches"
    assert part(mail).count("* Acto") == 20 and "faro de hoy" in part(mail)
    assert "680 more not listed here. See them all: https://example.org/gazette/-/matches/" in part(
        mail
    )
    assert (post["total"], len(post["rows"]), post["link"] in part(mail)) == (700, 500, True)
    assert desk.ask("follow", "matches", "faros")["total"] == 700


def test_a_digest_waits_for_its_day(desk, inbox):
    follow(desk, "faros", "faro", "--mail", ANA, "--every", "week")
    for number in [1, 2]:
        arrive(desk, {number: "faro"})
        desk.run("follow", "run")
    assert (inbox.take(), listed(desk)["faros"]["undelivered"]) == ([], 2)
    follow(desk, "faros", "faro", "--mail", ANA, "--replace")
    add_user(desk, "ana", "another long password", "--replace")
    desk.run("follow", "run")
    assert [mail["Subject"] for mail in inbox.take()] == ["faros: 2 new matches"]


def test_a_channel_that_is_down_loses_nothing_and_holds_up_no_other(desk, inbox, hook):
    port, others_are_served = free_port(), threading.Event()
    with Receiver() as slow:
        follow(desk, "faros", "faro", "--webhook", slow.url, "--webhook", hook.url)
        follow(desk, "mailed", "faro", "--mail", ANA, "--mail", LUIS)
        slow.on_post = lambda _: others_are_served.wait(60) and 302
        inbox.on_mail = lambda mail: mail["To"] == ANA and "451 later"
        arrive(desk, {1: "faro"})
        with desk.start("follow", "run") as running:
            wait_until(lambda: hook.posts and inbox.mails)
            others_are_served.set()
            assert "a-secret-path" not in "".join(running.communicate())
        assert running.returncode == 3
        faros, mailed = listed(desk).values()
        assert (faros["status"], faros["undelivered"]) == ("failing", 1)
        assert "302" in faros["problem"] and "451" in mailed["problem"]

        arrive(desk, {2: "faro"})
        desk.run("follow", "run", "--smtp", f"smtp://127.0.0.1:{port}", exits=3)
        slow.on_post = inbox.on_mail = lambda _: None
        desk.run("follow", "run")
        assert slow.take_ids() == hook.take_ids() == [name(1), name(2)]
        assert len({post.json["delivery"] for post in slow.attempts[:3]}) == 1
    subjects = sorted((mail["To"], mail["Subject"][8]) for mail in inbox.take())
    assert subjects == [(ANA, "2"), (LUIS, "1"), (LUIS, "1")]
    assert [row["status"] for row in listed(desk).values()] == ["ok", "ok"]


def test_follow_test_sends_a_sample_and_records_nothing(desk, inbox, hook):
    follow(desk, "faros", "faro", "--mail", ANA, "--webhook", hook.url)
    before = listed(desk)
    desk.run("follow", "test", "faros")
    assert inbox.take()[0]["Subject"].startswith("[Test] faros")
    assert [(post["test"], len(post["rows"])) for post in hook.take()] == [(True, 1)]
    assert (
        "no mail server"
        in desk.ask("follow", "test", "faros", "--smtp", "", exits=3)["error"]["message"]
    )
    assert listed(desk) == before


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_tls_is_verified_and_a_password_never_goes_without_it(desk, inbox, scheme, option):
    follow(desk, "faros", "faro", "--mail", ANA)
    context, trusted = certificate(desk.folder)

    def send(server, host="127.0.0.1", login="ana:p%40ss@", **variables):
        url = f"{scheme}://{login}{host}:{server.port}"
        with desk.start("follow", "test", "faros", CRISOL_SMTP=url, **variables) as process:
            assert "p%40ss" not in "".join(process.communicate())
        return process.returncode

    assert (send(inbox), inbox.logins, inbox.mails) == (3, [], [])
    with mail_server(**{option: context}) as secure:
        assert send(secure) == send(secure, login="") == 3
        assert send(secure, host="localhost", SSL_CERT_FILE=trusted) == 3
        assert (secure.logins, secure.mails) == ([], [])
        assert send(secure, SSL_CERT_FILE=trusted) == 0
        assert (secure.logins, len(secure.mails)) == ([("ana", "p@ss")], 1)


def test_a_watch_sends_each_alert_once_through_the_same_channels(desk, inbox, hook):
    watch = ["watch", EXAMPLES / "events", "--rules", EXAMPLES / "rules", "--once"]
    watch += ["--mail", ANA, "--webhook", hook.url]
    hook.on_post = lambda _: 503
    desk.run(*watch, exits=3)
    hook.on_post = lambda _: None
    desk.run(*watch)
    desk.run(*watch)
    alerts = desk.ask("alerts", "--with", "id")["rows"]
    assert alerts and hook.take_ids() == sorted(row["id"] for row in alerts)
    (mail,) = inbox.take()
    assert mail["Subject"] == f"watch alerts: {len(alerts)} new alerts"
    assert all(row["rule"] in part(mail) for row in alerts)


def test_a_changed_search_loses_no_match_and_no_recipient(desk, inbox):
    follow(desk, "faros", "faro", "--mail", LUIS)
    arrive(desk, {1: "un faro"})
    follow(desk, "faros", "cabo", "--replace", "--mail", ANA)
    follow(desk, "faros", "cabo OR isla", "--replace")
    arrive(desk, {2: "un cabo"})
    desk.run("follow", "run")
    (mail,) = inbox.take()
    assert mail["To"] == ANA and name(1) in part(mail) and name(2) in part(mail)
    assert "corrected" not in part(mail)
    arrive(desk, {2: "un cabo y una isla"})
    desk.run("follow", "run")
    assert "corrected since you were told" in part(inbox.take()[0])
    follow(desk, "faros", "cabo", "--replace", "--no-recipients")
    arrive(desk, {3: "otro cabo"})
    desk.run("follow", "run")
    assert not inbox.take()


def test_a_users_new_address_takes_over(desk, inbox):
    add_user(desk, "ana", "a long password", "--mail", LUIS)
    follow(desk, "faros", "faro", "--owner", "ana", "--mail", LUIS)
    arrive(desk, {1: "un faro"})
    add_user(desk, "ana", "a long password", "--mail", ANA, "--replace")
    desk.run("follow", "run")
    assert [mail["To"] for mail in inbox.take()] == [ANA]


def test_a_watch_does_not_undo_an_unsubscription(desk, inbox):
    (desk.folder / "logs").mkdir()
    desk.write("logs/a.xml", event(1))
    desk.write("rule.yml", rule("any", {"EventID": 1}))
    watch = ["watch", "logs", "--rules", "rule.yml", "--once", "--mail", ANA, "--mail", LUIS]
    desk.run(*watch)
    assert len(inbox.take()) == 2
    desk.run("follow", "unsubscribe", LUIS)
    desk.write("logs/b.xml", event(2))
    desk.run(*watch)
    assert [mail["To"] for mail in inbox.take()] == [ANA]
