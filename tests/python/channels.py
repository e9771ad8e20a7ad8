"""A real mail server and a webhook receiver on loopback, and documents that arrive."""

import email
import email.policy
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from crawling import document
from rig import free_port

SENDER = "gazette@example.org"


class Inbox:
    """`on_mail` runs before the server accepts, and can give another reply."""

    def __init__(self):
        self.mails, self.logins, self.on_mail = [], [], lambda mail: None

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert envelope.rcpt_tos == [mail["To"]]
        refusal = self.on_mail(mail)
        self.mails += [] if refusal else [mail]
        return refusal or "250 OK"

    def log_in(self, server, session, envelope, mechanism, login):
        self.logins.append((login.login.decode(), login.password.decode()))
        return AuthResult(success=True)

    def take(self):
        mails, self.mails = self.mails, []
        return mails


@contextmanager
def mail_server(port=None, **options):
    inbox, port = Inbox(), port or free_port()
    options = {"authenticator": inbox.log_in, "auth_require_tls": False} | options
    server = Controller(inbox, hostname="127.0.0.1", port=port, ready_timeout=60, **options)
    server.start()
    inbox.port = port
    inbox.variables = {"CRISOL_SMTP": f"smtp://127.0.0.1:{port}", "CRISOL_MAIL_FROM": SENDER}
    try:
        yield inbox
    finally:
        server.stop()


def certificate(folder):
    """A server's context for 127.0.0.1, and the file that makes a client trust it."""
    key, cert = folder / "key.pem", folder / "cert.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context, str(cert)


def part(mail, kind="plain"):
    return mail.get_body([kind]).get_content().replace("\r\n", "\n")


class Post(BaseHTTPRequestHandler):
    def do_POST(self):
        self.raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.json = json.loads(self.raw)
        self.server.attempts.append(self)
        status = self.server.on_post(self) or 200
        if status == 200:
            self.server.posts.append(self)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`on_post` runs before it answers, and can give another status."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Post)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/a-secret-path"
        self.attempts, self.posts, self.on_post = [], [], lambda post: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def take(self):
        posts, self.posts = self.posts, []
        return [post.json for post in posts]

    def take_ids(self):
        return sorted(row["id"] for post in self.take() for row in post["rows"])


def name(number):
    return f"BOE-A-2030-{number}"


def arrive(desk, texts, day="20300314", title="Acto", dataset="boe"):
    """Stores each text as the document with its number, in one commit."""
    folder = f"new{len(list(desk.folder.glob('new*')))}"
    for number, text in texts.items():
        made = document(name(number), day, escape(text))
        desk.write(f"{folder}/{number}.xml", made.replace(b"Acto", escape(title).encode(), 1))
    desk.run("ingest", dataset, folder)


def matches(desk, search, *options):
    return desk.ask("follow", "matches", search, *options)["rows"]


def matched(desk, search):
    return sorted(int(row["id"].rsplit("-")[-1]) for row in matches(desk, search))


def listed(desk):
    return {row["name"]: row for row in desk.ask("follow", "list")["rows"]}
