"""Getting a snapshot that shows an API, and the histories that are built on that."""

import sys

import pytest
from packaging.version import Version

from apiwitness.environments.interpreters import own_interpreter
from apiwitness.manifests.config.settings import load_settings
from apiwitness.snapshots.histories import Histories
from apiwitness.snapshots.loader import SnapshotLoader
from apiwitness.snapshots.route import Snapshots
from apiwitness.support.errors import CouldNotFindOut
from apiwitness.support.progress import Progress

OWN = own_interpreter().minor


@pytest.fixture
def loader_for(project, index, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", project.env["UV_CACHE_DIR"])

    def make(**options):
        places = {"folder": project.folder, "cache": project.cache, "store": str(project.store)}
        settings = load_settings(index_url=index.url, **places, **options)
        return SnapshotLoader(Snapshots(settings, Progress()), settings)

    return make


def test_a_release_that_todays_dependencies_break_is_seen_as_of_its_day(index, loader_for):
    index.add("helper", "1.0", "old = 1", uploaded="2019-01-01T00:00:00Z")
    index.add("helper", "2.0", "", uploaded="2022-01-01T00:00:00Z")
    files = {"lib/__init__.py": "", "lib/part.py": "from helper import old\ndef f(): ..."}
    index.add("lib", "1.0", files, requires=["helper"], python=f">={OWN}")

    def shows_the_part(outcome):
        return outcome.load().api.resolve("lib.part.f").presence == "present"

    loader = loader_for()
    [outcome] = loader.get([loader.want("lib", "1.0")], accept=shows_the_part)
    assert shows_the_part(outcome)
    assert outcome.notes == (
        f"lib 1.0 was seen on Python {OWN}, with the dependencies of its upload date.",
    )


def test_a_preferred_python_is_left_and_a_requested_one_is_not(index, loader_for):
    index.add("lib", "1.0", "", python=f">={OWN}")
    older = f"3.{sys.version_info.minor - 1}"
    assert loader_for().load("lib", "1.0", older).api.package.python == OWN
    with pytest.raises(
        CouldNotFindOut, match=f"lib 1.0 could not be seen. It needs Python >={OWN}"
    ):
        loader_for(python=(older,)).load("lib", "1.0")


def test_no_release_after_the_time_asked_for_is_offered_or_searched(index, loader_for):
    for year, text in enumerate(["", "", "new = 1"], 2020):
        index.add("lib", f"{year}.0", text, uploaded=f"{year}-01-01T00:00:00Z")

    def arrival(loader):
        history = Histories(loader).of(loader.load("lib", "2021.0"))
        return history.find(lambda api: "lib.new" in api.symbols, Version("2021.0"), forwards=True)

    assert arrival(loader_for()) == (Version("2022.0"), Version("2021.0"), (), True)
    earlier = loader_for(as_of="2021-06-01")
    assert arrival(earlier) is None  # though that release is stored by now
    nearest = earlier.nearest_releases("lib", "2021.0", own_interpreter())
    assert [str(release.version) for release in nearest] == ["2021.0", "2020.0"]
