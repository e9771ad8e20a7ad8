"""A server's store goes back to an earlier copy, as after a power cut, and the nodes restore it."""

import json
import shutil

import pytest
from logs import Desk
from rig import SAMPLES, Cluster, wait_until


class Lab(Desk):
    """Each node has a data folder of its own."""

    def __init__(self, cluster):
        super().__init__(cluster.folder, cluster)
        self.store = cluster.folder / "jetstream"
        self.variables["CRISOL_NO_CACHE"] = "1"

    def start_nodes(self, *names, within=None):
        for name in names:
            data = (within or self.folder) / name
            self.cluster.start_node(name, "--data", data, "--cores", "1", "--group", name)

    def kill(self, *names):
        for name in names:
            process = self.cluster.processes.pop(name)
            process.kill()
            process.wait()

    def copy_store(self):
        """While the server is down, so that the copy is whole."""
        server = self.cluster.processes.pop("nats")
        server.terminate()
        server.wait()
        shutil.copytree(self.store, self.folder / "earlier")
        self.cluster.start_server()

    def roll_back(self, part=""):
        shutil.rmtree(self.store / part)
        shutil.copytree(self.folder / "earlier" / part, self.store / part)

    def add(self, dataset, *numbers):
        rows = "".join(f"{number}\n" for number in numbers)
        self.ask("ingest", dataset, self.write(f"{numbers[0]}.csv", f"n\n{rows}"))

    def contents(self):
        names = [row["name"] for row in self.ask("datasets")["rows"]]
        return {name: [n for [n] in self.sql(f"select n from {name} order by n")] for name in names}

    def stored(self):
        """Each dataset's rows as the server itself has them, or None if it lacks a file."""

        async def read(client):
            jetstream = client.jetstream()
            catalog = await jetstream.key_value("crisol-catalog")
            objects = await jetstream.object_store("crisol-data")
            described = await jetstream.stream_info("OBJ_crisol-data")
            names = {it.name for it in await objects.list()} if described.state.messages else set()
            entries = await jetstream.stream_info("KV_crisol-catalog", subjects_filter=">")
            rows = {}
            for subject in entries.state.subjects or []:
                dataset = subject.rsplit(".", 1)[1]
                version = json.loads((await catalog.get(dataset)).value)["manifest"]
                name = f"{dataset}/manifests/{version}.json"
                if version:
                    rows[dataset] = None
                if name in names:
                    manifest = json.loads((await objects.get(name)).data)
                    files = [*manifest["segments"], *manifest["lists"].values()]
                    if {f"{dataset}/{it['file']}" for it in files} <= names:
                        rows[dataset] = sum(segment["rows"] for segment in manifest["segments"])
            return rows

        return self.cluster.with_client(read)


@pytest.fixture
def lab(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        yield Lab(cluster)


@pytest.mark.parametrize(
    "lost", ["", "$G/streams/KV_crisol-catalog", "$G/streams/OBJ_crisol-data"], ids=str
)
def test_what_was_reported_done_outlives_a_power_cut(lab, lost):
    lab.start_nodes("a", "b")
    lab.add("grown", 1)
    lab.add("dropped", 2)
    lab.add("remade", 3)
    lab.copy_store()
    lab.add("grown", 4)
    lab.ask("drop", "dropped", "--yes")
    lab.ask("drop", "remade", "--yes")
    lab.add("remade", 5)
    lab.add("fresh", 6)
    lab.kill("a", "b", "nats")
    lab.roll_back(lost)
    lab.cluster.start_server()
    lab.start_nodes("b", "a")
    expected = {"fresh": [6], "grown": [1, 4], "remade": [5]}
    wait_until(lambda: lab.stored() == {name: len(rows) for name, rows in expected.items()})

    lab.kill("a", "b")
    lab.start_nodes("new")
    assert lab.contents() == expected
    lab.add("grown", 7)
    assert lab.contents() == expected | {"grown": [1, 4, 7]}


def test_nodes_that_stay_up_never_answer_from_the_earlier_store(lab):
    lab.start_nodes("a", "b")
    lab.add("t", 1)
    lab.copy_store()
    lab.add("t", 2)
    lab.ask("ingest", "boe", SAMPLES)
    lab.kill("nats")
    lab.roll_back()
    lab.cluster.start_server()
    assert lab.sql("select n from t order by n") == [[1], [2]]
    lab.run("export", "boe", "out")
    assert len(list(lab.folder.glob("out/**/*.xml"))) == 8
    assert {row["status"] for row in lab.ask("verify", "boe")["rows"]} == {"ok"}


def test_a_node_that_was_away_brings_nothing_back(lab):
    lab.start_nodes("a", "away")
    lab.add("dropped", 1)
    lab.copy_store()
    lab.add("dropped", 2)
    lab.add("remade", 3)
    lab.kill("away")
    lab.ask("drop", "dropped", "--yes")
    lab.ask("drop", "remade", "--yes")
    lab.add("remade", 4)
    lab.start_nodes("early")
    lab.kill("a", "early", "nats")
    shutil.copytree(lab.folder / "away", lab.folder / "late")
    lab.roll_back()
    lab.cluster.start_server()
    # It is first, and nothing can yet tell it that its copies are stale.
    lab.start_nodes("away", "a")
    assert lab.contents() == {"remade": [4]}

    lab.kill("away", "a")
    lab.start_nodes("late")
    assert lab.contents() == {"remade": [4]}


def test_a_store_that_is_lost_whole_is_filled_again(lab):
    lab.start_nodes("a")
    lab.add("kept", 1)
    lab.add("dropped", 2)
    lab.ask("drop", "dropped", "--yes")
    lab.kill("nats")
    shutil.rmtree(lab.store)
    lab.cluster.start_server()
    wait_until(lambda: "restored a file" in lab.cluster.log("a"))
    wait_until(lambda: lab.stored() == {"kept": 1})
    assert lab.contents() == {"kept": [1]}


def test_a_data_folder_gives_nothing_to_another_cluster(lab, tmp_path_factory):
    lab.start_nodes("a")
    lab.add("both", 1)
    lab.add("foreign", 2)
    lab.kill("a")
    with Cluster(tmp_path_factory.mktemp("other")) as cluster:
        cluster.start_server()
        other = Lab(cluster)
        other.start_nodes("a", within=lab.folder)
        assert other.contents() == {}
        other.add("both", 3)
        other.add("foreign", 4)
        other.ask("drop", "foreign", "--yes")
        other.add("late", 5)
    lab.start_nodes("a")
    assert lab.contents() == {"both": [1], "foreign": [2]}

    # Nor to one that takes over the address while the node runs.
    lab.kill("nats")
    shutil.rmtree(lab.store)
    shutil.copytree(other.store, lab.store)
    lab.cluster.start_server()
    assert lab.contents() == {"both": [3], "late": [5]}
