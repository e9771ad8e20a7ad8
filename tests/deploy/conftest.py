import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def grafana_deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    stand_in = shutil.copytree(Path(__file__).with_name("grafana_stand_in"), folder / "grafana")
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", stand_in], check=True)
    return folder / "grafana.deb"
