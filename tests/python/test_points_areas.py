"""Areas against Shapely, and the nearest row for each case against brute force."""

import csv
import gzip
import io
import json
import math
import random
from collections import Counter

import numpy as np
import pytest
import shapely
from logs import codes
from shapely.geometry import mapping, shape


def feature(geometry, **properties):
    geometry = geometry if isinstance(geometry, dict | None) else mapping(geometry)
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def write_areas(desk, features, **more):
    collection = {"type": "FeatureCollection", "features": features} | more
    return desk.write("areas.geojson", json.dumps(collection))


def write_points(desk, name, points):
    lines = (f"{n},{lat},{lon},{'ab'[n % 2]}\n" for n, (lat, lon) in enumerate(points))
    return desk.write(f"{name}.csv", "n,lat,lon,kind\n" + "".join(lines))


def values(answer):
    return [tuple(row.values()) for row in answer["rows"]]


def star(draw, lon, lat, radius):
    """Its corners are on a grid that the points share, so many points lie on its border."""
    angles = [2 * math.pi * (n + draw.random() / 2) / 9 for n in range(9)]
    reach = [radius * draw.uniform(0.6, 1) for _ in angles]
    corners = zip(angles, reach, strict=True)
    ring = [(round(lon + r * math.cos(a)), round(lat + r * math.sin(a))) for a, r in corners]
    return ring[:: draw.choice([1, -1])]


def test_areas_agree_with_shapely(lasting_desk):
    desk, draw = lasting_desk, random.Random(1)
    shapes = []
    while len(shapes) < 60:
        lon, lat = draw.randint(-30, 30), draw.randint(-30, 30)
        parts = [shapely.Polygon(star(draw, lon, lat, 14), [star(draw, lon, lat, 4)])]
        parts += [shapely.Polygon(star(draw, lon + 40, lat, 6))][: draw.randint(0, 1)]
        made = shapely.MultiPolygon(parts) if parts[1:] else parts[0]
        shapes += [made] if made.is_valid else []
    shapes.append(shapely.box(100, 60, 110, 70))
    points = [(draw.randint(-90, 90) / 2, draw.randint(-90, 160) / 2) for _ in range(9000)]
    for part in range(3):
        lines = write_points(desk, "all", points).read_text().splitlines(keepends=True)
        rows = lines[:1] + lines[1 + 3000 * part : 3001 + 3000 * part]
        desk.run("ingest", "grid", desk.write(f"{part}.csv", "".join(rows)))
    # Large enough to be sent ahead to a cluster.
    named = [feature(it, Name=f"z{n}", size=n, note="x" * 15000) for n, it in enumerate(shapes)]
    areas = write_areas(desk, named)
    lat, lon = np.array(points).T
    inside = [np.flatnonzero(shapely.intersects_xy(it, lon, lat)).tolist() for it in shapes]
    assert sum(shapely.intersects_xy(it.boundary, lon, lat).sum() for it in shapes) > 300

    ask = ["within", "grid", "--area", areas]
    pairs = [(f"z{area}", n) for area, rows in enumerate(inside) for n in rows]
    listed = desk.ask(*ask)
    assert [(row["area"], row["n"]) for row in listed["rows"]] == pairs and not listed["warnings"]
    first = desk.ask(*ask, "--limit", "700")
    assert (first["rows"], first["total"]) == (listed["rows"][:700], len(pairs))
    counts = [(f"z{area}", area, len(rows)) for area, rows in enumerate(inside)]
    assert values(desk.ask(*ask, "--by", "area", "--with", "size")) == counts and not counts[-1][2]
    even = desk.ask(*ask, "--by", "area", "--where", "kind = 'a'", "--area-name", "size")
    assert values(even) == [(n, sum(it % 2 == 0 for it in rows)) for n, rows in enumerate(inside)]
    by_kind = Counter((area, "ab"[n % 2]) for area, n in pairs)
    assert {it[:2]: it[2] for it in values(desk.ask(*ask, "--by", "kind"))} == by_kind

    drawn = json.loads(desk.run(*ask, "--by", "area", "--format", "geojson"))["features"]
    assert [it["properties"] for it in drawn] == [{"area": a, "count": n} for a, _, n in counts]
    assert all(shape(it["geometry"]).equals(own) for it, own in zip(drawn, shapes, strict=True))
    small = write_areas(desk, [feature(it, name=f"z{n}") for n, it in enumerate(shapes)])
    in_sql = desk.sql(f"select area, n from within('grid', '{small}')")
    assert sorted(map(tuple, in_sql)) == sorted(pairs)


def polygon(*rings):
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in rings]}


def box(west, east, south=-10, north=10):
    return [[west, south], [east, south], [east, north], [west, north]]


def test_every_way_to_cross_the_antimeridian_gives_the_same_rows(desk):
    longitudes = [169, 170, 175, 179.5, 180, -180, -179.5, -175, -170, -169, 0]
    points = write_points(desk, "p", [(0, lon) for lon in longitudes])
    cut = [polygon(box(170, 180)), polygon(box(-180, -170), box(-176, -174, -1, 1))]
    ways = [
        {"type": "MultiPolygon", "coordinates": [it["coordinates"] for it in cut]},
        {"type": "GeometryCollection", "geometries": cut},
        polygon(box(170, 190), box(184, 186, -1, 1)),
        polygon(box(-190, -170), box(-176, -174, -1, 1)),
        polygon(box(170, -170), box(-176, -174, -1, 1)),
    ]
    for way in ways:
        answer = desk.ask("within", points, "--area", desk.write("a.json", json.dumps(way)))
        assert [row["lon"] for row in answer["rows"]] == [170, 175, 179.5, 180, -180, -179.5, -170]
        assert codes(answer) == ["area_crosses_antimeridian"] * (way is ways[-1])
    world = [
        feature(polygon(box(-180, 180, -90, 90))),
        feature(polygon(box(-179, 179))),
        feature(None),
    ]
    answer = desk.ask("within", points, "--area", write_areas(desk, world), "--by", "area")
    assert values(answer) == [(1, 11), (2, 7), (3, 0)]
    assert codes(answer) == ["area_is_wide", "area_without_polygon"]


def test_a_projected_file_is_refused_by_its_name(desk):
    points = write_points(desk, "p", [(0, 0)])
    utm = polygon(box(440_000, 441_000, 4_474_000, 4_475_000))
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::25830"}}

    def refusal(features, **more):
        return desk.refusal("within", points, "--area", write_areas(desk, features, **more))

    assert "EPSG::25830" in refusal([feature(utm)], crs=crs)
    assert "projected" in refusal([feature(utm)])
    assert "longitude comes first" in refusal([feature(polygon(box(30, 31, 114, 115)))])
    assert "no polygon" in refusal([feature(shapely.Point(0, 0))])
    located = write_areas(desk, [feature(shapely.Point(440_000, 4_474_000))], crs=crs)
    assert "EPSG::25830" in desk.refusal("ingest", "t", located)
    ewkt = desk.write("e.csv", "name,geom\na,SRID=3857;POINT(44 45)\nb,POINT(1 2)\n")
    assert "EPSG:3857" in desk.refusal("ingest", "t", ewkt)
    metres = write_points(desk, "m", [(4_474_000, 440_000)])
    assert "projected" in desk.refusal("near", metres, "--at", "40,-3", "-k", "1")
    crs["properties"]["name"] = "urn:ogc:def:crs:OGC:1.3:CRS84"
    areas = write_areas(desk, [feature(polygon(box(-1, 1)))], crs=crs)
    assert desk.ask("within", points, "--area", areas)["total"] == 1


def test_points_in_wkt_get_degrees(desk):
    cells = ["", "POINT (-3.7 40.4)", "point(2 41)", "POINT Z (1 2 3)", "POINT EMPTY", "x"]
    cells.append('"SRID=4326;POINT(-1e1 -5)"')
    rows = "".join(f"{n},5;{cell}\n" for n, cell in enumerate(cells))
    desk.run("ingest", "t", desk.write("t.csv", "peso;sitio\n" + rows))
    answer = desk.ask("within", "t", "--box", "-90,-180,90,180")
    found = [(row["peso"], row["latitude"], row["longitude"]) for row in answer["rows"]]
    assert found == [(1.5, 40.4, -3.7), (2.5, 41, 2), (3.5, 2, 1), (6.5, -5, -10)]
    assert codes(answer) == ["rows_without_point"]


def haversine(a, b):
    (lat, lon), (other_lat, other_lon) = np.radians(a).T[:, :, None], np.radians(b).T[:, None, :]
    across = np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((lat - other_lat) / 2) ** 2 + across))


@pytest.mark.parametrize("as_file", [False, True], ids=["a dataset", "a file"])
def test_each_real_case_gets_its_nearest_facility(lasting_desk, real_points, as_file):
    desk, draw, file = lasting_desk, random.Random(2), real_points / "covid_open_line_list.csv.gz"
    records = csv.DictReader(io.StringIO(gzip.decompress(file.read_bytes()).decode("utf-8-sig")))
    cases = [row for row in records if any(row.values())]
    placed = [(n, it) for n, it in enumerate(cases, 1) if it["latitude"] not in ("", "#N/A")]
    clinics = [(draw.uniform(0, 60), draw.uniform(60, 150)) for _ in range(300)]
    desk.run("ingest", "clinics", write_points(desk, "clinics", clinics))
    desk.run("ingest", "cases", file)
    km = haversine([[float(it["latitude"]), float(it["longitude"])] for _, it in placed], clinics)
    near = km.min(axis=1) <= 300

    ask = ["near", "clinics", "--queries", file if as_file else "cases", "-k", "1"]
    answer = desk.ask(*ask, "--max-distance", "300km", "--with", "country,latitude")
    expected = zip(placed, km.argmin(axis=1), near, strict=True)
    assert [(row["query"], row["country"] or "", row["n"]) for row in answer["rows"]] == [
        (n, it["country"].strip(), clinic) for (n, it), clinic, is_near in expected if is_near
    ]
    assert np.allclose([row["distance_km"] for row in answer["rows"]], km.min(axis=1)[near])
    assert answer["stats"]["queries_without_point"] == len(cases) - len(placed) == 27
    assert answer["stats"]["queries_out_of_reach"] == (~near).sum() > 0
    assert {"queries_without_point", "queries_out_of_reach"} <= set(codes(answer))

    for question, counts in [
        (ask, np.bincount(km.argmin(axis=1), minlength=300)),
        (["within", *ask[1:4], "--radius", "300km"], (km <= 300).sum(axis=0)),
    ]:
        rows = desk.ask(*question, "--by", "row")["rows"]
        expected = sorted(enumerate(counts.tolist()), key=lambda it: -it[1])
        assert [(row["n"], row["count"]) for row in rows] == expected and not expected[-1][1]


def test_sql_measures_as_near_does(desk):
    draw = random.Random(3)
    points = [(draw.uniform(-90, 90), draw.uniform(-180, 180)) for _ in range(200)]
    desk.run("ingest", "t", write_points(desk, "t", points))
    near = desk.ask("near", "t", "--at", "10,170", "-k", "200")["rows"]
    in_sql = desk.sql("select n, distance_km(lat, lon, 10, 170) as km from t order by km")
    assert in_sql == [[row["n"], row["distance_km"]] for row in near]
    assert desk.sql("select distance_km(null, 0, 0, 0), distance_km(91, 0, 0, 0)") == [[None, None]]
