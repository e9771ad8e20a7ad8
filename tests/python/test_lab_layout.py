"""What the playbooks decide before they touch a machine. tests/deploy has the machines."""

import json
import random
import re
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


def play(folder, hosts, tasks):
    """Runs tasks here as host `a`, with the roles' variables, and with all that Ansible can log."""
    facts = {
        "lab_layout": layout(hosts),
        "lab_addresses": {"a": "a.example", "b": "2001:db8::b", "c": "c.example", "s": "s.example"},
        "lab_private": str(folder),
        "crisol_memory_mb": 512,
    }
    # Importing a role gives the play its defaults, with their real precedence.
    checks = [
        {"import_role": {"name": "crisol", "tasks_from": f"preflight_{it}"}}
        for it in ["mail", "objects"]
    ]
    (folder / "play.json").write_text(
        json.dumps([{"hosts": "a", "gather_facts": False, "tasks": [*checks, *tasks]}])
    )
    (folder / "lab.json").write_text(json.dumps({"crisol": {"hosts": hosts}}))
    for name in ["roles", "filter_plugins"]:
        (folder / name).symlink_to(ANSIBLE / name)
    for name in ["admin", "_console"]:
        (folder / f"{name}.password").write_text(f"secret-of-{name}\n")
    command = ["ansible-playbook", "-i", "lab.json", "-c", "local", "-vvv", "play.json"]
    command += ["-e", json.dumps(facts)]
    return subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)


def render(folder, hosts, templates):
    """`templates` gives each file's template. A timer gets the job that it is named after."""
    tasks = [
        {
            "template": {"src": str(ANSIBLE / "roles" / source), "dest": str(folder / name)},
            "vars": {"crisol_job": f"{{{{ {name.split('.')[0].replace('-', '_')}_job }}}}"},
        }
        for name, source in templates.items()
    ]
    played = play(folder, hosts, tasks)
    assert played.returncode == 0, played.stdout + played.stderr
    assert "secret-of" not in played.stdout + played.stderr
    return [(folder / name).read_text() for name in templates]


def environment(text):
    """Reads double quotes as systemd.exec(5) says: a backslash escapes only four characters."""
    quoted = re.findall(r'^(\w+)="((?:[^"\\]|\\.)*)"$', text, re.MULTILINE)
    return {name: re.sub(r'\\(["\\`$])', r"\1", value) for name, value in quoted}


def test_a_console_gets_a_certificate_and_its_secret_stays_out_of_its_unit(tmp_path):
    roles = ANSIBLE / "roles"
    templates = {
        "wishes": "lab/templates/wishes.j2",
        "unit": "crisol/templates/crisol-console.service.j2",
        "login": "crisol/templates/console.env.j2",
    }
    hosts = {
        "a": {"crisol_console": True, "crisol_console_options": ["--public"]},
        "b": {"crisol_console": "false"},
        "c": {},
    }
    wishes, unit, login = render(tmp_path, hosts, templates)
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
        "LoadCredential=ca.pem:/etc/crisol-node/ca.pem",
        "CRISOL_DATA=/var/lib/crisol-console",
    ]:
        assert f"{setting}\n" in unit
        assert f"={setting} " in command
    assert "=EnvironmentFile=/etc/crisol-console.env " in command


def test_searches_follow_the_crawl_and_the_mail_password_stays_out_of_the_units(tmp_path):
    mail = {
        "crisol_smtp": "smtps://añá:secret-of-mail \"'\\n\\\\$X${Y}`z`%h%40#;@mail.example/\\",
        "crisol_mail_from": '"Crisol, the lab" <crisol@example.org>',
    }
    hosts = {
        "a": {"crisol_crawl": True, "crisol_watch_dir": "/srv", "crisol_console_port": 9000} | mail,
        "b": {"crisol_console": True},
        "c": {"crisol_console": True},
    }
    services = [f"crisol-{name}.service" for name in ["follow", "crawl", "watch", "console"]]
    timers = ["crisol-follow.timer", "crisol-crawl.timer"]
    logins = ["sender.env", "console.env", "admin.env"]
    templates = {name: f"crisol/templates/{name}.j2" for name in services + logins}
    templates |= dict.fromkeys(timers, "crisol/templates/job.timer.j2")
    files = dict(zip(templates, render(tmp_path, hosts, templates), strict=True))

    expected = {name.upper(): value for name, value in mail.items()}
    expected["CRISOL_CONSOLE_URL"] = "https://[2001:db8::b]:8642"
    for name in ["sender.env", "console.env"]:
        assert expected.items() <= environment(files[name]).items()
        assert "NATS_USER=admin\n" in files[name]
    assert "secret-of-mail" not in files["admin.env"]
    assert not any("secret-of" in files[name] for name in services + timers)

    follow = files["crisol-follow.service"]
    assert "ExecStart=/usr/local/bin/crisol follow run\n" in follow
    assert "\nAfter=crisol-crawl.service\n" in follow
    assert not re.search("^(Wants|Requires|Requisite|BindsTo)=.*crawl", follow, re.MULTILINE)
    assert "\nWants=crisol-follow.service\n" in files["crisol-crawl.service"]
    assert "OnCalendar=*:0/15\n" in files["crisol-follow.timer"]
    assert "OnCalendar=08:30 UTC\nRandomizedDelaySec=15m\n" in files["crisol-crawl.timer"]

    if shutil.which("systemd-analyze"):
        for name in services:
            (tmp_path / name).write_text(files[name].replace("/usr/local/bin/crisol", "/bin/true"))
        command = ["systemd-analyze", "verify", *(tmp_path / name for name in services + timers)]
        verified = subprocess.run(command, capture_output=True, text=True)
        assert verified.returncode == 0, verified.stderr
        assert "crisol-" not in verified.stderr


def test_a_lab_without_searches_mail_or_a_console_gets_none_of_their_settings(tmp_path):
    hosts = {"a": {"crisol_crawl": True, "crisol_follow": "false"}}
    names = ["crisol-crawl.service", "sender.env"]
    unit, login = render(tmp_path, hosts, {name: f"crisol/templates/{name}.j2" for name in names})
    assert "follow" not in unit
    assert re.findall(r"^CRISOL_\w+", login, re.MULTILINE) == ["CRISOL_SERVER"]


def test_a_buckets_keys_and_a_watchs_webhooks_stay_out_of_what_others_can_read(tmp_path):
    keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": 'secret-of/"+$X'}
    hooks = ["https://chat.example/secret-of-a", "https://chat.example/secret-of-b?x=1"]
    options = ["--webhook", hooks[0], "--level=high", f"--webhook={hooks[1]}"]
    host = {"crisol_objects": "s3://lab/data", "crisol_objects_variables": keys}
    host |= {"crisol_watch_dir": "/srv", "crisol_watch_options": options}
    names = ["objects.env", "sender.env", "crisol-watch.service"]
    templates = {name: f"crisol/templates/{name}.j2" for name in names}
    objects, sender, unit = render(tmp_path, {"a": host}, templates)
    assert environment(objects) == keys | {"CRISOL_OBJECTS": "s3://lab/data"}
    assert environment(sender)["CRISOL_WEBHOOK"].split() == hooks
    assert 'watch "/srv" "--level=high"\n' in unit


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"crisol_smtp": "smtps://a:secret-of-mail@m"}, "needs crisol_mail_from"),
        ({"crisol_smtp": "a:secret-of-mail@m", "crisol_mail_from": "a@m"}, "must be a URL"),
        ({"crisol_smtp": "smtps://a:secret-of-mail@m\n", "crisol_mail_from": "a@m"}, "line break"),
        ({"crisol_console_url": "lab2:8642"}, "must be a URL"),
        ({"crisol_watch_dir": "/srv", "crisol_watch_options": ["--mail=a@m"]}, "needs crisol_smtp"),
        ({"crisol_objects": "s3://a:secret-of@lab"}, "must be s3://"),
        ({"crisol_objects": "s3://lab", "crisol_objects_variables": {"KEY": "secret-of"}}, "AWS_"),
    ],
)
def test_bad_settings_are_refused_without_showing_a_secret(tmp_path, settings, complaint):
    played = play(tmp_path, {"a": settings}, [])
    assert played.returncode == 2
    assert complaint in played.stdout
    assert "secret-of" not in played.stdout + played.stderr
