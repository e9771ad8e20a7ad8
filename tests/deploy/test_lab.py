"""One lab's life, in order, on five machines with sshd and systemd. Run scripts/test-deploy."""

import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from lab import Lab, changes
from machines import Room, wait_until
from rig import ENVIRONMENT, NATS_SERVER, ROOT, SAMPLES, free_port

QUESTIONS = [
    ["report", "signatures", "boe", "--by", "minister", "--all"],
    ["search", "Real Decreto.* indult.*", "boe", "--all"],
    ["search", "[0-9]{12}", "boe", "--all"],
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, grafana_deb):
    folder = tmp_path_factory.mktemp("lab")
    with Room(5, Path(os.environ["CRISOL_LAB_IMAGE"]), folder) as room:
        with open(folder / "ssh_config", "a") as config:
            config.write(f"Host lab6\n HostName 127.0.0.1\n Port {free_port()}\n")
        for machine in room.values():
            machine.wait_for_boot()
        room["lab2"].run("sudo mkdir /home/scratch")
        room["lab3"].run("mkdir drop; cat >drop/lighthouse.yml", "regex: (?i)faro")
        lab = Lab(room, folder)
        lab.nodes = {f"lab{number}": {} for number in range(1, 7)}
        lab.nodes["lab2"] = {"crisol_data_dir": "/home/scratch/crisol", "crisol_memory_mb": 600}
        lab.nodes["lab3"] = {"crisol_watch_dir": "/home/teacher/drop"}
        lab.always_on = ["lab1"]
        lab.variables |= {
            "lab_analysts": ["analyst1", "second.analyst"],
            "grafana_deb": grafana_deb,
            "crisol_crawl": True,
            "crisol_crawl_options": ["--base-url", "http://127.0.0.1:8080", "--into", "daily"],
        }
        yield lab


@pytest.fixture(scope="module")
def documents():
    folder = ROOT.parent / "shared" / "data" / "boe" / "documents"
    if not folder.is_dir():
        assert os.environ.get("CI") != "true", f"{folder} is missing"
        pytest.skip(f"{folder} is missing")
    return folder


@pytest.fixture(scope="module")
def expected(documents):
    def embedded(question):
        in_place = [documents if word == "boe" else word for word in question]
        command = [os.environ["CRISOL"], *in_place, "--format", "json"]
        return json.loads(subprocess.check_output(command, env=ENVIRONMENT))["rows"]

    answers = [embedded(question) for question in QUESTIONS]
    assert all(answers)
    return answers


def answers(lab, **how):
    return [lab.answer("analyst1", *question, **how)["rows"] for question in QUESTIONS]


def test_check_mode_changes_no_machine(lab):
    output = lab.play("site.yml", "--check", "--diff", "--limit", "lab1,lab2")
    assert set(changes(output)) == {"lab1", "lab2"}
    for machine in lab.room.values():
        assert machine.run("sudo find /etc /usr/local /var/lib -name '*crisol*'") == ""


def test_a_binary_that_cannot_run_stops_the_play_early(lab):
    program = bytearray(Path("/bin/true").read_bytes())
    program[18] = 183  # The ELF header now says that it is for 64-bit Arm.
    (lab.folder / "for-arm").write_bytes(program)
    output = lab.play("site.yml", fails=True, lab_binary="for-arm")
    assert "cannot be installed or run on lab1" in output
    assert "Set NATS up" not in output


def test_one_command_deploys_and_reports_the_machine_that_is_off(lab):
    package = subprocess.check_output([ROOT / "scripts" / "package", lab.folder], text=True)
    lab.variables["lab_package"] = package.strip()
    output = lab.play("site.yml", "--diff", "-vvv")
    assert "report" in lab.room["lab5"].run("cat /usr/local/share/man/man1/crisol.1")
    assert "an analyst's search found it" in output
    assert "5 node(s) in 2 group(s) are up at tls://lab1:4222" in output
    assert "SSH did not reach them: lab6." in output
    assert lab.status("group") == dict(lab1="g0", lab2="g0", lab3="g0", lab4="g0", lab5="g1")
    assert {row["name"] for row in lab.answer("admin", "datasets")["rows"]} <= {"alerts"}


def test_an_analyst_gets_the_embedded_answer(lab, documents, expected):
    assert lab.answer("admin", "ingest", "boe", documents)["added"] == len(os.listdir(documents))
    assert answers(lab) == expected
    assert lab.answer("second.analyst", *QUESTIONS[0])["rows"] == expected[0]


def test_anyone_else_is_refused(lab):
    server = f"127.0.0.1:{lab.room['lab1'].nats_port}"
    nobody = [os.environ["CRISOL"], "--server", server, "--tlsca", lab.state / "ca.pem"]
    for ran in [
        subprocess.run([*nobody, "status", "--format", "json"], capture_output=True, env={}),
        lab.crisol("analyst1", "status", NATS_PASSWORD="a guess"),
        lab.crisol("analyst1", "drop", "boe", "--yes"),
    ]:
        assert (ran.returncode, json.loads(ran.stdout)["error"]["code"]) == (3, "denied")
    assert "token" in lab.room["lab2"].run("curl -s lab1:9464/metrics")
    assert '"tls_required":true' in lab.room["lab1"].run("head -1 </dev/tcp/127.0.0.1/4222")


def test_secrets_are_only_where_their_service_reads_them(lab):
    machine, secrets = lab.room["lab1"], "\n".join(lab.secrets())
    places = "/etc /home /root /run /srv /tmp /usr/local /var/log /var/tmp"
    holders = machine.run(f"sudo grep -rlFf - -D skip {places} || true", secrets).split()
    assert sorted(machine.run(f"sudo stat -c '%n %U:%G %a' {' '.join(holders)}").split("\n")) == [
        "/etc/crisol-crawl.env root:root 600",
        "/etc/crisol-follow.env root:root 600",
        "/etc/crisol-nats/nats.conf root:crisol-nats 640",
        "/etc/crisol-nats/server.key root:crisol-nats 640",
        "/etc/crisol-node/metrics.env root:crisol-node 640",
        "/etc/crisol-node/objects.env root:crisol-node 640",
        "/etc/crisol-node/node.toml root:crisol-node 640",
        "/etc/crisol-prometheus/prometheus.yml root:crisol-prometheus 640",
        "/etc/grafana/crisol/env root:grafana 640",
        "/etc/grafana/crisol/server.key root:grafana 640",
    ]
    seen = machine.run("ps -eww -o args; sudo journalctl --all; systemctl show 'crisol*' 'graf*'")
    assert not any(secret in seen for secret in lab.secrets())
    assert lab.state.stat().st_mode & 0o777 == 0o700


def test_units_are_valid_limited_and_restarted(lab):
    verify = "sudo systemd-analyze verify /etc/systemd/system/crisol* grafana-server.service 2>&1"
    assert lab.room["lab1"].run(verify) == ""
    machine, slice = lab.room["lab2"], "/sys/fs/cgroup/crisol.slice"
    limits = f"cat {slice}/cpu.weight {slice}/crisol-node.service/{{cpu.max,memory.max}}"
    assert machine.run(limits).split("\n") == ["20", "100000 100000", str(600 << 20)]
    assert machine.run("ps -C crisol -o user:20=,ni=").split() == ["crisol-node", "10"]
    assert machine.run("sudo find /home/scratch/crisol -name '*.parquet'")
    machine.run("sudo systemctl kill --signal KILL crisol-node")
    wait_until(lambda: machine.try_to("curl -sf 127.0.0.1:9464/health").returncode == 0)


def test_prometheus_scrapes_every_node_and_has_the_rules(lab):
    def health():
        targets = lab.prometheus("targets")["activeTargets"]
        return {target["labels"]["instance"]: target["health"] for target in targets}

    wanted = {f"{name}:9464": "up" if name in lab.room else "down" for name in lab.nodes}
    wait_until(lambda: health() == wanted, seconds=120)
    rules = [rule for group in lab.prometheus("rules")["groups"] for rule in group["rules"]]
    assert "CrisolNodeDown" in [rule["name"] for rule in rules]
    assert {rule["health"] for rule in rules} == {"ok"}


def test_the_stand_in_for_grafana_is_given_a_password_and_the_dashboards(lab):
    ask = "curl -sf --cacert /dev/stdin https://127.0.0.1:3000/"
    given = json.loads(lab.room["lab1"].run(ask, (lab.state / "ca.pem").read_text()))
    assert given["GF_SECURITY_ADMIN_PASSWORD"] in lab.secrets()
    assert given["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"
    for name in ["overview", "efficiency", "nodes"]:
        source = (ROOT / "grafana" / "dashboards" / f"{name}.json").read_text()
        assert given[f"/var/lib/grafana/dashboards/crisol/{name}.json"] == source
    for name in ["dashboards", "datasources"]:
        source = (ROOT / "grafana" / "provisioning" / name / "crisol.yml").read_text()
        assert given[f"/etc/grafana/provisioning/{name}/crisol.yml"] == source


def test_the_timer_crawls_today(lab):
    machine, today = lab.room["lab1"], datetime.now(ZoneInfo("Europe/Madrid")).strftime("%Y%m%d")
    document = (SAMPLES / "BOE-A-2030-101.xml").read_text().replace(">20300313<", f">{today}<")
    machine.run("mkdir site; cat >site/BOE-A-2030-101.xml", document)
    machine.run("cat >publisher.py", (ROOT / "tests" / "python" / "publisher.py").read_text())
    machine.run("setsid -f python3 publisher.py site --port 8080 >url 2>&1 </dev/null")
    wait_until(lambda: machine.run("cat url"))
    assert machine.run("systemctl is-active crisol-crawl.timer") == "active"
    machine.run("sudo systemctl start crisol-crawl || ! sudo journalctl -u crisol-crawl")
    assert lab.answer("analyst1", "search", "Vega Soto", "daily")["total"] == 1


def test_the_standing_searches_run_on_a_timer(lab):
    machine = lab.room["lab1"]
    assert machine.run("systemctl is-active crisol-follow.timer") == "active"
    machine.run("sudo systemctl start crisol-follow || ! sudo journalctl -u crisol-follow")


def test_the_watch_checks_a_log_that_is_dropped(lab):
    machine, log = lab.room["lab3"], (ROOT / "examples" / "events" / "System.xml").read_text()
    assert machine.run("sudo systemd-analyze verify crisol-watch.service 2>&1") == ""
    machine.run("cat >drop/System_1.xml", log.replace("Ayudante", "Faro"))
    wait_until(lambda: '"rule":"lighthouse"' in lab.crisol("analyst1", "alerts").stdout, 120)


def test_a_second_run_changes_nothing(lab):
    assert changes(lab.play("site.yml")) == {}
    assert changes(lab.play("site.yml", "--check", "--limit", "lab1")) == {}


def test_what_would_strand_the_data_or_the_logins_is_refused(lab):
    only = ["--limit", "lab1"]
    output = lab.play("site.yml", *only, fails=True, lab_state_dir=lab.folder / "another")
    assert "was set up with another authority" in output
    lab.always_on = ["lab1", "lab2", "lab3"]
    output = lab.play("site.yml", *only, fails=True, lab_nats_servers=3)
    assert "is from another number of NATS servers" in output
    lab.always_on = ["lab1"]
    output = lab.play("site.yml", *only, fails=True, crisol_data_dir="/home/teacher")
    assert "/home/teacher holds someone else's files" in output


def test_an_upgrade_keeps_answering_and_a_machine_that_missed_it_shows(lab, expected):
    newer = lab.folder / "newer"
    newer.write_bytes(Path(os.environ["CRISOL"]).read_bytes() + b"another build")
    lab.variables |= {"lab_binary": newer, "lab_package": ""}
    lab.room["lab4"].run("sync")
    lab.room["lab4"].cut_the_power()
    asked = 0
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(lab.play, "upgrade.yml")
        while not upgrade.done():
            assert lab.answer("analyst1", *QUESTIONS[0])["rows"] == expected[0]
            asked += 1
            time.sleep(1)
    print(f"{asked} questions were answered meanwhile")
    assert "SSH did not reach them: lab4, lab6." in upgrade.result()
    starts = re.findall(r"Start crisol-node\].*\n((?:changed: .*\n)+)", upgrade.result())
    assert [sorted(re.findall(r"lab\d", start)) for start in starts] == [
        ["lab1", "lab2", "lab3"],
        ["lab5"],
    ]
    assert lab.room["lab5"].run("tail -c 13 /usr/local/lib/crisol/*") == "another build"

    lab.room["lab4"].switch_on()
    lab.room["lab4"].wait_for_boot()
    wait_until(lambda: "lab4" in lab.status("outdated"))
    assert [name for name, is_old in lab.status("outdated").items() if is_old] == ["lab4"]
    assert answers(lab) == expected
    token = (lab.state / "private" / "_metrics.password").read_text()
    metrics = lab.room["lab4"].run(
        "curl -sH @- lab4:9464/metrics", f"Authorization: Bearer {token}"
    )
    assert "crisol_task_duration_seconds_count 0" in metrics


def test_removal_keeps_the_data_unless_asked(lab):
    assert lab.answer("admin", "export", "boe", lab.folder / "backup")["rows"]
    left = "sudo find /etc /usr/local /var/lib /home/ -maxdepth 4 -name '*crisol*' -prune | sort"
    lab.play("remove.yml", "--limit", "lab2")
    assert lab.room["lab2"].run(left) == "/home/scratch/crisol"
    assert "lab2" not in lab.status("group")

    running = "ps -e -o user:20= | grep -E 'crisol|grafana' || true"
    assert lab.room["lab1"].run(running)
    lab.play("remove.yml", lab_remove_data=True)
    for machine in lab.room.values():
        assert machine.run(f"{left}; {running}") == ""


def test_a_backup_is_restored_onto_three_servers_with_a_supplied_authority(lab, expected):
    ca, key = lab.folder / "own-ca.pem", lab.folder / "own-ca.key"
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -addext keyUsage=keyCertSign"
    subprocess.run([*new.split(), "-keyout", key, "-out", ca], check=True, capture_output=True)
    lab.nodes, lab.always_on = {"lab5": {}, "lab4": {}}, ["lab1", "lab2", "lab3"]
    lab.variables |= {"lab_ca_cert": ca, "lab_ca_key": key, "lab_nats_servers": 3}
    lab.variables |= {"nats_binary": NATS_SERVER, "lab_grafana": False, "crisol_crawl": False}
    lab.play("site.yml")
    assert lab.status("group") == {"lab4": "g0", "lab5": "g1"}
    lab.answer("admin", "ingest", "boe", lab.folder / "backup", NATS_CA=str(ca))
    assert answers(lab) == expected

    lab.room["lab1"].cut_the_power()
    wait_until(lambda: lab.crisol("analyst1", "datasets", through="lab2").returncode == 0)
    assert answers(lab, through="lab2") == expected
    output = lab.play("site.yml")
    assert changes(output) == {}
    assert "SSH did not reach them: lab1." in output
