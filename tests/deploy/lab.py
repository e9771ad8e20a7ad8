"""An administrator with a checkout, an inventory and a room of machines."""

import json
import os
import re
import subprocess
import time

from rig import ENVIRONMENT, ROOT


class Lab:
    def __init__(self, room, folder):
        self.room, self.folder, self.state = room, folder, folder / "lab.state"
        self.nodes, self.always_on, self.runs = {}, [], 0
        self.variables = {
            "ansible_ssh_common_args": f"-F {folder}/ssh_config",
            # These machines are slow.
            "ansible_ssh_timeout": 40,
            "nats_debian_mirror": "file:/srv/debian",
        }

    def play(self, playbook, *options, fails=False, **variables):
        groups = {"crisol": self.nodes, "always_on": dict.fromkeys(self.always_on)}
        children = {name: {"hosts": hosts} for name, hosts in groups.items()}
        inventory = {"all": {"vars": self.variables, "children": children}}
        (self.folder / "lab.yml").write_text(json.dumps(inventory, default=str))
        command = ["ansible-playbook", "-i", "lab.yml", ROOT / "deploy" / "ansible" / playbook]
        command += [*options, "-e", json.dumps(variables, default=str)]
        self.runs += 1
        log, started = (
            self.folder / f"{self.runs}-{os.path.basename(playbook)}.log",
            time.monotonic(),
        )
        with open(log, "w") as out:
            status = subprocess.call(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        print(f"\n{log}: {time.monotonic() - started:.0f} s")
        output = log.read_text()
        assert (status != 0) == fails, output[-6000:]
        assert not any(secret in output for secret in self.secrets())
        return output

    def secrets(self):
        passwords = [path.read_text().strip() for path in self.state.glob("private/*.password")]
        keys = [path.read_text().splitlines()[1] for path in self.state.glob("private/*.key")]
        return passwords + keys

    def crisol(self, login, *arguments, through=None, **variables):
        """With that login's file, and the forwarded port in place of the server's name."""
        port = self.room[through or self.always_on[0]].nats_port
        settings = {"CRISOL_SERVER": f"tls://127.0.0.1:{port}"} | variables
        script = f'. {self.state}/{login}.env && exec env "$@" --format json'
        command = ["bash", "-c", script, "-", *map("=".join, settings.items())]
        command += [os.environ["CRISOL"], *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)

    def answer(self, *arguments, **variables):
        ran = self.crisol(*arguments, **variables)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    def status(self, column):
        return {row["name"]: row[column] for row in self.answer("analyst1", "status")["rows"]}

    def prometheus(self, path):
        return self.get(self.always_on[0], f"127.0.0.1:9090/api/v1/{path}")["data"]

    def get(self, machine, url):
        return json.loads(self.room[machine].run(f"curl -sf {url}"))


def changes(output):
    recap = re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+)", output, re.MULTILINE)
    assert recap
    return {host: int(count) for host, count in recap if count != "0"}
