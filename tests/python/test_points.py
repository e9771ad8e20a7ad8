"""`near` and `within`, against brute force."""

import asyncio
import csv
import gzip
import json

import numpy as np
import pytest
from logs import codes
from rig import request

RADIUS_KM = 6371.0088


def haversine(points, at):
    (lat, lon), (from_lat, from_lon) = np.radians(points).T, np.radians(at)
    across = np.cos(lat) * np.cos(from_lat) * np.sin((lon - from_lon) / 2) ** 2
    share = np.clip(np.sin((lat - from_lat) / 2) ** 2 + across, 0, 1)
    return 2 * RADIUS_KM * np.arctan2(np.sqrt(share), np.sqrt(1 - share))


def spelt(numbers):
    return ",".join(map(str, numbers))


def arguments(query):
    if query["type"] == "box":
        return ["within", "--box", spelt(query[it] for it in ["south", "west", "north", "east"])]
    at = ["--at", spelt([query["lat"], query["lon"]])]
    if query["type"] == "knn":
        return ["near", *at, "-k", str(query["k"])]
    return ["within", *at, "--radius", f"{query['km']}km"]


def test_the_expected_answers(lasting_desk, real_points):
    desk, expected = lasting_desk, json.loads((real_points / "expected.json").read_text())
    for file, facts in expected["files"].items():
        # The answers name rows by their numbers.
        with gzip.open(real_points / file, "rt", encoding="utf-8-sig", newline="") as source:
            records = list(csv.reader(source))
        with open(desk.folder / "numbered.csv", "w", newline="") as numbered:
            csv.writer(numbered).writerows([n or "record", *row] for n, row in enumerate(records))
        name = file.split("_")[0]
        desk.ask("ingest", name, "numbered.csv")
        for query in (query for query in expected["queries"] if query["file"] == file):
            answer, expect = desk.ask(*arguments(query), name), query["expect"]
            rows = [row["record"] for row in answer["rows"]]
            found = {"count": answer["total"], "first_rows": rows[:10], "sum_rows": sum(rows)}
            assert found == {key: expect[key] for key in found}, query["id"]
            if "sum_km" in expect:
                km = [row["distance_km"] for row in answer["rows"]]
                assert km[:10] == pytest.approx(expect["first_km"], abs=1e-6)
                assert sum(km) == pytest.approx(expect["sum_km"], abs=1e-6 * (len(km) + 1))
            said = [
                it["message"] for it in answer["warnings"] if it["code"] == "rows_without_point"
            ]
            assert [int(it.split()[0]) for it in said] == [facts["skipped"]] * bool(
                facts["skipped"]
            )


def test_real_files_are_read_in_place(desk, real_points):
    for file in real_points.glob("*.csv*"):
        assert desk.ask("near", file, "--at", "40,-75", "-k", "3")["total"] == 3
    assert desk.ask("datasets")["rows"] == []


def test_generated_questions_on_many_tiles(lasting_desk):
    desk, chance, count = lasting_desk, np.random.default_rng(9), 300_000
    spots = np.array([[89.9, 10], [-89.95, -120], [5, 179.99], [5, -179.99], [40, -3]])
    points = np.column_stack([chance.uniform(-90, 90, count), chance.uniform(-180, 180, count)])
    crowded = chance.random(count) < 0.5
    points[crowded] = chance.choice(spots, crowded.sum())
    points = points.round(4)
    lines = [f"{n},{lat},{lon}\n" for n, (lat, lon) in enumerate(points.tolist())]
    for name, part in [("a.csv", lines[:290_000]), ("b.csv", lines[290_000:])]:
        desk.ask("ingest", "t", desk.write(name, "n,Lat,LON\n" + "".join(part)))

    places = [*spots.tolist(), [90, 0], [4, 180], *points[chance.choice(count, 5)].tolist()]
    for at in places:
        km, modulus = haversine(points, at).round(7), int(chance.choice([1, 7, 50_000]))
        order = [n for n in np.argsort(km, kind="stable").tolist() if n % modulus == 0]
        k, common = (
            int(chance.choice([1, 20, 3000])),
            ["--at", spelt(at), "--where", f"N % {modulus} = 0"],
        )
        rows = desk.ask("near", "t", *common, "-k", str(k))["rows"]
        assert [row["n"] for row in rows] == order[:k], (at, k, modulus)
        assert [row["distance_km"] for row in rows] == pytest.approx(km[order[:k]], abs=1e-6)
        answer = desk.ask("within", "t", *common, "--radius", "200mi", "--limit", "50")
        inside = [n for n in order if km[n] <= 200 * 1.609344]
        assert (answer["total"], [row["n"] for row in answer["rows"]]) == (len(inside), inside[:50])

    lat, lon = points.T
    inside = np.flatnonzero((lat >= -10) & (lat <= 4) & ((lon >= 170) | (lon <= -175)))
    rows = desk.ask("within", "t", "--box", "-10,170,4,-175")["rows"]
    assert [row["n"] for row in rows] == inside.tolist()

    desk.write("places.csv", "lon;lat;name\n" + "".join(f"{b};{a};p{a}\n" for a, b in places))
    rows = desk.ask("near", "t", "--queries", "places.csv", "-k", "3")["rows"]
    assert [(row["query"], row["query_name"], row["n"]) for row in rows] == [
        (query, f"p{at[0]}", n)
        for query, at in enumerate(places, 1)
        for n in np.argsort(haversine(points, at).round(7), kind="stable")[:3]
    ]

    if desk.cluster:

        async def ask_at_once(client):
            bodies = [{"dataset": "t", "at": at, "k": 3} for at in places]
            return await asyncio.gather(*(request(client, "crisol.ask.near", it) for it in bodies))

        answers = desk.cluster.with_client(ask_at_once)
        assert [row["n"] for it in answers for row in it["rows"]] == [row["n"] for row in rows]


def test_a_far_segment_is_never_opened(desk):
    for lon in [-100, 0, 100]:
        lines = "".join(f"{n / 100},{lon}\n" for n in range(100))
        desk.ask("ingest", "t", desk.write(f"{lon}.csv", "lat,lon\n" + lines))
    for file in desk.segments("t")[1:]:
        with open(file, "wb"):
            pass
    assert desk.ask("near", "t", "--at", "0,-99", "-k", "5")["total"] == 5
    assert desk.ask("within", "t", "--at", "0,-100", "--radius", "1200m")["total"] == 2
    desk.ask("near", "t", "--at", "0,-99", "-k", "101", exits=3)


def test_a_damaged_index_is_rebuilt(desk):
    lines = "".join(f"{n / 100},{n % 90}\n" for n in range(8000))
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n" + lines))
    question = ["near", "t", "--at", "1,1", "-k", "7999", "--no-cache"]
    sound, (index,) = desk.ask(*question), desk.folder.rglob("*.rtree")
    with open(index, "r+b") as file:
        file.seek(200_000)
        file.write(b"damage")
    mended = desk.ask(*question)
    assert (mended["rows"], codes(mended)) == (sound["rows"], ["index_rebuilt"])


def test_many_places_reach_a_cluster(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("t.csv", "side,lat,lon\nsouth,-50,0\nnorth,50,0\n"))
    desk.write("places.txt", "-1.5,2\n3.5,4\n" * 10_000)
    rows = desk.ask("near", "t", "--queries", "places.txt", "-k", "1")["rows"]
    assert [row["side"] for row in rows] == ["south", "north"] * 10_000


def test_counts_and_rows_without_a_point(desk_anywhere):
    desk = desk_anywhere
    desk.write("t.csv", "kind,y,x\na,1,1\nb,1,1\nb,1,2\nc,,3\nc,95,200\n")
    desk.ask("ingest", "t", "t.csv", "--lat", "Y", "--lon", "x")
    answer = desk.ask("near", "t", "--at", "0,0", "-k", "99", "--by", "kind")
    assert answer["rows"] == [{"kind": "b", "count": 2}, {"kind": "a", "count": 1}]
    assert answer["warnings"][0]["message"].startswith("2 row")
    assert desk.sql("select count(*) from t") == [[5]]


def test_a_box_holds_a_point_however_its_longitude_is_written(desk):
    for name, place in [("east", "5,180"), ("west", "5,-180"), ("pole", "90,0")]:
        desk.ask("ingest", "t", desk.write(f"{name}.csv", f"name,lat,lon\n{name},{place}\n"))
    for box, names in [
        ("0,170,10,180", ["east", "west"]),
        ("0,-180,10,-170", ["east", "west"]),
        ("0,-179.9,10,179.9", []),
        ("80,100,90,110", ["pole"]),
        ("80,100,89.9,110", []),
    ]:
        assert [row["name"] for row in desk.ask("within", "t", "--box", box)["rows"]] == names, box


def test_an_export_keeps_a_point_that_the_names_do_not_tell(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n10,20\n"), "--lat", "lon", "--lon", "lat")
    assert codes(desk.ask("export", "t", "out")) == []
    desk.ask("ingest", "u", "out")
    assert desk.ask("near", "u", "--at", "20,10", "-k", "1")["rows"][0]["distance_km"] == 0


def test_swapped_columns_are_named_and_can_be_put_right(desk):
    desk.write("t.csv", "lat,lon\n114.3,30.6\n116.4,39.9\n")
    assert "coordinates_swapped" in codes(desk.ask("ingest", "t", "t.csv"))
    assert "--lat 'lon'" in desk.refusal("near", "t", "--at", "30.6,114.3", "-k", "1")
    desk.ask("ingest", "t", "t.csv", "--lat", "lon", "--lon", "lat")
    assert desk.ask("within", "t", "--at", "30.6,114.3", "--radius", "0km")["total"] == 1


def test_counts_by_month_have_the_empty_ones_between(desk):
    desk.write("t.csv", "lat,lon,day\n1,2,2031-01-15\n1,2,2031-03-15\n1,2,soon\n")
    answer = desk.ask("within", "t.csv", "--box", "0,0,5,5", "--by", "month")
    counts = [(row["month"], row["count"]) for row in answer["rows"]]
    assert counts == [("2031-01", 1), ("2031-02", 0), ("2031-03", 1), (None, 1)]


def test_other_columns_hold_for_the_whole_table_and_it_is_said(desk):
    desk.ask("ingest", "t", desk.write("a.csv", "lat,lon,Latitude\n10,20,55\n"))
    assert desk.ask("describe", "t")["lat"] == "lat"
    changed = desk.ask(
        "ingest", "t", desk.write("b.csv", "lat,lon\n116,39\n"), "--lat=lon", "--lon=lat"
    )
    assert "point_changed" in codes(changed)
    found = json.loads(desk.run("sql", "select * from t where lon = 39", "--format", "geojson"))
    assert found["features"][0]["geometry"]["coordinates"] == [116, 39]


def test_a_features_geometry_goes_before_its_properties(desk):
    feature = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [-3.7, 40.4]}}
    desk.write("t.geojson", json.dumps(feature | {"properties": {"Latitude": 1, "longitude": 2}}))
    (row,) = desk.ask("near", "t.geojson", "--at", "40.4,-3.7", "-k", "1")["rows"]
    assert (row["distance_km"], row["Latitude"], row["longitude_property"]) == (0, 1, 2)


@pytest.mark.parametrize(
    ("content", "options", "name"),
    [
        ("# shops\n40.416 -3.703\n", [], None),
        ("\ufeff40,416 ; -3,703\r\n", [], None),
        ("40,416\t-3,703\n", [], None),
        ('"40.416","-3.703"\n,\n', [], None),
        ("id;lat;lon;opened\n1.10;40.416;-3.703;01/02/2031\n", [], "1.10"),
        ("name,lat,lon\nMálaga,40.416,-3.703\n".encode("latin1"), ["--encoding=latin1"], "Málaga"),
        ("name,y,x\nshop,40.416,-3.703\n", ["--lat=y", "--lon=x"], "shop"),
    ],
)
def test_places_as_people_save_them(desk, content, options, name):
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n40.416,-3.703\n"))
    (row,) = desk.ask("near", "t", "--queries", desk.write("q.csv", content), "-k1", *options)[
        "rows"
    ]
    assert (row["distance_km"], row.get("query_name")) == (0, name)


def test_a_spreadsheets_error_among_places_is_no_comment(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n1,2\n"))
    for error in ["#N/A", "#DIV/0!", "#¿NOMBRE?"]:
        places = desk.write("q.csv", f"#shops!\n1,2\n{error},4\n5,6\n")
        assert "line 3" in desk.refusal("near", "t", "--queries", places, "-k1")


def test_geojson_in_and_out(desk):
    def feature(name, geometry):
        return {"type": "Feature", "geometry": geometry, "properties": {"name": name}}

    point = {"type": "Point", "coordinates": [-70.7, -33.9]}
    features = [feature('a "b"', point), feature("lost", None)]
    desk.write("t.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    desk.ask("ingest", "t", "t.geojson")
    found = json.loads(
        desk.run("near", "t", "--at", "-33.9,-70.7", "-k", "5", "--format", "geojson")
    )
    assert [(it["geometry"], it["properties"]["distance_km"]) for it in found["features"]] == [
        (point, 0)
    ]
    desk.write("again.geojson", desk.run("sql", "select * from t", "--format", "geojson"))
    assert desk.sql("select * from 'again.geojson'") == desk.sql("select * from t")
    desk.run("sql", "select name from t", "--format", "geojson", exits=2)


def test_an_impossible_question_gets_a_message(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "t", desk.write("t.csv", "lat,lon\n1,2\n"))
    desk.ask("ingest", "plain", desk.write("plain.csv", "a,b,c\n1,2,3\n"))
    for question, said in [
        ("near t --at 0,0 -k 0", "k cannot be 0"),
        ("near t --at NaN,0 -k 1", "not a number"),
        ("near t --at 91,0 -k 1", "latitude 91"),
        ("within t --at 0,0 --radius -1km", "radius"),
        ("within t --at 0,0 --radius 5", "unit"),
        ("within t --box 5,0,1,1", "south"),
        ("near t --at 0,0 -k 1 --where nothing>1", "nothing"),
        ("near t --at 0,0 -k 1 --where lat>(select(1))", "subquer"),
        ("near t --queries plain.csv -k 1", "`lat`"),
        ("near plain --at 0,0 -k 1", "--lat"),
    ]:
        assert said in desk.refusal(*question.split()), question
