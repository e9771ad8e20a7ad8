"""What a program needs of the API: parameters, storing rows, large rules, and schemas that hold."""

import base64
import json
import tarfile

import jsonschema
import pytest
import zstandard
from console import EXAMPLES, add_user, serve, store_examples
from logs import Desk
from rig import Cluster

HOSTILE = ["'; select 1 --", "a''b\\'", "$x ? /* \n", '"', ""]


@pytest.fixture(scope="module", params=["in one process", "on a cluster"])
def desk(request, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("programs")) as cluster:
        if request.param == "on a cluster":
            cluster.start_server()
            cluster.start_node("a")
            cluster.start_node("b")
        desk = Desk(cluster.folder, cluster if cluster.processes else None)
        store_examples(desk)
        yield desk


@pytest.fixture(scope="module")
def console(desk):
    with serve(desk) as console:
        yield console


@pytest.fixture(scope="module")
def ask(console):
    with console.client() as http:
        yield lambda name, **body: http.post(f"/api/v1/{name}", json=body).json()


def doors(desk, ask, role):
    def over_nats(name, **body):
        async def send(client):
            reply = await client.request(f"crisol.{role}.{name}", json.dumps(body).encode(), 90)
            return json.loads(reply.data)

        return desk.cluster.with_client(send)

    return [ask, over_nats] if desk.cluster else [ask]


def test_a_parameter_is_only_ever_a_value(desk, ask):
    def rows(query, params):
        answer = ask("sql", query=query, params=params)
        return (
            [list(row.values()) for row in answer["rows"]]
            if "rows" in answer
            else answer["error"]["message"]
        )

    for text in HOSTILE:
        assert rows("select $x as a, '$x ?' as b, $X || $x as c", {"x": text}) == [
            [text, "$x ?", text * 2]
        ]
        assert desk.sql("select $1", "--param", f"1={text}") == [[text]]
    assert rows("select 3 - ?, ? * 2, not ?, ?, ?", [-1, 0.25, True, None, ["a"]]) == [
        [4, 0.5, False, None, ["a"]]
    ]
    deepest = (
        "select name from wells where depth_m > $2 and drilled >= $3 order by depth_m limit $1"
    )
    assert rows(deepest, [1, 100, "2029-01-01"]) == [["Aguadulce"]]
    assert rows(deepest, [1, 200, "2029-01-01"]) == [["Pozo Hondo"]]
    assert desk.sql(deepest, *["--param=1=1", "--param=2=200", "--param=3=2029-01-01"]) == [
        ["Pozo Hondo"]
    ]
    assert rows("select count(*) from find('boe', $q)", {"q": "indulta"}) == [[3]]
    for query in ["select 'a' in $l, 'b' not in $l", "select 'a' in ($l), 'b' not in ($l)"]:
        assert rows(query, {"l": ["a", "ab"]}) == [[True, True]]
    assert "not a list" in rows("select 'a' in $l", {"l": "ab"})
    assert rows("select position(lower('B') in $l)", {"l": "ab"}) == [[2]]
    assert desk.sql("select $a, $b", "--param=a=08001", "--param=b=-3") == [["08001", -3]]
    assert "$b has no value" in rows("select $a, $b", {"a": 1})
    assert "no parameter $a" in rows("select '$a'", {"a": 1})
    assert "limit" in rows("select " + "$a, " * 20 + "1", {"a": "x" * 500_000})
    assert "only the command line" in rows(
        "select * from detect('logs', $1)", [str(EXAMPLES / "rules")]
    )


def test_rows_are_stored(desk, ask, console):
    for number, send in enumerate(doors(desk, ask, "admin")):
        name, rows = (
            f"sent{number}",
            [{"z": it, "lat": 1.5, "lon": 2, "day": "2030-01-02"} for it in HOSTILE[:4]],
        )
        assert [send("insert", dataset=name, rows=rows)["added"] for _ in range(2)] == [4, 4]
        more = {"dataset": name, "rows": [{"lat": 3, "lon": 4, "new": True}], "batch": "b1"}
        assert [send("insert", **more)["added"] for _ in range(2)] == [1, 0]
        stored = desk.ask("sql", f"select * from {name}")
        assert [it["type"] for it in stored["columns"]] == [
            "text",
            "float",
            "integer",
            "date",
            "boolean",
        ]
        sent = [it | {"new": None} for it in rows * 2]
        assert sorted((it for it in stored["rows"] if it["z"]), key=str) == sorted(sent, key=str)
        assert desk.ask("near", name, "--at", "3,4", "-k", "1")["rows"][0]["new"]
        assert "error" in send("insert", dataset="boe", rows=rows)
    many = [{"n": n, "text": "x" * 100} for n in range(30_000)]
    assert ask("insert", dataset="many", rows=many)["added"] == 30_000
    with console.client(add_user(desk, "ana", "a long password")) as reader:
        assert reader.post("/api/v1/insert", json={"dataset": "t", "rows": rows}).status_code == 403


def test_the_public_rules_are_sent_as_the_manual_says(desk, ask, real_events):
    with tarfile.open(real_events / "sigma-rules.tar.gz") as rules:
        rules.extractall(desk.folder / "rules", filter="data")
    files = [
        {"name": str(it), "text": it.read_text()} for it in (desk.folder / "rules").rglob("*.yml")
    ]
    packed = base64.b64encode(zstandard.compress(json.dumps(files).encode(), 9)).decode()
    expected = desk.ask("detect", "logs", "--rules", "rules")["rows"]
    assert expected and len(files) > 1500
    assert ask("detect", dataset="logs", rules=[it["text"] for it in files])["rows"] == expected
    for send in doors(desk, ask, "ask"):
        assert send("detect", dataset="logs", packed_rules=packed)["rows"] == expected


# A schema cannot say how these strings are spelt.
TEXTS = {"radius": "5km", "max_distance": "5km", "job": "0" * 26, "report": "pardons"}


def samples(schema, key, root):
    """One value for each type or choice that the schema allows."""
    if "$ref" in schema:
        return samples(root["$defs"][schema["$ref"].rsplit("/")[-1]], key, root)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [value for choice in choices for value in samples(choice, key, root)]
    if "enum" in schema or "const" in schema:
        return schema.get("enum") or [schema["const"]]
    values, kinds = [], schema.get("type", ["string", "integer"])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind == "array":
            items = schema.get("items", {})
            items = samples(items if isinstance(items, dict) else {}, key, root)
            values += [[item] * schema.get("minItems", 1) for item in items]
        elif kind == "object":
            values += objects(schema, root)
        else:
            text = TEXTS.get(key, "absent" if "pattern" in schema or "dataset" in key else "2015")
            plain = {"null": None, "boolean": True, "integer": 1, "number": 2015, "string": text}
            values.append(plain[kind])
    return values


def objects(schema, root):
    keys = {key: it for key, it in schema.get("properties", {}).items() if not it.get("x-internal")}
    least = {
        key: samples(schema["properties"][key], key, root)[0] for key in schema.get("required", [])
    }
    return [least] + [least | {key: it} for key in keys for it in samples(keys[key], key, root)]


def test_every_type_in_the_schemas_is_accepted(tmp_path):
    desk, refused, sent = Desk(tmp_path), [], 0
    with serve(desk) as console, console.client() as http:
        paths = http.get("/api/v1/openapi.json").json()["paths"]
        for name in [path.rsplit("/")[-1] for path, methods in paths.items() if "post" in methods]:
            schema = json.loads(desk.run("schema", name))
            if any(
                schema["properties"][key].get("x-internal") for key in schema.get("required", [])
            ):
                continue
            for body in objects(schema, schema):
                jsonschema.validate(body, schema)
                sent += 1
                message = (
                    http.post(f"/api/v1/{name}", json=body)
                    .json()
                    .get("error", {})
                    .get("message", "")
                )
                if "the request cannot be read" in message:
                    refused.append((name, body, message))
    assert sent > 500 and not refused, "\n".join(map(str, refused))


def test_a_numeric_distance_is_in_km(ask):
    totals = [
        ask("within", dataset="wells", at=[40.4, -3.7], radius=it)["total"]
        for it in [75, "75km", 5]
    ]
    assert totals == [4, 4, 1]
