"""`crisol up` lets its own user in, and nobody else."""

import asyncio
import json
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import nats
import pytest
from logs import Desk
from rig import NATS_SERVER, ROOT, SAMPLES, free_port

pytestmark = pytest.mark.nats


def user(folder, home="home", data=None):
    desk = Desk(folder)
    desk.variables |= {"HOME": str(folder / home), "XDG_DATA_HOME": ""}
    del desk.variables["CRISOL_DATA"]
    if data:
        desk.variables["CRISOL_DATA"] = str(folder / data)
    return desk


@contextmanager
def up(desk, port):
    options = ["--nodes=1", f"--port={port}", f"--nats-server={NATS_SERVER}", "--format=json"]
    with desk.start("up", *options) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def test_only_its_user_finds_the_login(tmp_path):
    owner, port = user(tmp_path, data="data"), free_port()
    with up(owner, port) as started:
        url, login = started["server"], Path(started["login"])
        text = login.read_text()
        password = text.split("NATS_PASSWORD=")[1].strip()
        owner.ask("ingest", "boe", SAMPLES, "--server", url)
        user(tmp_path).ask("status", "--server", f"localhost:{port}")
        user(tmp_path, home="elsewhere").ask("--data", "data", "status", "--server", url)
        user(tmp_path, home="elsewhere").ask("stream", "list", "--server", url, "--data", "data")

        stranger = user(tmp_path, home="stranger")
        error = stranger.ask("drop", "boe", "--yes", "--server", url, exits=3)["error"]
        assert error["code"] == "denied" and "login.env" in error["message"]
        owner.ask("status", "--server", url, "--user", "crisol", "--password", "no", exits=3)
        with pytest.raises(nats.errors.Error, match="Authorization"):
            asyncio.run(nats.connect(url, allow_reconnect=False))

        ask = f". {login} && {sys.executable} {ROOT}/examples/ask.py datasets '{{}}'"
        assert "boe" in subprocess.check_output(ask, shell=True, env=stranger.variables, text=True)

        folder = login.parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        files = [it for it in folder.iterdir() if it.is_file()]
        telling = {it.name: it.stat().st_mode & 0o777 for it in files if password in it.read_text()}
        assert telling == {"login.env": 0o600, "nats.conf": 0o600}
        for pid in (folder / "pids").read_text().split():
            assert password not in Path(f"/proc/{pid}/cmdline").read_text()
    with up(owner, port):
        assert login.read_text() == text
        assert owner.ask("datasets", "--server", url)["total"] == 1


def test_the_login_is_not_sent_to_whoever_has_the_port_afterwards(tmp_path):
    owner, port = user(tmp_path, data="data"), free_port()
    with up(owner, port) as started:
        pass
    with (
        socket.create_server(("127.0.0.1", port)) as listener,
        owner.start("status", "--server", started["server"]),
    ):
        listener.settimeout(90)
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as lines:
            connection.sendall(b'INFO {"auth_required":true,"max_payload":1024}\r\n')
            said = json.loads(lines.readline().removeprefix(b"CONNECT "))
    assert said["name"] == "crisol" and not said.get("pass")
