"""Who can use the console, and for what."""

import re
import shutil
import ssl
import subprocess
import time

import pytest
from console import EXAMPLES, TOKEN, add_user, serve, store_examples
from crawling import publish
from logs import Desk
from publisher import ROBOTS
from rig import ROOT, SAMPLES, free_port

PASSWORD = "faro de cabo blanco"
FIND = {"dataset": "boe", "query": "indulta"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("logins"))
    store_examples(desk)
    return desk


def log_in(http, name, password):
    return http.post("/-/login", data={"name": name, "password": password, "next": "/boe"})


def test_by_default_only_the_link_lets_anybody_in(stored):
    with serve(stored, token="") as console, console.client(None) as http:
        assert console.url.startswith("http://127.0.0.1:")
        for path in ["/", "/boe?q=faro", "/boe/doc/BOE-A-2031-9", "/boe?format=csv", "/-/sql"]:
            assert http.get(path).status_code == 401
        assert http.post("/api/v1/find", json=FIND).status_code == 401
        assert "This link has expired" in http.get("/?token=old").text
        entered = http.get(console.link)
        assert entered.headers["location"] == "/"
        assert "HttpOnly" in entered.headers["set-cookie"]
        assert http.get("/boe?q=faro").status_code == 200
        cookies = dict(http.cookies)
        http.post("/-/logout")
        http.cookies.update(cookies)
        assert http.get("/boe?q=faro").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_cannot_use_the_browsers_login(stored, headers):
    with serve(stored) as console, console.client() as http:
        assert http.post("/-/examples", headers=headers).status_code == 403


def test_a_reader_changes_nothing_and_names_no_path(stored):
    token, secret = add_user(stored, "rita", PASSWORD), stored.write("secret.csv", "a\nhidden\n")
    with serve(stored) as console, console.client(token) as http:
        assert http.post("/api/v1/find", json=FIND).json()["total"] == 3
        changes = [
            http.post("/api/v1/drop", json={"dataset": "boe"}),
            http.post("/-/examples"),
            http.post("/-/crawl", data={"period": "2020", "dataset": "boe"}),
            http.post("/-/upload", data={"dataset": "x"}, files={"files": ("a.txt", b"a")}),
            http.post("/-/cluster", data={"job": "01ARZ3NDEKTSV4RRFFQ69G5FAV"}),
        ]
        assert [reply.status_code for reply in changes] == [403] * len(changes)
        paths = [
            ("find", {"dataset": str(SAMPLES), "query": "indulta"}),
            ("sql", {"query": f"select * from '{secret}'"}),
            ("sql", {"query": f"copy (select 1) to '{secret}'"}),
            ("detect", {"dataset": "logs", "rules": [str(EXAMPLES / "rules")]}),
        ]
        for name, body in paths:
            assert http.post(f"/api/v1/{name}", json=body).status_code in (400, 403, 404), body
        listed = http.post("/api/v1/screen", json={"dataset": "boe", "names": str(secret)})
        assert "hidden" not in listed.text
    assert secret.read_text() == "a\nhidden\n"


def test_a_session_ends_with_its_time_and_with_its_user(desk):
    add_user(desk, "Ana", PASSWORD)
    file = desk.folder / "data/users.json"
    assert PASSWORD not in file.read_text() and file.stat().st_mode & 0o077 == 0
    with serve(desk) as console, console.client(None) as http:
        assert log_in(http, "ana", "wrong password").status_code == 401
        assert log_in(http, "ANA", PASSWORD).headers["location"] == "/boe"
        assert http.get("/").status_code == 200
        desk.run("user", "remove", "ana")
        assert http.get("/").status_code == 401
    with serve(desk, "--session", "1s") as console, console.client(None) as http:
        cookie = http.get(f"/?token={TOKEN}").headers["set-cookie"].split(";")[0]
        time.sleep(1.1)
        assert "Your session has ended" in http.get("/", headers={"Cookie": cookie}).text


def test_guesses_are_limited(desk):
    add_user(desk, "ana", PASSWORD)
    with serve(desk) as console, console.client(None) as http:
        statuses = [log_in(http, "ana", f"guess {n}").status_code for n in range(11)]
        assert statuses == [401] * 10 + [429]
        assert log_in(http, "ana", PASSWORD).status_code == 429


@pytest.mark.parametrize("to", ["//other.example", "https://other.example", "/\\other.example"])
def test_a_login_leads_to_no_other_site(stored, to):
    with serve(stored) as console, console.client(None) as http:
        assert http.post("/-/login", data={"token": TOKEN, "next": to}).headers["location"] == "/"


def test_users_of_format_1_can_log_in(desk):
    (desk.folder / "data").mkdir()
    shutil.copy(ROOT / "tests/stored/users-1.json", desk.folder / "data/users.json")
    with serve(desk) as console, console.client(None) as http:
        log_in(http, "ana", PASSWORD)
        assert http.get("/-/add").status_code == 200


def test_the_public_reads_documents_and_nothing_else(stored):
    with serve(stored, "--public") as console, console.client(None) as http:
        home = http.get("/")
        assert "boe" in home.text and "wells" not in home.text
        assert "noindex" in home.headers["x-robots-tag"]
        assert "Disallow: /" in http.get("/robots.txt").text
        for path in ["/boe?q=faro", "/boe/doc/BOE-A-2031-9", "/boe/report/pardons", "/boe/screen"]:
            assert http.get(path).status_code == 200, path
        for path in ["/-/sql?q=select+1", "/-/cluster", "/-/add", "/wells", "/logs", "/alerts"]:
            assert http.get(path).status_code in (401, 403, 404), path
        refused = [
            ("sql", {"query": "select 1"}),
            ("search", {"dataset": "logs", "pattern": ""}),
            ("find", {"dataset": "logs", "query": "a"}),
            ("describe", {"dataset": "wells"}),
            ("status", {}),
            ("drop", {"dataset": "boe"}),
        ]
        for name, body in refused:
            assert http.post(f"/api/v1/{name}", json=body).status_code in (401, 403, 404), name
        described = http.post("/api/v1/describe", json={"dataset": "boe"})
        assert described.status_code == 200 and str(SAMPLES) not in described.text
        assert 429 in (http.get("/nothing/here/at/all").status_code for _ in range(400))
        with console.client() as admin:
            assert admin.get("/wells", follow_redirects=True).status_code == 200


def test_the_public_never_sees_a_withheld_document(user, site):
    hidden, *shown = publish(site, "20150314")
    user.crawl("2015-03-14")
    site.put(ROBOTS, f"User-agent: *\nDisallow: /diario_boe/txt.php?id={hidden}\n".encode())
    user.crawl("2015-03-14", exits=0)
    with serve(Desk(user.folder), "--public") as console, console.client(None) as http:
        with console.client() as admin:
            assert hidden in admin.get("/boe?q=texto").text
        replies = [
            http.get("/boe?q=texto"),
            http.get("/boe?q=texto&regex=1"),
            http.get("/boe?q=texto&format=csv"),
            http.post("/api/v1/find", json={"dataset": "boe", "query": "", "publishable": False}),
        ]
        for reply in replies:
            assert hidden not in reply.text and shown[0] in reply.text
        assert http.get(f"/boe/doc/{hidden}").status_code == 404


def test_it_refuses_to_listen_beyond_loopback_in_the_clear(desk):
    refusal = desk.ask("serve", "--listen", "0.0.0.0:0", exits=2)
    assert "without TLS" in refusal["error"]["message"]


def test_it_speaks_tls(stored, tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=console",
        "-addext",
    ]
    command += ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    with (
        serve(stored, "--tls-cert", cert, "--tls-key", key) as console,
        console.client(None, verify=ssl.create_default_context(cafile=cert)) as http,
    ):
        assert "Secure" in http.get(f"/?token={TOKEN}").headers["set-cookie"]
        assert http.get("/boe?q=faro").status_code == 200


def test_every_link_stays_under_a_proxys_prefix(stored):
    listen = f"127.0.0.1:{free_port()}"
    with (
        serve(stored, "--listen", listen, "--proxy-url", "https://news.example/gazette") as console,
        console.client(base_url=f"http://{listen}") as http,
    ):
        for path in ["/", "/boe?q=indulta", "/boe/doc/BOE-A-2031-9", "/-/sql", "/logs", "/-/add"]:
            # A proxy may strip the prefix or pass it on.
            for prefix in ["", "/gazette"]:
                page = http.get(prefix + path, headers={"Host": "news.example"})
                links = re.findall(r'(?:href|src|action)="(/[^"]*)', page.text)
                assert page.status_code == 200 and links
                assert all(link.startswith("/gazette/") for link in links), links
