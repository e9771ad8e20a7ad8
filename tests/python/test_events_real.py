"""Real logs and the public rules, against the answers of two other engines."""

import gzip
import json
import random
import struct
import tarfile
from collections import defaultdict

import duckdb
import pytest
from logs import codes

CHUNK, HEADER = 65536, 4096


@pytest.fixture(scope="module")
def expected(real_events):
    return json.loads((real_events / "expected.json").read_text())["logs"]


@pytest.fixture(scope="module")
def public_rules(real_events, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sigma")
    with tarfile.open(real_events / "sigma-rules.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def security(real_events):
    return gzip.decompress((real_events / "logs/security_desktop.evtx.gz").read_bytes())


def digest(rows):
    records = defaultdict(list)
    for row in rows:
        records[row["rule_id"]].append(row["record_id"])
    return {
        rule: {"count": len(ids), "first_record_ids": ids[:5], "sum_record_ids": sum(ids)}
        for rule, ids in records.items()
    }


def check_alerts(answer, real_events, expected, key):
    assert codes(answer) == []
    assert answer["stats"]["rules_not_run"] == 0
    assert answer["searched"] == sum(log["events"] for log in expected.values())
    order = [(row["time"][:19], row["time"][19:-1], row["record_id"]) for row in answer["rows"]]
    assert order == sorted(order)
    for name, log in expected.items():
        own = [row for row in answer["rows"] if row["source"] == str(real_events / name)]
        assert digest(own) == log[key], name


def test_stored_logs_give_the_expected_alerts(desk_anywhere, real_events, expected, public_rules):
    desk, events = desk_anywhere, sum(log["events"] for log in expected.values())
    first, again = (desk.ask("ingest", "logs", real_events / "logs") for _ in range(2))
    assert first == {"added": events, "replaced": 0, "unchanged": 0, "refused": []}
    assert (again["added"], again["unchanged"]) == (0, events)
    for rules, key in [(real_events / "rules", "alerts"), (public_rules, "public_alerts")]:
        answer = desk.ask("detect", "logs", "--rules", rules)
        check_alerts(answer, real_events, expected, key)
    assert answer["stats"]["rules_run"] == 1510
    assert all(row["author"] for row in answer["rows"])


def test_logs_in_place_give_them_too(desk, real_events, expected, public_rules):
    for rules, key in [(real_events / "rules", "alerts"), (public_rules, "public_alerts")]:
        answer = desk.ask("detect", real_events / "logs", "--rules", rules)
        check_alerts(answer, real_events, expected, key)


def test_each_group_first_fires_where_expected(desk, real_events, expected):
    for name, log in expected.items():
        firsts = defaultdict(dict)
        rules = real_events / "correlations"
        for row in desk.ask("detect", real_events / name, "--rules", rules)["rows"]:
            group = tuple(part.split("=")[1] for part in row["group"].split(", "))
            firsts[row["rule_id"]].setdefault(group, row["record_id"])
        assert firsts == {
            rule: {tuple(it["group"]): it["first_record_id"] for it in groups}
            for rule, groups in log["correlations"].items()
        }


def test_duckdb_reads_an_export_and_a_dataset_is_restored_from_it(desk, real_events, expected):
    desk.ask("ingest", "logs", real_events / "logs")
    desk.ask("export", "logs", "backup")
    query = "select source, count(*), min(epoch(time))::int from read_parquet(?) group by 1"
    found = duckdb.execute(query, [f"{desk.folder}/backup/*.parquet"]).fetchall()
    assert {source: count for source, count, _ in found} == {
        str(real_events / name): log["events"] for name, log in expected.items()
    }
    desk.ask("ingest", "restored", "backup")
    before, after = (desk.events(name, columns="text")["rows"] for name in ["logs", "restored"])
    assert before == after
    assert desk.ask("search", "-i", "^TargetUserName: system$", "logs")["total"] > 0
    desk.ask("verify", "logs")


def records_in(log, chunk):
    first, last = struct.unpack_from("<QQ", log, HEADER + chunk * CHUNK + 24)
    return last - first + 1


def overwritten(log, start, length):
    return log[:start] + random.Random(1).randbytes(length) + log[start + length :]


@pytest.mark.parametrize("batch", ["20000", "100"])
def test_the_events_of_damaged_chunks_are_counted(desk, security, batch):
    desk.write("drop/log.evtx", overwritten(security, HEADER + 3 * CHUNK, 2 * CHUNK))
    desk.write("drop/none.yml", "regex: nothing has this")
    answer = desk.ask("watch", "drop", "--once", "--settle", "10ms", "--batch", batch)
    lost = records_in(security, 3) + records_in(security, 4)
    assert (answer["searched"], answer["stats"]["events_lost"]) == (2261 - lost, lost)
    assert codes(answer) == ["events_lost"] and f": {lost} event" in str(answer["warnings"])
    assert (answer["stats"]["tasks"] > 10) == (batch == "100")


@pytest.mark.parametrize("start", [0, HEADER + 3 * CHUNK])
def test_a_lost_header_costs_no_event(desk, security, start):
    answer = desk.events(desk.write("log.evtx", overwritten(security, start, 128)))
    assert answer["searched"] == 2261


@pytest.mark.parametrize("length", [HEADER + 5 * CHUNK, HEADER + 5 * CHUNK + 30000])
def test_a_log_that_is_cut_short_says_so(desk, security, length):
    answer = desk.events(desk.write("log.evtx", security[:length]))
    assert answer["searched"] >= sum(records_in(security, chunk) for chunk in range(5))
    assert "cut short" in str(answer["warnings"])


def test_random_damage_never_passes_in_silence(desk, security):
    dice = random.Random(7)
    for number in range(40):
        start = dice.randrange(HEADER, HEADER + 20 * CHUNK)
        log = overwritten(security, start, dice.choice([1, 8, 600, 9000, 70000]))
        desk.write(f"logs/{number}.evtx", log)
    desk.write("logs/none.yml", "regex: nothing has this")
    answer = desk.ask("watch", "logs", "--once", "--settle", "10ms")
    assert len(answer["files"]) == 40
    for file in answer["files"]:
        is_named = any(it["message"].startswith(f"{file['file']}:") for it in answer["warnings"])
        assert file["events"] == 2261 or (is_named and 1900 < file["events"] < 2261)


def test_the_real_exports_are_read(desk, real_events):
    xml = desk.events(real_events / "exports/system_two_events.xml", columns="text")
    assert [row["text"].split("\n")[1] for row in xml["rows"]] == [
        "Data: Catastrophe!",
        "Data: Backup failure",
    ]
    csv = real_events / "exports/system_get_winevent.csv"
    assert "--date-format" in desk.ask("ingest", "logs", csv, exits=2)["refused"][0]["message"]
    for added in [100, 0]:
        assert desk.ask("ingest", "logs", csv, "--date-format", "dmy")["added"] == added
    assert desk.ask("describe", "logs")["to"] == "2024-07-05"
