"""Debian machines under QEMU, on a switch of their own, reached through ports on loopback."""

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
        forwards = f"hostfwd=tcp:127.0.0.1:{self.ssh_port}-:22"
        forwards += f",hostfwd=tcp:127.0.0.1:{self.nats_port}-:4222"
        kernel = f"root=/dev/vda rw console=ttyS0 mitigations=off systemd.hostname={self.name}"
        self.command = [
            *["qemu-system-x86_64", "-accel", "tcg", "-m", "1536", "-nodefaults", "-no-shutdown"],
            *["-display", "none", "-monitor", "stdio", "-serial", f"file:{folder}/{self.name}.log"],
            *["-kernel", image / "kernel", "-initrd", image / "initrd", "-append", kernel],
            *["-drive", f"file={image}/disk.img,format=raw,if=virtio,snapshot=on"],
            *[
                "-device",
                "virtio-rng-pci",
                "-netdev",
                f"user,id=in,restrict=on,ipv6=off,{forwards}",
            ],
            *["-device", "virtio-net-pci,netdev=in,mac=52:54:00:00:00:01"],
            *["-netdev", f"vde,id=lab,sock={folder}/switch"],
            *["-device", f"virtio-net-pci,netdev=lab,mac=52:54:00:00:01:0{number}"],
        ]
        self.process = start(self.command)

    def try_to(self, command, stdin=""):
        ssh = ["ssh", "-F", self.ssh_config, "-o", "ConnectTimeout=60", self.name, command]
        return subprocess.run(ssh, input=stdin, capture_output=True, text=True)

    def run(self, command, stdin=""):
        ran = self.try_to(command, stdin)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout.strip()

    def wait_for_boot(self):
        wait_until(lambda: self.try_to("true").returncode == 0)

    def press(self, *buttons):
        self.process.stdin.write("".join(f"{button}\n" for button in buttons).encode())
        self.process.stdin.flush()

    def cut_the_power(self):
        self.press("stop", "system_reset")

    def switch_on(self):
        self.press("cont")
        self.wait_for_boot()


def start(command):
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)


class Room(dict):
    """Machines by name."""

    def __init__(self, size, image, folder):
        self.switch = start(["vde_switch", "--sock", folder / "switch"])
        wait_until((folder / "switch" / "ctl").exists)
        machines = [Machine(number, image, folder) for number in range(1, size + 1)]
        super().__init__((machine.name, machine) for machine in machines)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in [*(machine.process for machine in self.values()), self.switch]:
            process.kill()
            process.wait()
