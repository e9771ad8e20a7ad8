import os

import pytest
from crawling import User
from publisher import Publisher
from rig import ROOT, Cluster


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data" / "boe"
    if not folder.is_dir():
        assert os.environ.get("CI") != "true", f"{folder} is missing"
        pytest.skip(f"{folder} is missing")
    return folder


@pytest.fixture
def site():
    with Publisher() as publisher:
        yield publisher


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
