#!/usr/bin/env python3
"""Time searches of a dataset in a bucket that is 30 ms away, with and without local copies.

The peer is DuckDB, on the same Parquet files in the same bucket.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from common import HERE, SELECTIVE, medians, print_header, print_row, release_binary, run
from servers import forget_settings

sys.path.append(str(HERE.parent / "tests/python"))
from buckets import BUCKET, KEY_ID, SECRET, S3Server, client_at, proxy, variables

DELAY = 0.03


def duckdb_count(duckdb: str, port: int, address: str, search: list[str]) -> tuple[float, int]:
    flags = "i" if "-i" in search else "c"
    script = f"""
        set autoinstall_known_extensions = false;
        load httpfs;
        create secret (type s3, key_id '{KEY_ID}', secret '{SECRET}', region 'us-east-1',
                       endpoint '127.0.0.1:{port}', use_ssl false, url_style 'path');
        select count(*) from '{address}/objects/boe/segments/*.parquet'
        where regexp_matches(text, '{search[-1]}', '{flags}');"""
    started = time.perf_counter()
    # conda-forge builds the extension itself, and so it lacks DuckDB's signature.
    output = subprocess.check_output([duckdb, "-unsigned", "-csv"], input=script, text=True)
    return time.perf_counter() - started, int(output.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("year", type=Path, help="a folder of gazette XML")
    parser.add_argument("--runs", type=int, default=3, help="with no copies (default: 3)")
    args = parser.parse_args()

    crisol = release_binary()
    duckdb = os.environ.get("DUCKDB") or sys.exit("set DUCKDB to a `duckdb` that has httpfs")
    forget_settings()
    with (
        tempfile.TemporaryDirectory() as scratch,
        S3Server(Path(scratch)) as s3,
        proxy(s3, DELAY) as wire,
    ):
        address, cache = s3.new_address(), Path(scratch, "cache")
        os.environ.update(variables(s3.port), XDG_CACHE_HOME=str(cache))
        near, far = (
            [crisol, "--data", data, "--no-cache", "--format", "json"]
            for data in [f"{scratch}/data", address]
        )
        for command in [near, far]:
            run([*command, "ingest", "boe", str(args.year)])
        stored = sum(s3.sizes(address).values())
        os.environ.update(variables(wire.port))
        print(f"The bucket holds {stored / 1e6:,.0f} MB.")

        print_header("No copies", "Crisol", "Requests", "Fetched", "DuckDB", "Ratio", "Documents")
        for search in SELECTIVE:
            turns = []
            for _ in range(args.runs):
                shutil.rmtree(cache)
                wire.requests.clear()
                ran = run([*far, "search", *search, "boe"])
                sizes = [it.reply_bytes for it in wire.requests]
                peer, count = duckdb_count(duckdb, wire.port, address, search)
                if count != json.loads(ran.output)["total"]:
                    sys.exit(f"DuckDB finds {count} documents for {search}")
                turns.append([ran.seconds, len(sizes), sum(sizes) / stored, peer])
            ours, requests, share, peer = map(statistics.median, zip(*turns, strict=True))
            print_row(
                f"`{' '.join(search)}`",
                *[f"{ours * 1e3:,.0f} ms", f"{requests:.0f}", f"{share:.2%}"],
                *[f"{peer * 1e3:,.0f} ms", f"{peer / ours:.1f}×", count],
            )

        print_header("With copies", "In the bucket", "In a folder", "One request", "Ratio to both")
        one_request = client_at(wire.port)
        for search in SELECTIVE:
            run([*far, "search", *search, "boe"])
            ours, local, request = medians(
                21,
                partial(run, [*far, "search", *search, "boe"]),
                partial(run, [*near, "search", *search, "boe"]),
                lambda: one_request.get_object(Bucket=BUCKET, Key="ready")["Body"].read(),
            )
            times = [f"{it * 1e3:.1f} ms" for it in [ours, local, request]]
            print_row(f"`{' '.join(search)}`", *times, f"{ours / (local + request):.2f}")


if __name__ == "__main__":
    main()
