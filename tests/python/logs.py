"""Invented events and rules, and an administrator's desk to check them on."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape, quoteattr

from rig import ENVIRONMENT

START = datetime(2030, 3, 14, 9, tzinfo=UTC)


def event(record, second=0, event_id=1, channel="Security", computer="pc", **fields):
    time = (START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%S.%f0Z")
    data = "".join(
        f"<Data Name={quoteattr(name)}>{escape(str(value))}</Data>"
        for name, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
    )
    return (
        f"<Event xmlns='x'><System><Provider Name='Lab'/><EventID>{event_id}</EventID>"
        f"<Level>4</Level><TimeCreated SystemTime='{time}'/><EventRecordID>{record}</EventRecordID>"
        f"<Channel>{channel}</Channel><Computer>{computer}</Computer></System>"
        f"<EventData>{data}</EventData></Event>\n"
    )


def rule(name, selection=None, **rest):
    """JSON is YAML."""
    if selection is not None:
        rest["detection"] = {"it": selection, "condition": "it"}
    return "---\n" + json.dumps({"title": name, "id": name} | rest, ensure_ascii=False) + "\n"


def burst(count=3, kind="event_count", **condition):
    correlation = {"type": kind, "rules": ["base"], "group-by": ["User"], "timespan": "1m"}
    correlation["condition"] = {"gte": count} | condition
    return rule("base", {"EventID": 1}) + rule("burst", correlation=correlation)


def fired(answer):
    return [(row["rule_id"], row["record_id"]) for row in answer["rows"]]


def codes(answer):
    return [warning["code"] for warning in answer.get("warnings", [])]


class Desk:
    def __init__(self, folder, cluster=None):
        self.folder, self.cluster = folder, cluster
        server = cluster.url if cluster else ""
        self.variables = ENVIRONMENT | {"CRISOL_DATA": f"{folder}/data", "CRISOL_SERVER": server}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def start(self, *arguments, out=subprocess.PIPE, stdin=None, **variables):
        command, variables = [os.environ["CRISOL"], *arguments], self.variables | variables
        return subprocess.Popen(
            command, cwd=self.folder, env=variables, stdin=stdin, stdout=out, stderr=out, text=True
        )

    def run(self, *arguments, exits=0):
        with self.start(*arguments) as process:
            out, err = process.communicate()
        assert exits is None or process.returncode == exits, f"{out[:2000]}\n{err}"
        assert "panicked" not in err, err
        return out

    def ask(self, *arguments, exits=0):
        return json.loads(self.run(*arguments, "--format", "json", exits=exits))

    def sql(self, query, *options):
        return [list(row.values()) for row in self.ask("sql", query, *options)["rows"]]

    def refusal(self, *arguments):
        answer = self.ask(*arguments, exits=2)
        return (answer.get("error") or answer["refused"][0])["message"]

    def segments(self, dataset):
        folder = self.folder / "data" / "datasets" / dataset
        manifest = json.loads((folder / "manifest.json").read_text())
        return [str(folder / segment["file"]) for segment in manifest["segments"]]

    def detect(self, events, rules, *options, exits=0):
        log, rules = self.write("log.xml", "".join(events)), self.write("rules.yml", rules)
        return self.ask("detect", log, "--rules", rules, *options, exits=exits)

    def events(self, source, *options, columns="event_id"):
        return self.ask("search", "", source, "--all", "--with", columns, *options)
