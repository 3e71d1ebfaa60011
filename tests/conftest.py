import compileall
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from apiwitness.support.processes import shared_standby
from tests.support.index import Index
from tests.support.project import ROOT, Project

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


def pytest_configure(config):
    """As an installer would. A sandbox cannot write bytecode, so each would compile ours anew."""
    if not hasattr(config, "workerinput"):
        for package in ("apiwitness", "introspect", "reconcile", "static_index"):
            compileall.compile_dir(ROOT / package, quiet=2)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    """The slowest first, so that no worker is left alone with them at the end."""
    if not config.getoption("slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    items.sort(
        key=lambda item: (
            not item.get_closest_marker("slow"),
            not item.get_closest_marker("real"),
            "cluster" not in item.path.name,
        )
    )


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for an index or a time limit."""
    return min((os.cpu_count() or 1) + 1, 8)


@pytest.fixture(scope="session", autouse=True)
def shared_compilations(tmp_path_factory, worker_id):
    """Real releases have most of their dependencies' files in common."""
    base = tmp_path_factory.getbasetemp()
    Project.compilations = (base if worker_id == "master" else base.parent) / "compilations"


@pytest.fixture(scope="session", autouse=True)
def own_temporary_root(tmp_path_factory):
    """A pytest that a test starts would spend minutes deleting what our earlier runs have left."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path_factory.mktemp("inner")))
        yield


@pytest.fixture(scope="session", autouse=True)
def few_new_processes():
    """Commands in this process share their nox processes, as the steps of one command do."""
    with shared_standby():
        yield


@pytest.fixture(scope="module", autouse=True)
def without_importing(request):
    """Importing costs a quarter of a second on each side, and finds what a reader is to miss."""
    Project.reads_only = bool(request.node.get_closest_marker("reads_only"))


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
