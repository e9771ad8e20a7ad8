"""A cluster whose datasets are in a bucket."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from buckets import KEY_ID, SECRET, variables
from holdings import answers, ids, laptop, store_everything
from logs import Desk
from rig import SAMPLES, Cluster, wait_until


def start_node(cluster, name, address, port, **more):
    options = ["--group", name, "--data", cluster.folder / name, "--objects", address]
    cluster.start_node(name, *options, **variables(port), **more)


def end(cluster, *names):
    for name in names:
        process = cluster.processes.pop(name)
        process.kill()
        process.wait()


def messages_in_object_store(cluster):
    async def count(client):
        return (await client.jetstream().stream_info("OBJ_crisol-data")).state.messages

    return cluster.with_client(count)


def test_the_bucket_alone_outlives_the_server_and_every_node(tmp_path, s3, wire, site):
    address = s3.new_address()
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        for name in "ab":
            start_node(cluster, name, address, wire.port)
        desk = Desk(tmp_path, cluster)
        store_everything(desk, site)
        expected = answers(desk)
        assert messages_in_object_store(cluster) == 0
        assert not any(secret in cluster.log(name) for secret in [KEY_ID, SECRET] for name in "ab")

        end(cluster, "a", "b", "nats")
        for lost in ["a", "b", "jetstream"]:
            shutil.rmtree(tmp_path / lost)
        cluster.start_server()
        start_node(cluster, "c", address, wire.port)
        assert answers(desk) == expected

        # A node with its copies needs no bucket to answer.
        wait_until(lambda: list(tmp_path.glob("c/copies/0/logs/segments/*.parquet")))
        wire.fault = lambda _: "503"
        assert desk.ask("search", "", "logs", "--no-cache")["total"] > 0
        wire.fault = lambda _: None

        outsider = laptop(tmp_path / "outsider", address, s3.port)
        outsider.run("drop", "wells", "--yes")
        wait_until(lambda: "error" in desk.ask("describe", "wells", exits=None))
        assert "needs keys" in desk.refusal("export", "boe", "out")
        desk.variables |= variables(s3.port)
        assert desk.ask("export", "boe", "out")["total"] > 0

        for options in [[], ["--objects", s3.new_address()]]:
            refused = cluster.crisol("node", *options, **variables(s3.port))
            assert refused.returncode == 2 and f"--objects {address}" in refused.stderr


def test_one_node_moves_a_running_cluster_and_no_write_is_lost(tmp_path, s3, site):
    address = s3.new_address()
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("old", "--data", tmp_path / "old")
        desk = Desk(tmp_path, cluster)
        store_everything(desk, site)
        expected = answers(desk)

        written = 0
        with ThreadPoolExecutor(1) as pool:
            joining = pool.submit(start_node, cluster, "new", address, s3.port)
            while not joining.done():
                rows = desk.write(f"{written}.csv", f"id,n\n{written},1\n")
                written += "error" not in desk.ask("ingest", "sales", rows, exits=None)
            joining.result()
        assert cluster.processes["old"].wait(60) == 2 and address in cluster.log("old")
        assert written and desk.sql(f"select count(*) from sales where id < {written}") == [
            [written]
        ]
        assert answers(desk) == expected
        assert messages_in_object_store(cluster) == 0
        assert ids(laptop(tmp_path / "outsider", address, s3.port)) == ids(desk)


def test_a_move_that_is_killed_or_refused_loses_nothing(tmp_path, s3, wire):
    address, taken = s3.new_address(), s3.new_address()
    laptop(tmp_path / "other", taken, s3.port).run("ingest", "boe", next(SAMPLES.iterdir()))
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("old")
        desk = Desk(tmp_path, cluster)
        desk.run("ingest", "boe", SAMPLES)
        refused = cluster.crisol("node", "--objects", taken, **variables(s3.port))
        assert refused.returncode == 3 and "each have a dataset `boe`" in refused.stderr
        assert len(ids(desk)) == 8

        # After NATS has given the dataset up, and before the bucket has it.
        wire.fault = lambda it: "503" if it.method == "PUT" and "/catalog/" in it.path else None
        start_node(cluster, "first", address, wire.port, ready="copying to the bucket")
        wait_until(lambda: any(wire.fault(it) for it in wire.requests))
        end(cluster, "first")
        start_node(cluster, "second", address, s3.port)
        wait_until(lambda: desk.ask("search", "indulta", "boe", exits=None).get("total") == 3)
