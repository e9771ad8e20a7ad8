"""A publisher that misbehaves, and a crawler that does not."""

import gzip
import itertools
import socket
import ssl
import subprocess
import time

import pytest
from crawling import User, counts, document, publish
from publisher import ROBOTS, Publisher, api_reply, section, summary

PAGE = b"<!DOCTYPE html><html><body><p>Mantenimiento<br></body></html>"
QUICKLY = ["--retries", "1", "--patience", "2s"]


def replying(status, body=b"", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda exchange: exchange.reply(status, body, headers)


def in_turn(*faults):
    """And then as usual."""
    left = list(faults)
    return lambda exchange: left.pop(0)(exchange) if left else exchange.serve()


def half_of(exchange):
    whole = gzip.decompress(exchange.server.files[exchange.name])
    return whole[: len(whole) // 2]


def hang_up(exchange):
    exchange.reply(200, half_of(exchange), {"Content-Length": "99999"})
    exchange.close_connection = True


def endless(piece, pause):
    def reply(exchange):
        exchange.reply(200, b"<documento>", {"Content-Length": str(1 << 60)})
        while True:
            exchange.wfile.write(piece)
            time.sleep(pause)

    return reply


FAULTS = {
    "404": (replying(404, PAGE), "HTTP 404"),
    "429": (replying(429), "HTTP 429"),
    "500": (replying(500, PAGE), "HTTP 500"),
    "html": (replying(200, PAGE), "HTML page"),
    "empty": (replying(200), "it is empty"),
    "old error": (replying(200, b"<error><descripcion/></error>"), "its root is <error>"),
    "api error": (replying(200, api_reply(404, "No existe")), "<response>|404 No existe"),
    "half": (lambda exchange: exchange.reply(200, half_of(exchange)), "ends in the middle"),
    "hang-up": (hang_up, "cut short"),
    "bad gzip": (replying(200, b"<documento/>", Content_Encoding="gzip"), "garbled"),
    "endless": (endless(b" " * (1 << 20), 0), "over the limit"),
    "bomb": (
        replying(200, gzip.compress(b" " * (130 << 20), 1), Content_Encoding="gzip"),
        "over the limit",
    ),
    "loop": (lambda exchange: exchange.reply(302, b"", {"Location": exchange.path}), "redirects"),
    "stall": (lambda exchange: exchange.rfile.read(1), "timed out"),
    "another": (
        replying(200, document("BOE-A-2015-1", "20150303")),
        "another document|its root is <documento>",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_reply_is_named_and_never_stored_and_a_later_run_heals_it(user, site, name):
    fault, causes = FAULTS[name]
    unlisted, (lost, *others), last = (publish(site, f"2015030{n}") for n in (2, 3, 4))
    site.faults = {"20150302": fault, lost: fault}

    crawled = user.crawl("2015-03-02..2015-03-04", *QUICKLY, exits=3)
    assert [refusal["source"] for refusal in crawled["refused"]] == ["2015-03-02", lost]
    for refusal in crawled["refused"]:
        assert any(cause in refusal["message"] for cause in causes.split("|")), refusal
    assert user.ids() == others + last
    gaps = user.run("verify", "boe", exits=3)["gaps"]
    assert [(gap["from"], gap["missing"]) for gap in gaps] == [
        ("2015-03-02", []),
        ("2015-03-03", [lost]),
    ]

    site.faults = {}
    user.crawl("2015-03-02..2015-03-04")
    assert user.asked_for() == sorted(["20150302", "20150303", lost, *unlisted])
    assert user.statuses() == ["complete"] * 3


def test_a_reply_that_trickles_for_ever_is_given_up(user, site):
    [name] = publish(site, "20150302", count=1)
    site.faults = {name: endless(b" ", 0.02)}
    crawled = user.crawl("2015-03-02", "--retries", "0", "--patience", "500ms", exits=3)
    assert "timed out" in crawled["refused"][0]["message"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (summary("20150303", {1: section("1", ["BOE-A-2015-1"])}), "summary of 2015-03-03"),
        (summary("20150302", {1: ""}), "no item"),
        (summary("20150302", {1: section("1", ["../../x?y"])}), "for its id"),
    ],
)
def test_a_summary_that_cannot_be_right_proves_nothing(user, site, reply, cause):
    site.put("20150302", reply)
    assert cause in user.crawl("2015-03-02", exits=3)["refused"][0]["message"]
    assert (user.asked_for(), user.statuses()) == (["20150302"], ["incomplete"])


def test_a_document_that_the_reader_refuses_keeps_its_day_incomplete(user_anywhere, site):
    name, *_ = publish(site, "20150302")
    site.put(name, document(name, "ayer"))
    [refusal] = user_anywhere.crawl("2015-03-02", exits=3)["refused"]
    assert refusal["source"].endswith(name) and "not a date" in refusal["message"]
    assert user_anywhere.days()["2015-03-02"]["missing"] == [name]


@pytest.mark.parametrize("day", ["20150402", ""])
def test_a_document_of_another_day_than_its_summary_is_stored_with_a_warning(user, site, day):
    names = publish(site, "20150302")
    site.put(names[0], document(names[0], day))
    [warning] = user.crawl("2015-03-02")["warnings"]
    assert warning["code"] == "documents_misdated"
    assert warning["message"].startswith("1 document(s)") and "2015-03-02" in warning["message"]
    assert (user.ids(), user.statuses()) == (names, ["complete"])


def test_passing_faults_are_retried_and_retry_after_holds_every_request_back(user, site):
    names = publish(site, "20150302", count=6)
    site.faults = {
        "20150302": in_turn(replying(503), hang_up),
        names[0]: in_turn(replying(429, Retry_After="3")),
    }
    assert counts(user.crawl("2015-03-02", "--rate", "2")) == [6, 0, 0]
    sent_away = next(request.at for request in site.requests if request.name == names[0])
    assert [r.name for r in site.requests if 0 < r.at - sent_away < 3] == []
    assert user.asked_for().count("20150302") == 3


def test_a_long_retry_after_ends_the_crawl(user, site):
    site.faults = {"20150302": replying(429, Retry_After="86400")}
    user.crawl("2015-03", exits=3)
    assert "1440 minutes" in user.err
    assert user.asked_for() == ["20150301", "20150302"]


def test_a_site_that_forbids_everything_is_soon_left_alone(user, site):
    site.faults = {f"201503{day:02}": replying(403, PAGE) for day in range(1, 32)}
    user.crawl("2015-03", exits=3)
    assert ("forbids access" in user.err, len(user.asked_for())) == (True, 3)


def test_it_names_itself_keeps_to_its_rate_and_reuses_a_few_connections(user, site):
    publish(site, "20150302", count=30)
    started = time.monotonic()
    user.crawl("2015-03-02", "--rate", "20")
    assert all(request.at - started >= n / 20 for n, request in enumerate(site.requests))
    assert len({request.port for request in site.requests}) <= 4
    for request in site.requests:
        assert request.headers["User-Agent"].startswith("Crisol/")
        assert request.headers["Accept-Encoding"] == "gzip"


def test_only_the_base_url_is_asked_whatever_replies_say(user, site):
    with Publisher() as other:
        first, second = publish(site, "20150302", count=2)
        listed = gzip.decompress(site.files["20150302"])
        site.put("20150302", listed.replace(b"https://www.boe.es", other.url.encode()))
        site.faults = {
            first: in_turn(lambda exchange: exchange.reply(301, b"", {"Location": exchange.path})),
            second: replying(302, Location=other.url),
        }
        [refusal] = user.crawl("2015-03-02", exits=3)["refused"]
        assert "another site" in refusal["message"]
        assert (user.ids(), other.requests) == ([first], [])


def test_proxy_variables_are_obeyed(user, site):
    with Publisher() as proxy:
        names = publish(proxy, "20150302")
        user.variables["http_proxy"] = proxy.url
        user.crawl("2015-03-02")
        assert (user.ids(), site.requests) == (names, [])
        user.variables["NO_PROXY"] = "127.0.0.1"
        user.crawl("2015-03-03")
        assert user.asked_for() == ["20150303"]


def test_https_needs_a_certificate_that_is_trusted(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -days 1"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = [*request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site = Publisher()
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.url = site.url.replace("http", "https")
    with site:
        user, names = User(tmp_path, site), publish(site, "20150302")
        refused = user.crawl("2015-03-02", "--retries", "0", exits=3)["refused"]
        assert "certificate" in refused[0]["message"]
        user.variables["SSL_CERT_FILE"] = str(certificate)
        user.crawl("2015-03-02")
        assert user.ids() == names


def test_a_site_that_is_down_ends_the_crawl_soon(user):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        crawled = user.crawl("2015", "--base-url", url, "--retries", "0", exits=3)
    assert "cannot reach" in user.err
    days = [(status, len(list(run))) for status, run in itertools.groupby(user.statuses())]
    assert days == [("not_crawled", 365)]
    assert [(row["status"], row["count"]) for row in crawled["days"]] == days


def test_a_site_that_goes_down_ends_the_crawl_soon(user, site):
    def close_and_reply(exchange):
        site.shutdown()
        site.socket.close()
        exchange.reply(404, b"", {"Connection": "close"})

    site.faults = {ROBOTS: close_and_reply}
    user.crawl("2015", "--retries", "0", exits=3)
    assert "cannot reach" in user.err
    assert user.statuses() == ["incomplete"] * 3 + ["not_crawled"] * 362


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["2015-02-30"], "not a date"),
        (["14/03/2015"], "year first"),
        (["2016..2015"], "is after"),
        (["9999"], "in the future"),
        (["1661"], "before 1960"),
        (["2015", "--section", "9"], "not a section"),
        (["2015", "--rate", "0"], "not a rate"),
        (["2015", "--rate", "NaN"], "not a rate"),
        (["2015", "--base-url", "file:///tmp"], "not the address of a site"),
    ],
)
def test_a_bad_request_fetches_and_stores_nothing(user, site, arguments, cause):
    assert cause in user.run("crawl", *arguments, exits=2)["error"]["message"]
    assert (site.requests, user.run("datasets")["rows"]) == ([], [])
