import shutil
import subprocess
import sys
from typing import NamedTuple

import polars as pl
import pytest

from flowsift.datasets.smart_home import generate
from flowsift.workspace import Settings, create_workspace

MARKUP = '<img src=x onerror="document.title=1"><b id="injected">'


class Server(NamedTuple):
    address: str
    process: subprocess.Popen


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def flows_file(tmp_path_factory):
    """A day at home, in which every name and service has been written by an attacker."""
    path = tmp_path_factory.mktemp("traffic") / "flows.parquet"
    flows = generate(800, seed=0).with_columns(service=pl.lit(MARKUP), dst_name=pl.lit(MARKUP))
    flows.with_columns(pl.lit(MARKUP).alias(MARKUP)).write_parquet(path)
    return path


@pytest.fixture(scope="session")
def original(flows_file):
    return create_workspace(flows_file.parent / "home", [flows_file], Settings()).folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "home")


@pytest.fixture
def serve(folder):
    """Start `flowsift label` on the test's workspace, as often as the test likes."""
    processes = []

    def serve(*options):
        command = [sys.executable, "-m", "flowsift", "label", folder, "--no-browser", *options]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return Server(processes[-1].stdout.readline().strip(), processes[-1])

    yield serve
    for process in processes:
        process.kill()
        process.communicate()
