"""One of everything that a user can store, and the answers by which to know it again."""

from buckets import variables
from channels import arrive
from console import EXAMPLES, add_user, store_examples
from crawling import publish
from logs import Desk

QUESTIONS = [
    ["find", "indulta", "boe", "--with", "added_at"],
    ["search", "-o", r"\d{4}", "boe", "--all"],
    ["search", "", "boe", "--after-commit", "1"],
    ["search", "<titulo>", "boe", "--in", "xml"],
    ["screen", EXAMPLES / "names.txt", "boe"],
    ["show", "BOE-A-2030-101", "boe"],
    ["report", "signatures", "boe", "--by", "minister"],
    ["days", "boe", "2015-03-02..2015-03-04"],
    ["sql", "select id, added_at, length(text) from boe order by 1"],
    ["sql", "select * from wells order by 1"],
    ["near", "wells", "--at", "40.4,-3.7", "-k", "3"],
    ["detect", "logs", "--rules", EXAMPLES / "rules"],
    ["alerts"],
    ["alerts", "--files"],
    ["follow", "matches", "news"],
    ["user", "list"],
]


def laptop(folder, address, port):
    """With a cache of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    desk = Desk(folder)
    desk.variables |= variables(port) | {"XDG_CACHE_HOME": f"{folder}/cache"}
    desk.variables |= {"CRISOL_DATA": address, "CRISOL_NO_CACHE": "1"}
    return desk


def store_everything(desk, site):
    """Gives a user's token."""
    store_examples(desk)
    publish(site, "20150302")
    desk.run("crawl", "2015-03-02", "--base-url", site.url, "--rate", "inf")
    desk.run("follow", "add", "news", "novedad", "boe")
    arrive(desk, {1: "una novedad", 2: "nada"})
    desk.run("follow", "run")
    return add_user(desk, "ana", "a long password")


def answers(desk):
    asked = [desk.ask(*question, exits=None) for question in QUESTIONS]
    for question, answer in zip(QUESTIONS, asked, strict=True):
        assert answer.get("rows"), (question, answer)
    facts = [desk.ask("describe", name) for name in ["boe", "logs", "wells", "alerts"]]
    return [[it["rows"], it["total"], it["warnings"]] for it in asked] + [
        it["commit"] for it in facts
    ]


def ids(desk, dataset="boe"):
    return sorted(row["id"] for row in desk.ask("search", "", dataset, "--all")["rows"])
