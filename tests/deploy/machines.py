"""Debian machines on a switch of their own, reached through ports on loopback.

Each is a User-mode Linux kernel, which needs no KVM and runs Ansible faster than an emulator does.
"""

import os
import signal
import subprocess
import time

from rig import free_port


def wait_until(holds, seconds=600):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(2)


class Machine:
    def __init__(self, number, image, folder):
        self.name, self.ssh_config = f"lab{number}", folder / "ssh_config"
        self.ssh_port, self.nats_port = free_port(), free_port()
        with open(self.ssh_config, "a") as config:
            config.write(
                f"Host {self.name}\n HostName 127.0.0.1\n Port {self.ssh_port}\n User teacher\n"
                f" IdentityFile {image}/key\n IdentitiesOnly yes\n LogLevel error\n"
                f" StrictHostKeyChecking accept-new\n UserKnownHostsFile {folder}/known_hosts\n"
            )
        ports = {self.ssh_port: 22, self.nats_port: 4222}
        self.forwards = [f"127.0.0.1:{at}:10.0.2.10{number}:{to}" for at, to in ports.items()]
        self.command = [
            *["linux.uml", "mem=1536M", f"uml_dir={folder}", "con=null", "con0=null,fd:1"],
            *[f"ubd0={folder}/{self.name}.cow,{image}/disk.img", "root=/dev/ubda", "rw"],
            f"eth0=vde,{folder}/switch,52:54:00:00:00:0{number}",
            f"systemd.hostname={self.name}",
        ]
        self.log, self.process = folder / f"{self.name}.log", None

    def try_to(self, command, stdin=""):
        ssh = ["ssh", "-F", self.ssh_config, "-o", "ConnectTimeout=60", self.name, command]
        return subprocess.run(ssh, input=stdin, capture_output=True, text=True)

    def run(self, command, stdin=""):
        ran = self.try_to(command, stdin)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout.strip()

    def wait_for_boot(self):
        wait_until(lambda: self.try_to("true").returncode == 0)

    def switch_on(self):
        with open(self.log, "a") as log:
            self.process = start(self.command, log)

    def cut_the_power(self):
        if self.process:
            end(self.process)
            self.process = None


def start(command, log=subprocess.DEVNULL):
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
    )


def end(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Room(dict):
    """Machines by name."""

    def __init__(self, size, image, folder):
        machines = [Machine(number, image, folder) for number in range(1, size + 1)]
        super().__init__((machine.name, machine) for machine in machines)
        self.network = [start(["vde_switch", "--sock", folder / "switch"])]
        wait_until((folder / "switch" / "ctl").exists)
        forwards = ",".join(forward for machine in machines for forward in machine.forwards)
        plug = ["vde_plug", f"vde://{folder}/switch", f"slirp:///tcpfwd={forwards}"]
        self.network.append(start(plug))

    def __enter__(self):
        for machine in self.values():
            machine.switch_on()
        return self

    def __exit__(self, *_):
        for machine in self.values():
            machine.cut_the_power()
        for process in reversed(self.network):
            end(process)
