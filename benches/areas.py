#!/usr/bin/env python3
"""Time counting points in areas beside GeoPandas's `sjoin`, whose counts Crisol's must equal.

The areas are the Voronoi cells of real towns, with more corners.
GeoPandas has both inputs in memory.
"""

import argparse
import json
import tempfile
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import shapely
from common import medians, print_header, print_row, release_binary, run
from points import POINTS, Bench, scatter

AREAS = 3000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("towns", help="a CSV file with the columns latitude and longitude")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    towns = np.array(duckdb.read_csv(args.towns).select("latitude, longitude").fetchall())
    points = scatter(towns, POINTS, 1)
    seeds = np.random.default_rng(4).choice(np.unique(towns, axis=0), AREAS, replace=False)
    cells = shapely.voronoi_polygons(shapely.multipoints(seeds[:, ::-1])).geoms
    cells = shapely.intersection(cells, shapely.box(-180, -90, 180, 90))
    cells = shapely.segmentize(cells, shapely.length(cells) / 100)
    areas = geopandas.GeoDataFrame(geometry=cells, crs=4326)
    cases = geopandas.GeoDataFrame(geometry=shapely.points(points[:, ::-1]), crs=4326)

    def sjoin() -> list[int]:
        # A copy has no index yet.
        joined = geopandas.sjoin(cases.copy(), areas.copy())
        return list(np.bincount(joined["index_right"], minlength=AREAS))

    with tempfile.TemporaryDirectory() as folder:
        bench, file = Bench(release_binary(), Path(folder), args.runs), Path(folder, "a.geojson")
        bench.ingest("cases", points, 1)
        file.write_text(areas.to_json())
        command = bench.crisol("within", "cases", f"--area={file}", "--by=area", "--format=json")
        counts = [row["count"] for row in json.loads(run(command).output)["rows"]]
        np.testing.assert_array_equal(counts, sjoin())
        ours, theirs = medians(args.runs, lambda: run(command), sjoin)
        print_header("Counting in areas", "Crisol", "`sjoin`", "Ratio")
        size = f"{AREAS:,} areas with {shapely.get_num_coordinates(cells).sum():,} corners"
        print_row(size, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main()
