"""The console and the standing searches during a shake. The console is killed like any process."""

import itertools
import shutil

import httpx
from channels import Receiver, name
from console import TOKEN
from crawling import document
from loads import WORDS, essence, is_same
from rig import free_port

SEARCHES = {"words": ["faro"], "pattern": ["torres? [0-9]{5}", "--regex"]}
TEXTS = {"un faro": "words", "la torre 40123": "pattern", "un farol y 2 torres": None}


def start_console(room):
    """Gives its address, and the receiver of the standing searches' webhook."""
    address, receiver = f"127.0.0.1:{free_port()}", room.servers.enter_context(Receiver())
    first = room.folder / "first.xml"
    first.write_bytes(document(name(0), "20300101"))
    room.insist("ingest", "news", first)
    for search, query in SEARCHES.items():
        room.insist("follow", "add", search, *query, "news", "--webhook", receiver.url)
    # No test may reach the publisher.
    variables = {"CRISOL_HTTP_TOKEN": TOKEN, "CRISOL_BASE_URL": "http://127.0.0.1:9"}
    room.environment = room.environment | variables
    room.keep("console", "serve", "--listen", address, "--data", room.folder / "console")
    return f"http://{address}", receiver


def visits(room, draw, url):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http:
        while not room.stopping.wait(0.5):
            query = " OR ".join(draw.sample([*WORDS, "IVA", "mar"], 2))
            body = {"dataset": "boe", "query": query, "limit": 20, "no_cache": True}
            try:
                reply = http.post("/api/v1/find", json=body)
                page = http.get("/boe", params={"q": query})
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                room.counts["refused at once, with the console down"] += 1
                continue
            if 503 in [reply.status_code, page.status_code]:
                room.counts["could not finish: a visit to the console"] += 1
                continue
            assert (reply.status_code, page.status_code) == (200, 200), (reply.text, page.text)
            expected = room.ask("find", query, "boe", "--limit", "20", embedded=True)
            assert is_same(essence(reply.json()), essence(expected)), query
            assert all(row["id"] in page.text for row in expected["rows"][:5]), query
            room.counts["equal answers: in the console"] += 1


def standing_searches(room, draw, receiver):
    """Each match is recorded once, and delivered at least once."""
    folder, numbers = room.folder / "news", itertools.count(1)
    expected = {search: [] for search in [*SEARCHES, None]}
    while not room.stopping.wait(4):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number in itertools.islice(numbers, 5):
            text = draw.choice(list(TEXTS))
            (folder / f"{number}.xml").write_bytes(document(name(number), "20300102", text))
            expected[TEXTS[text]].append(name(number))
        room.insist("ingest", "news", folder, is_prey=True)

    def delivered(search):
        posts = [post.json for post in receiver.posts if post.json["search"] == search]
        return {row["id"] for post in posts for row in post["rows"]}

    for search in SEARCHES:
        room.wait_for(lambda search=search: delivered(search) == set(expected[search]))
        matches = room.insist("follow", "matches", search, "--all")["rows"]
        assert sorted(row["id"] for row in matches) == sorted(expected[search]), search
        room.counts["equal matches of the standing searches"] += len(matches)
