import csv
import os

import pytest
from buckets import WEED, S3Server, proxy
from channels import Receiver, mail_server
from crawling import User
from logs import Desk
from publisher import Publisher
from rig import ROOT, Cluster

# NATS 2.9 does not sync, and counts its storage in another way.
STORAGE_TESTS = {"test_full_store.py", "test_power_cut.py"}
# These test readers and engines, whose answers do not depend on the server's version.
ENGINE_TESTS = (
    "test_bench",
    "test_bucket_faults",
    "test_console_",
    "test_correlations",
    "test_crawl_us_fr",
    "test_events_",
    "test_follow_matches",
    "test_gazette_",
    "test_points",
    "test_programs",
    "test_sigma",
    "test_sql",
    "test_tables_",
    "test_workbooks",
)


def pytest_collection_modifyitems(items):
    """Marks the tests that depend on the server, which also run on other versions of it."""
    for item in items:
        anywhere = {"lasting_desk", "desk_anywhere", "user_anywhere"} & set(item.fixturenames)
        has_server = (
            anywhere or hasattr(item.module, "Cluster")
        ) and "in one process" not in item.name
        if has_server and not item.path.name.startswith(ENGINE_TESTS):
            item.add_marker("nats")
        if item.path.name in STORAGE_TESTS:
            item.add_marker("oldest_nats")


def shared_data(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        assert os.environ.get("CI") != "true", f"{folder} is missing"
        pytest.skip(f"{folder} is missing")
    return folder


@pytest.fixture(scope="session")
def real_data():
    return shared_data("boe")


@pytest.fixture(scope="session")
def real_gazettes():
    return shared_data("gazettes")


def key_of(folder, name="key.tsv"):
    with open(folder / name, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture(scope="session")
def real_events():
    return shared_data("events")


@pytest.fixture(scope="session")
def real_tables():
    return shared_data("tables")


@pytest.fixture(scope="session")
def real_points():
    return shared_data("points")


@pytest.fixture(scope="module", params=[0, 1, 8], ids=["in one process", "one node", "eight nodes"])
def lasting_desk(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with Cluster(folder) as cluster:
        if request.param:
            cluster.start_server()
        for node in range(request.param):
            options = ["--group", f"g{node // 4}", "--cores", "1", "--data", folder / f"n{node}"]
            cluster.start_node(f"n{node}", *options)
        yield Desk(folder, cluster if request.param else None)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(params=["in one process", "on a cluster"])
def desk_anywhere(request, tmp_path):
    with Cluster(tmp_path) as cluster:
        if request.param == "on a cluster":
            cluster.start_server()
            cluster.start_node("a", "--group", "g0")
            cluster.start_node("b", "--group", "g1")
        yield Desk(tmp_path, cluster if cluster.processes else None)


@pytest.fixture
def site():
    with Publisher() as publisher:
        yield publisher


@pytest.fixture
def inbox():
    with mail_server() as inbox:
        yield inbox


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def user(tmp_path, site):
    return User(tmp_path, site)


@pytest.fixture(params=["in one process", "on a cluster"])
def user_anywhere(request, tmp_path, site):
    with Cluster(tmp_path) as cluster:
        if request.param == "on a cluster":
            cluster.start_server()
            cluster.start_node("a")
            cluster.start_node("b")
        yield User(tmp_path, site, cluster.url if cluster.processes else "")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not WEED:
        assert os.environ.get("CI") != "true", "SeaweedFS is missing"
        pytest.skip("SeaweedFS is missing")
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def wire(s3):
    with proxy(s3) as before:
        yield before
