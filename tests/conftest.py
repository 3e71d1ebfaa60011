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
