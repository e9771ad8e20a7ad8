"""The HTTP API, downloads and `crisol mcp`, through other people's clients."""

import asyncio
import csv
import io
import json
import os
import socket

import jsonschema
import openapi_spec_validator
import openpyxl
import pytest
from console import TOKEN, serve, store_examples
from crawling import document
from logs import Desk
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from rig import SAMPLES, Cluster, wait_until

MANY = 1200
ENDLESS = "select sum(value % 7) from generate_series(1, 1000000000000)"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("api"))
    store_examples(desk)
    for n in range(MANY):
        desk.write(f"many/{n}.xml", document(f"BOE-A-2020-{n + 1}", "20200302", "=1+1 faro"))
    desk.run("ingest", "many", "many")
    return desk


@pytest.fixture(scope="module")
def console(stored):
    with serve(stored) as console:
        yield console


@pytest.fixture(scope="module")
def http(console):
    with console.client() as client:
        yield client


def ask(http, name, **body):
    reply = http.post(f"/api/v1/{name}", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


QUESTIONS = [
    ("find", {"dataset": "boe", "query": "indulta"}, ["indulta", "boe"]),
    ("search", {"dataset": "boe", "pattern": "Faros?"}, ["Faros?", "boe"]),
    ("report", {"dataset": "boe", "report": "pardons"}, ["pardons", "boe"]),
    ("show", {"dataset": "boe", "id": "BOE-A-2031-9"}, ["BOE-A-2031-9", "boe"]),
    ("sql", {"query": "select count(*) from wells"}, ["select count(*) from wells"]),
]


@pytest.mark.parametrize(("name", "body", "arguments"), QUESTIONS, ids=[it[0] for it in QUESTIONS])
def test_an_answer_is_the_commands_and_fits_the_description(stored, http, name, body, arguments):
    answer = ask(http, name, **body)
    assert answer["rows"] and answer["rows"] == stored.ask(name, *arguments)["rows"]
    described = http.get("/api/v1/openapi.json").json()
    operation = described["paths"][f"/api/v1/{name}"]["post"]
    for value, part in [(body, operation["requestBody"]), (answer, operation["responses"]["200"])]:
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": described["components"]})


def test_the_description_is_valid_openapi(http):
    openapi_spec_validator.validate(http.get("/api/v1/openapi.json").json())


def test_a_long_answer_comes_whole_in_pages(http):
    query = "select value, repeat('x', 100) from generate_series(1, 50000) order by 1"
    pages = [ask(http, "sql", query=query, all=True)]
    while pages[-1]["next"]:
        pages.append(ask(http, "page", next=pages[-1]["next"]))
    assert len(pages) > 1
    assert [row["value"] for page in pages for row in page["rows"]] == list(range(1, 50001))


@pytest.mark.parametrize(
    ("name", "body", "status", "code"),
    [
        ("find", b"{", 400, "bad_request"),
        ("find", b'{"dataset": "boe", "query": "a", "colour": 1}', 400, "bad_request"),
        ("find", b'{"dataset": "none", "query": "a"}', 404, "unknown_dataset"),
        ("find", b" " * (2 << 20), 413, "too_large"),
    ],
    ids=["not JSON", "unknown key", "unknown dataset", "too large"],
)
def test_a_failure_is_json_with_a_status(http, name, body, status, code):
    reply = http.post(f"/api/v1/{name}", content=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_a_download_has_every_row_and_not_only_the_page(http):
    def download(kind):
        reply = http.get("/many", params={"q": "faro", "format": kind})
        assert "attachment" in reply.headers["content-disposition"]
        return reply.content

    expected = {f"BOE-A-2020-{n + 1}" for n in range(MANY)}
    rows = list(csv.DictReader(io.StringIO(download("csv").decode("utf-8-sig"))))
    assert {row["id"] for row in rows} == expected
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert {row["id"] for row in json.loads(download("json"))["rows"]} == expected
    sheet = openpyxl.load_workbook(io.BytesIO(download("xlsx"))).worksheets[0]
    assert {row[0] for row in sheet.iter_rows(min_row=2, values_only=True)} == expected


def test_a_closed_tab_cancels_its_job(console, http):
    def is_running():
        return 'name="job"' in http.get("/-/cluster").text

    target = http.build_request("GET", "/-/sql", params={"q": ENDLESS}).url
    head = f"GET {target.raw_path.decode()} HTTP/1.1\r\nHost: localhost\r\n"
    with socket.create_connection((target.host, target.port)) as tab:
        tab.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode())
        wait_until(is_running)
    wait_until(lambda: not is_running())


def test_it_serves_a_cluster_and_says_when_that_is_down(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("lighthouse")
        desk = Desk(tmp_path, cluster)
        desk.run("ingest", "boe", SAMPLES)
        with serve(desk) as console, console.client() as http:
            assert "3 documents" in http.get("/boe?q=indulta").text
            assert "lighthouse" in http.get("/-/cluster").text
            assert http.get("/health").status_code == 200
            cluster.processes["lighthouse"].terminate()
            cluster.processes["lighthouse"].wait()
            page = http.get("/boe?q=indulta")
            assert page.status_code == 503 and "The cluster may be down" in page.text
            assert http.get("/health").status_code == 503
            cluster.start_node("beacon")
            wait_until(lambda: "3 documents" in http.get("/boe?q=indulta").text)


def with_model(desk, use):
    async def run():
        command = os.environ["CRISOL"]
        server = StdioServerParameters(command=command, args=["mcp"], env=desk.variables)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await use(session)

    return asyncio.run(run())


def test_a_model_is_offered_only_questions(stored):
    tools = with_model(stored, lambda session: session.list_tools()).tools
    names = {tool.name for tool in tools}
    assert {"datasets", "find", "show", "screen", "report", "sql"} <= names
    assert not {"drop", "ingest", "crawl", "export", "compact"} & names
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert tool.description and tool.annotations.read_only_hint


def test_a_model_reads_a_long_answer_in_short_parts_and_sees_its_mistakes(stored):
    async def use(session):
        rows, offset = [], 0
        while offset is not None:
            question = {"dataset": "many", "query": "faro", "limit": 5000, "offset": offset}
            text = (await session.call_tool("find", question)).content[0].text
            assert len(text) < 50_000
            answer = json.loads(text)
            rows, offset = rows + answer["rows"], answer.get("next_offset")
        assert len({json.dumps(row) for row in rows}) == len(rows) == MANY
        shown = await session.call_tool("show", {"dataset": "boe", "id": "boe-a-2031-9"})
        assert "IBÁÑEZ ROLDÁN" in shown.content[0].text
        wrong = await session.call_tool("find", {"dataset": str(SAMPLES), "query": "faro"})
        assert wrong.is_error and "name" in wrong.content[0].text

    with_model(stored, use)


def test_a_report_is_filtered_by_a_value_as_the_page_shows_it(http):
    typed = {"column": "action", "value": "Nombramiento"}
    to = http.get("/boe/report/appointments", params=typed).headers["location"]
    assert to.endswith("filter=action%3Dappointed")


def test_a_page_past_the_end_leads_back_to_the_last(http):
    assert 'page=1">Previous' in http.get("/boe/report/pardons?page=150").text


def test_a_chart_of_the_largest_says_so(real_data, desk):
    desk.run("ingest", "boe", real_data / "documents")
    winners = desk.ask("report", "awards", "boe", "--by", "winner", "--all")["rows"]
    with serve(desk) as console, console.client() as http:
        assert f"the first 10 of {len(winners)}<" in http.get("/boe/report/awards").text


def test_a_dataset_can_be_named_health(desk):
    desk.run("ingest", "health", SAMPLES / "BOE-A-2031-9.xml")
    with serve(desk) as console, console.client() as http, console.client(None) as stranger:
        home = http.get("/").text
        assert 'href="/health/"' in home and "<li>1 document</li>" in home
        assert "BOE-A-2031-9" in http.get("/health/?q=faros").text
        assert [stranger.get(it).status_code for it in ["/health", "/health/"]] == [200, 401]


def test_an_upload_that_cannot_be_read_is_explained(http):
    sent = http.post("/-/upload", data={"dataset": "scans"}, files={"files": ("a.zip", b"PK")})
    task = sent.headers["location"]
    wait_until(lambda: "Stopped adding to scans" in http.get(task).text)
    assert "crisol-upload" not in http.get(task).text
