"""A publisher with invented days, and a user who crawls it."""

import json
import os
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from publisher import ROBOTS, section, summary
from rig import ENVIRONMENT


def document(name, day, text="texto"):
    fields = f"<identificador>{name}</identificador><titulo>Acto</titulo>"
    fields += f"<fecha_publicacion>{day}</fecha_publicacion>"
    body = f"<texto><p>{text}</p></texto>"
    return f"<documento><metadatos>{fields}</metadatos>{body}</documento>".encode()


def publish(site, day, count=3, number=None):
    """One edition, with its documents in section 1. Gives their ids."""
    names = [f"BOE-A-{day[:4]}-{day[4:]}{n}" for n in range(count)]
    site.put(day, summary(day, {number or int(day[-2:]): section("1", names)}))
    for name in names:
        site.put(name, document(name, day))
    return names


def recent_day(days_ago):
    return f"{datetime.now(ZoneInfo('Europe/Madrid')) - timedelta(days_ago):%Y%m%d}"


class User:
    def __init__(self, folder, site, server=""):
        self.folder, self.site = folder, site
        self.variables = {k: v for k, v in ENVIRONMENT.items() if "proxy" not in k.lower()}
        self.variables |= {"CRISOL_DATA": str(folder / "data"), "CRISOL_SERVER": server}
        self.variables["CRISOL_BASE_URL"] = site.url

    def start(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [os.environ["CRISOL"], *arguments, "--format", "json"]
        return subprocess.Popen(command, text=True, env=self.variables, **streams)

    def run(self, *arguments, exits=0):
        process = self.start(*arguments)
        out, self.err = process.communicate(timeout=120)
        assert process.returncode == exits, out + self.err
        return json.loads(out)

    def crawl(self, period, *options, exits=0):
        self.site.requests.clear()
        rate = [] if "--rate" in options else ["--rate", "inf"]
        return self.run("crawl", period, *rate, *options, exits=exits)

    def asked_for(self):
        """Every crawl reads robots.txt, so it is left out."""
        return sorted(request.name for request in self.site.requests if request.name != ROBOTS)

    def days(self, *period):
        return {row["date"]: row for row in self.run("days", "boe", *period)["rows"]}

    def statuses(self, *period):
        return [day["status"] for day in self.days(*period).values()]

    def ids(self):
        process = self.start("search", "", "boe", "--all")
        return sorted(row["id"] for row in json.loads(process.communicate()[0]).get("rows", []))

    def warnings(self, *scope):
        return [w["code"] for w in self.run("report", "faults", "boe", *scope)["warnings"]]


def counts(crawled):
    return [crawled[count] for count in ("added", "replaced", "unchanged")]
