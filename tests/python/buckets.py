"""A real S3 server on loopback, and a proxy before it that delays, counts and spoils requests."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError

WEED = os.environ.get("CRISOL_S3_SERVER") or shutil.which("weed")
KEY_ID, SECRET = "KEYIDOFTHETESTS00001", "the/secret+of.the.tests.0123456789abcdef"
READER_ID = "KEYIDOFAREADER000002"
BUCKET = "lab"


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [it.getsockname()[1] for it in held]


def variables(port: int) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }


def client_at(port: int) -> Any:
    return boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
        region_name="us-east-1",
        config=Config(proxies={}, retries={"total_max_attempts": 1}),
    )


class S3Server:
    """SeaweedFS, with one bucket."""

    def __init__(self, folder: Path) -> None:
        assert WEED, "set CRISOL_S3_SERVER to SeaweedFS's program, as scripts/test does"
        identities = [
            {"name": name, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": may}
            for name, key, may in [
                ("owner", KEY_ID, ["Admin", "Read", "List", "Write"]),
                ("reader", READER_ID, ["Read", "List"]),
            ]
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        parts = [
            f"{part}.port{of}"
            for part in ["s3", "master", "volume", "filer"]
            for of in ["", ".grpc"]
        ]
        ports = free_ports(len(parts))
        self.port = ports[0]
        command = [WEED, "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"]
        command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0"]
        command += [f"-{part}={port}" for part, port in zip(parts, ports, strict=True)]
        with open(folder / "s3.log", "w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        self.client = client_at(self.port)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, folder / "s3.log"
            time.sleep(0.2)

    def is_ready(self) -> bool:
        with contextlib.suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket=BUCKET)
        with contextlib.suppress(BotoCoreError, ClientError):
            self.write("ready", b"yes")
            return True
        return False

    def __enter__(self) -> "S3Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    @staticmethod
    def new_address() -> str:
        return f"s3://{BUCKET}/{uuid.uuid4().hex[:8]}"

    def sizes(self, address: str) -> dict[str, int]:
        """Of every object below an address, by its whole key."""
        prefix = address.removeprefix(f"s3://{BUCKET}/") + "/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return {it["Key"]: it["Size"] for page in pages for it in page.get("Contents", [])}

    def read(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read())

    def write(self, key: str, body: bytes) -> None:
        self.client.put_object(Bucket=BUCKET, Key=key, Body=body)


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    reply_bytes: int = 0


class Proxy:
    """`fault` gives, for each request, nothing or one of the names in `exchange`."""

    def __init__(self, server_port: int, delay: float) -> None:
        self.server_port, self.delay = server_port, delay
        self.fault: Callable[[Request], str | None] = lambda _: None
        self.requests: list[Request] = []
        self.port = 0

    async def serve(self, client: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        ends = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
        with contextlib.closing(back), contextlib.suppress(*ends):
            server, on = await asyncio.open_connection("127.0.0.1", self.server_port, limit=1 << 22)
            with contextlib.closing(on):
                while await self.exchange(client, back, server, on):
                    await back.drain()

    async def exchange(
        self,
        client: asyncio.StreamReader,
        back: asyncio.StreamWriter,
        server: asyncio.StreamReader,
        on: asyncio.StreamWriter,
    ) -> bool:
        head = await client.readuntil(b"\r\n\r\n")
        method, path, _ = head.decode().split(" ", 2)
        request = Request(method, path, headers_of(head))
        body = await read_body(client, request.headers)
        self.requests.append(request)
        fault = self.fault(request)
        await asyncio.sleep(self.delay + (1.5 if fault == "slow" else 0))
        if fault in REFUSALS:
            status, code = REFUSALS[fault]
            # As S3 does, it quotes the request's key.
            text = (
                f"<Error><Code>{code}</Code><Key>{request.headers['authorization']}</Key></Error>"
            )
            reply = f"HTTP/1.1 {status} No\r\nContent-Length: {len(text)}\r\n\r\n"
            back.write((reply if method == "HEAD" else reply + text).encode())
            return True
        if fault == "unconditional":
            head = signed_without_conditions(request, body)
        on.writelines([head, body])
        head = await server.readuntil(b"\r\n\r\n")
        body = b"" if method == "HEAD" else await read_body(server, headers_of(head))
        request.reply_bytes = len(body)
        if fault == "garbled" and body:
            middle = len(body) // 2
            body = body[:middle] + bytes([body[middle] ^ 1]) + body[middle + 1 :]
        if fault != "reply lost":
            back.writelines([head, body[: len(body) // 2] if fault == "cut" else body])
        return fault not in ("cut", "reply lost")


REFUSALS = {"503": (503, "SlowDown"), "full": (507, "XMinioStorageFull")}


def headers_of(head: bytes) -> dict[str, str]:
    lines = (line.split(":", 1) for line in head.decode().split("\r\n")[1:] if line)
    return {name.lower(): value.strip() for name, value in lines}


async def read_body(source: asyncio.StreamReader, headers: dict[str, str]) -> bytes:
    """As it was sent, with the sizes of any chunks."""
    if headers.get("transfer-encoding") != "chunked":
        return await source.readexactly(int(headers.get("content-length", 0)))
    body, size = b"", 1
    while size:
        line = await source.readline()
        size = int(line, 16)
        body += line + await source.readexactly(size + 2)
    return body


def signed_without_conditions(request: Request, body: bytes) -> bytes:
    host = request.headers["host"]
    plain = AWSRequest(request.method, f"http://{host}{request.path}", data=body)
    S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", "us-east-1").add_auth(plain)
    headers = dict(plain.headers.items()) | {"Host": host, "Content-Length": len(body)}
    lines = [
        f"{request.method} {request.path} HTTP/1.1",
        *(f"{k}: {v}" for k, v in headers.items()),
    ]
    return "\r\n".join([*lines, "", ""]).encode()


@contextlib.contextmanager
def proxy(server: S3Server, delay: float = 0) -> Iterator[Proxy]:
    before = Proxy(server.port, delay)
    loop = asyncio.new_event_loop()
    start = asyncio.start_server(before.serve, "127.0.0.1", 0, limit=1 << 22, backlog=1024)
    listener = loop.run_until_complete(start)
    before.port = listener.sockets[0].getsockname()[1]
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def close() -> None:
        listener.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    try:
        yield before
    finally:
        asyncio.run_coroutine_threadsafe(close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
