"""What the playbooks decide before they touch a machine. tests/deploy has the machines."""

import json
import random
import runpy
import shutil
import subprocess
from collections import Counter

import pytest
from rig import ROOT

ANSIBLE = ROOT / "deploy" / "ansible"
FILTERS = runpy.run_path(ANSIBLE / "filter_plugins" / "lab.py")


def layout(nodes, earlier=None, always_on=("s",), servers=1, binary="a", **named):
    inventory = {"crisol": list(nodes), "always_on": list(always_on)}
    hostvars = {node: {"crisol_group": named.get(node)} for node in nodes}
    return FILTERS["lab_layout"](earlier or {}, inventory, hostvars, servers, binary)


def test_hosts_fill_groups_of_four_in_order_unless_one_is_named():
    assert list(layout("edcba")["groups"].values()) == ["g0"] * 4 + ["g1"]
    groups = layout("abcdef", a="room", f="g0")["groups"]
    assert groups == dict(a="room", b="g0", c="g0", d="g0", e="g1", f="g0")


def test_no_host_moves_when_others_come_or_go():
    chance, nodes, before = random.Random(6), ["first"], layout(["first"])
    for newcomer in range(300):
        nodes.insert(chance.randint(0, len(nodes)), f"n{newcomer}")
        if chance.random() < 0.4:
            nodes.remove(chance.choice(nodes))
        after = layout(nodes, before)
        assert all(before["groups"].get(n, group) == group for n, group in after["groups"].items())
        assert max(Counter(after["groups"].values()).values(), default=0) <= 4
        before = after


def test_servers_stay_put_and_only_another_binary_is_another_rollout():
    first = layout("ab", always_on="xyz", servers=3)
    again = layout("ab", first, always_on="wzyxb", servers=3)
    assert (again["servers"], again["monitor"], again["rollout"]) == (list("xyz"), "x", 1)
    assert (first["crawler"], again["crawler"]) == ("a", "b")
    assert layout("ab", layout("ab", first, binary="b"))["rollout"] == 3


def test_an_upgrade_always_leaves_someone_to_answer():
    groups = layout("abcdef")["groups"]
    assert FILTERS["lab_waves"](list("abdef"), groups) == [list("abd"), list("ef")]
    assert FILTERS["lab_waves"](list("ab"), groups) == [["a"], ["b"]]


def test_an_argument_of_a_unit_stays_text():
    assert FILTERS["lab_unit_word"]('a "b" %h $X\\\n') == r'"a \"b\" %%h $$X\\\n"'


@pytest.mark.parametrize(("name", "nodes", "always_on"), [("lab4", 4, 1), ("lab64", 64, 3)])
def test_the_example_inventories(name, nodes, always_on):
    def hosts(group):
        command = ["ansible", "-i", ANSIBLE / "inventories" / f"{name}.yml", "--list-hosts", group]
        return subprocess.run(command, input="", capture_output=True, text=True).stdout.split()[2:]

    assert len(hosts("always_on")) == always_on
    assert list(Counter(layout(hosts("crisol"))["groups"].values()).values()) == [4] * (nodes // 4)


def test_a_server_s_limit_follows_the_disk_and_stays_while_it_fits(tmp_path):
    config, store = tmp_path / "nats.conf", tmp_path / "store"

    def limit(earlier=None):
        if earlier:
            config.write_text(f"jetstream {{\n  max_file_store: {earlier}\n}}\n")
        return int(
            subprocess.check_output([ANSIBLE / "roles/nats/files/store-limit", store, config])
        )

    disk = shutil.disk_usage(tmp_path)
    fresh = pytest.approx(0.9 * disk.free, rel=0.05)
    assert limit() == fresh
    store.mkdir()
    for earlier in [disk.free * 8 // 10, disk.free]:
        assert limit(earlier) == earlier
    assert limit(disk.free // 2) == fresh
    assert limit(2 * disk.total) == fresh


def test_secrets_are_made_once_and_a_certificate_follows_its_names(tmp_path):
    def make(*wishes, ca=""):
        command = [ANSIBLE / "roles/lab/files/make-secrets", tmp_path / "a lab", ca, "", *wishes]
        return subprocess.run(command, capture_output=True, text=True)

    wishes = ["password:admin", "cert:nats-a:a.example,192.0.2.1,2001:db8::1"]
    assert make(*wishes).stdout.count("\n") == 4
    assert make(*wishes).stdout == ""
    assert make("cert:nats-a:b.example").stdout.endswith("nats-a.pem\n")
    keyless = tmp_path / "a lab" / "private" / "ca.pem"
    assert make("cert:nats-a:b.example", ca=keyless).returncode == 0
    assert "Set lab_ca_key" in make("cert:nats-a:c.example", ca=keyless).stderr


def test_a_console_gets_a_certificate_and_its_secret_stays_out_of_its_unit(tmp_path):
    roles = ANSIBLE / "roles"
    templates = {
        "wishes": roles / "lab/templates/wishes.j2",
        "unit": roles / "crisol/templates/crisol-console.service.j2",
        "login": roles / "crisol/templates/console.env.j2",
    }
    hosts = {
        "a": {"crisol_console": True, "crisol_console_options": ["--public"]},
        "b": {"crisol_console": "false"},
        "c": {},
    }
    facts = {
        "lab_layout": layout(hosts),
        "lab_addresses": {"a": "a.example", "s": "s.example"},
        "lab_private": str(tmp_path),
        "crisol_memory_mb": 512,
    }
    tasks = [
        {"template": {"src": str(source), "dest": str(tmp_path / name)}}
        for name, source in templates.items()
    ]
    (tmp_path / "play.json").write_text(
        json.dumps([{"hosts": "a", "gather_facts": False, "tasks": tasks}])
    )
    defaults = "".join(
        (roles / role / kind / "main.yml").read_text()
        for role in ["lab", "crisol"]
        for kind in ["defaults", "vars"]
    )
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(defaults)
    (tmp_path / "lab.json").write_text(json.dumps({"crisol": {"hosts": hosts}}))
    for folder in ["roles", "filter_plugins"]:
        (tmp_path / folder).symlink_to(ANSIBLE / folder)
    for name in ["admin", "_console"]:
        (tmp_path / f"{name}.password").write_text(f"secret-of-{name}\n")

    command = [
        "ansible-playbook",
        "-i",
        "lab.json",
        "-c",
        "local",
        "-e",
        json.dumps(facts),
        "play.json",
    ]
    played = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert played.returncode == 0, played.stdout + played.stderr
    wishes, unit, login = ((tmp_path / name).read_text() for name in templates)
    assert [wish for wish in wishes.split() if "console" in wish] == [
        "password:_console",
        "cert:console-a:a.example",
    ]
    assert '"--listen" "0.0.0.0:8642" "--public"\n' in unit
    assert "secret-of" not in unit
    assert {"NATS_USER=admin", 'CRISOL_HTTP_TOKEN="secret-of-_console"'} <= set(login.splitlines())
    command = (roles / "crisol/files/crisol-console-user").read_text()
    for setting in [
        "DynamicUser=yes",
        "User=crisol-console",
        "StateDirectory=crisol-console",
        "CRISOL_DATA=/var/lib/crisol-console",
    ]:
        assert f"{setting}\n" in unit
        assert f"={setting} " in command
