import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.index import Index
from tests.support.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job starts with SIGINT ignored, and so would each process that a test stops.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The slowest first, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: ("incidents" not in item.path.name, "real" not in item.keywords))


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for an index or a time limit."""
    return min((os.cpu_count() or 1) + 1, 8)


@pytest.fixture(scope="session", autouse=True)
def shared_compilations(tmp_path_factory, worker_id):
    """Real releases have most of their dependencies' files in common."""
    base = tmp_path_factory.getbasetemp()
    Project.compilations = (base if worker_id == "master" else base.parent) / "compilations"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def index(tmp_path, project):
    server = Index(tmp_path / "served")
    project.use_index(server)
    yield server
    server.close()
