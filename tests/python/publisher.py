#!/usr/bin/env python3
"""Serve gazette XML on loopback as the publisher does, for `crisol crawl --base-url`.

Run on a folder of documents, it makes each day's summary from their dates, prints its address, and
serves until Ctrl-C.
"""

import argparse
import contextlib
import gzip
import re
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

SUMMARY = "/datosabiertos/api/boe/sumario/"
ROBOTS = "/robots.txt"
DOCUMENT = "/diario_boe/xml.php?id="


def api_reply(code: int, text: str, data: str = "") -> bytes:
    status = f"<status><code>{code}</code><text>{text}</text></status>"
    declaration = '<?xml version="1.0" encoding="utf-8"?>'
    return f"{declaration}\n<response>{status}<data>{data}</data></response>".encode()


def item(name: str, has_xml: bool = True) -> str:
    address = f"<url_xml>https://www.boe.es{DOCUMENT}{name}</url_xml>" if has_xml else ""
    return f"<item><identificador>{name}</identificador><titulo>Acto</titulo>{address}</item>"


def section(code: str, names: Iterable[str], more: str = "") -> str:
    items = "".join(map(item, names)) + more
    return f'<seccion codigo="{code}"><departamento codigo="1">{items}</departamento></seccion>'


def summary(day: str, editions: dict[int, str]) -> bytes:
    """`day` is AAAAMMDD, and `editions` has the sections of each issue number."""
    issues = "".join(
        f'<diario numero="{number}"><sumario_diario><identificador>BOE-S-{day[:4]}-{number}'
        f"</identificador></sumario_diario>{sections}</diario>"
        for number, sections in editions.items()
    )
    date = f"<metadatos><fecha_publicacion>{day}</fecha_publicacion></metadatos>"
    return api_reply(200, "ok", f"<sumario>{date}{issues}</sumario>")


@dataclass
class Request:
    name: str
    at: float
    headers: Message
    port: int


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Publisher"

    def do_GET(self) -> None:
        # A proxy is given the whole address.
        path = re.sub(r"^http://[^/]*", "", self.path)
        self.name = path.removeprefix(SUMMARY).removeprefix(DOCUMENT)
        request = Request(self.name, time.monotonic(), self.headers, self.client_address[1])
        self.server.requests.append(request)
        self.server.faults.get(self.name, Exchange.serve)(self)

    def serve(self) -> None:
        is_summary, packed = SUMMARY in self.path, self.server.files.get(self.name)
        if is_summary and self.headers["Accept"] != "application/xml":
            self.reply(400, api_reply(400, "Formato no soportado"))
        elif is_summary and not packed:
            self.reply(404, api_reply(404, "La información solicitada no existe"))
        elif not packed:
            self.reply(404, b"<html><body>No encontrado</body></html>")
        elif "gzip" in self.headers.get("Accept-Encoding", ""):
            self.reply(200, packed, {"Content-Encoding": "gzip"})
        else:
            self.reply(200, gzip.decompress(packed))

    def reply(self, status: int, body: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Publisher(ThreadingHTTPServer):
    """Summaries are named AAAAMMDD, documents by their ids, and other files by their paths."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, bytes] = {}
        self.faults: dict[str, Callable[[Exchange], object]] = {}
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def put(self, name: str, content: bytes) -> None:
        self.files[name] = gzip.compress(content, compresslevel=1)

    def put_folder(self, folder: Path) -> None:
        days = defaultdict(list)
        for path in folder.rglob("*.xml"):
            self.put(path.stem, xml := path.read_bytes())
            if date := re.search(rb"<fecha_publicacion>(\d{8})", xml):
                days[date[1].decode()].append(path.stem)
        for number, (day, names) in enumerate(sorted(days.items()), 1):
            self.put(day, summary(day, {number: section("1", sorted(names))}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="documents, each named ID.xml")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    args = parser.parse_args()
    publisher = Publisher(args.port)
    publisher.put_folder(args.folder)
    print(publisher.url, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        publisher.serve_forever()


if __name__ == "__main__":
    main()
