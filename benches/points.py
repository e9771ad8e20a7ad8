#!/usr/bin/env python3
"""Time questions on points beside DuckDB's `ORDER BY distance LIMIT k` and SciPy's `cKDTree`.

The points are made of real towns: each is a town's own point, or up to a few kilometres from it.
Peers take turns, each figure is a median, and Crisol's distances are checked against theirs.
It needs duckdb, scipy and nats-py.
"""

import argparse
import asyncio
import json
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
from common import medians, print_header, print_row, release_binary, run, segments
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from servers import one_node, round_trips

POINTS, PLACES, RADIUS_KM = 1_446_981, 100_000, 6371.0088
AT = (48.2, 16.4)
BY_DISTANCE = f"""select *, 2 * {RADIUS_KM} * asin(sqrt(sin(radians(lat - {AT[0]}) / 2) ^ 2
    + cos(radians(lat)) * cos(radians({AT[0]})) * sin(radians(lon - {AT[1]}) / 2) ^ 2)) as km
    from read_parquet($files) order by km, id limit $k"""

Floats = NDArray[np.float64]


def scatter(towns: Floats, count: int, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    shifts = random.normal(0, 0.02, (count, 2)) * (random.random((count, 1)) < 0.7)
    points: Floats = np.clip(random.choice(towns, count) + shifts, [-90, -180], [90, 180])
    return points.round(5)


def write(path: Path, points: Floats, columns: str = "") -> str:
    arrays = {"id": np.arange(len(points)), "lat": points[:, 0].copy(), "lon": points[:, 1].copy()}
    with duckdb.connect() as duck:
        duck.register("points", arrays)
        duck.sql(f"select * {columns} from points").to_csv(str(path))
    return str(path)


def vectors(points: Floats) -> Floats:
    lat, lon = np.radians(points).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


@dataclass
class Bench:
    binary: str
    folder: Path
    runs: int

    def crisol(self, *arguments: str) -> list[str]:
        return [self.binary, *arguments, "--data", str(self.folder), "--server=", "--no-cache"]

    def ingest(self, name: str, points: Floats, runs: int) -> str:
        cases = """, hash(id) % 90 as age, ['female', 'male'][1 + id % 2] as sex,
            date '2020-01-01' + (hash(id + 1) % 200)::int as confirmed"""
        csv = write(self.folder / f"{name}.csv", points, cases)

        def ingest() -> None:
            shutil.rmtree(self.folder / "datasets" / name, ignore_errors=True)
            run(self.crisol("ingest", name, csv))

        print(f"{len(points):,} points are ingested in {medians(runs, ingest)[0]:.1f} s.")
        return csv

    def cold(self, k: int) -> None:
        def near(name: str) -> bytes:
            at = ",".join(map(str, AT))
            return run(self.crisol("near", name, "--at", at, "-k", str(k), "--format=json")).output

        def duck() -> list[float]:
            values = {"files": segments(self.folder, "cases"), "k": k}
            return [row[-1] for row in duckdb.execute(BY_DISTANCE, values).fetchall()]

        distances = [row["distance_km"] for row in json.loads(near("cases"))["rows"]]
        np.testing.assert_allclose(distances, duck(), atol=1e-6)
        ours, theirs, tenfold = medians(
            self.runs * 3, lambda: near("cases"), duck, lambda: near("tenfold")
        )
        times = [f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / ours:.1f}×"]
        print_row(f"k = {k:,}", *times, f"{tenfold * 1e3:.1f} ms")

    def batch(self, points: Floats, places: Floats) -> None:
        queries = write(self.folder / "places.csv", places)
        command = self.crisol("near", "cases", "--queries", queries, "-k", "10", "--format=csv")

        def scipy() -> Floats:
            chords = cKDTree(vectors(points)).query(vectors(places), 10, workers=-1)[0]
            return np.asarray(2 * RADIUS_KM * np.arcsin(chords / 2)).ravel()

        ours = [float(line.rsplit(b",", 1)[1]) for line in run(command).output.splitlines()[1:]]
        np.testing.assert_allclose(ours, scipy(), atol=1e-6)
        times = medians(self.runs, lambda: run(command), scipy)
        print_header("A batch", "Crisol", "`cKDTree`, with its build")
        print_row(f"{PLACES:,} places, k = 10", *(f"{seconds:.2f} s" for seconds in times))

    def warm(self, csv: str, places: Floats) -> None:
        print_header("A running node, over NATS", "Each place once")
        with one_node(self.binary, self.folder / "cluster") as rig:
            run(rig.command(["ingest", "cases", csv]))
            for k in [10, 1000, 4000]:
                body = {"dataset": "cases", "k": k, "no_cache": True}
                bodies = [body | {"at": at} for at in places[:300].tolist()]
                trips = asyncio.run(round_trips(rig, "crisol.ask.near", bodies))
                print_row(f"k = {k:,}", f"{statistics.median(trips) * 1e3:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("towns", help="a CSV file with the columns latitude and longitude")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    towns = np.array(duckdb.read_csv(args.towns).select("latitude, longitude").fetchall())
    points, places = scatter(towns, POINTS, 1), scatter(towns, PLACES, 2)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(release_binary(), Path(folder), args.runs)
        csv = bench.ingest("cases", points, args.runs)
        bench.ingest("tenfold", scatter(towns, 10 * POINTS, 3), 1)
        print_header("A new process", "Crisol", "DuckDB", "Ratio", "Crisol, ten times the points")
        for k in [1000, 4000]:
            bench.cold(k)
        bench.batch(points, places)
        bench.warm(csv, places)


if __name__ == "__main__":
    main()
