import os
import zipfile
from unittest import mock

import pytest

from apiwitness.manifests.config.settings import load_settings
from apiwitness.snapshots.finder import PackageFinder, Supplier
from apiwitness.snapshots.matrix import jobs
from apiwitness.snapshots.route import Snapshots
from apiwitness.support.progress import Progress

WHEELS = {
    "pyyam": ["yam/__init__.py", "_yam.py"],
    "cloud": ["cloudsearch/__init__.py"],
    "buffers": ["cloud/buffers/__init__.py"],
    "cloud-storage": ["cloud/storage/__init__.py"],
    "agents": [],
    "agents-slim": ["agents/__init__.py"],
    "legacy-cgi": ["cgi.py"],
    "private": ["private/__init__.py"],
}


@pytest.fixture(scope="module")
def finder(shared_project):
    for name, files in WHEELS.items():
        shared_project.wheel(name, "1.0", dict.fromkeys(files, ""))
    shared_project.wheel("pyyam", "2.0", {"yam2.py": ""})

    def make(*pinned, declared=(), folder=shared_project.folder, **options):
        settings = load_settings(folder=folder, no_index=True, find_links=[shared_project.wheels])
        pins = dict.fromkeys(pinned, "1.0") if pinned else None
        snapshots, packages = Snapshots(settings, Progress()), map(settings.package, declared)
        return PackageFinder(snapshots, settings, pins, packages, **options)

    with mock.patch.dict(os.environ, shared_project.env):
        yield make


def test_each_import_is_found_in_the_package_whose_files_hold_it(finder):
    expected = {
        "yam.load": "pyyam",
        "_yam": "pyyam",
        "cloud.buffers.Message": "buffers",
        "cloud.storage": "cloud-storage",
        "agents.Agent": "agents-slim",
        "json.loads": "python",
    }
    assert finder(*WHEELS).find(expected) == {p: Supplier(name) for p, name in expected.items()}
    for path, name in expected.items():
        assert finder(*WHEELS).find([path])[path].package == name


def test_a_package_of_the_module_s_name_is_not_downloaded(finder):
    one = finder("nowhere")
    assert one.find(["nowhere.x"]) == {"nowhere.x": Supplier("nowhere")}
    assert one.unread == {}


def test_the_pinned_release_is_read_and_else_the_newest_that_is_declared(finder):
    assert finder("pyyam").find(["yam2"])["yam2"].package is None
    assert finder(declared=["pyyam"]).find(["yam2"])["yam2"].package == "pyyam"
    assert finder(declared=["pyyam<2"]).find(["yam"])["yam"].package == "pyyam"


def test_an_import_without_a_package_comes_back_with_the_reason(finder):
    missing = finder("pyyam").find(["other.x"])["other.x"]
    assert missing == Supplier(
        None, reason="No package of the environment was found to have `other`."
    )
    one = finder("pyyam", "nowhere")
    doubtful = one.find(["other.x"])["other.x"]
    assert (doubtful.package, doubtful.unread) == (None, ("nowhere",))
    assert "`other` may be in nowhere, whose files could not be read." in doubtful.reason
    assert list(one.unread) == ["nowhere"]


def test_a_dependency_from_git_is_named_and_never_asked_of_an_index(finder, project):
    project.write("requirements.txt", "private @ git+https://example.invalid/private\npyyam\n")
    one = finder("pyyam", folder=project.folder)
    found = one.find(["private.x", "other"])
    assert found["private.x"] == Supplier("private")
    assert found["other"].unread == ("private",)
    assert "no index was asked" in one.unread["private"]


def test_an_optional_import_is_sought_only_where_it_is_likely(finder):
    one = finder("pyyam", "nowhere")
    assert one.find(["zzz", "yam"], optional=["zzz", "yam"])["yam"].package == "pyyam"
    assert one.unread == {}


def test_a_package_that_only_has_the_module_s_name_is_a_guess(finder):
    assert finder("pyyam").find(["private.x"])["private.x"].package is None
    assert finder("pyyam").guess("private.x") == Supplier("private", is_guess=True)
    assert finder("pyyam", declared=["private"]).guess("private.x") == Supplier("private")
    assert finder("pyyam").guess("cloud.nothing").package is None


def test_an_installed_package_is_read_where_it_is(finder, project):
    with zipfile.ZipFile(project.wheel("installed", "1.0", {"here.py": ""})) as wheel:
        wheel.extractall(project.folder / "venv/lib/python3.11/site-packages")
    found = finder("installed", environment=project.folder / "venv").find(["here"])
    assert found == {"here": Supplier("installed")}


def test_a_backport_is_found_by_the_standard_module_that_it_is_named_after(finder):
    assert finder("legacy-cgi", "pyyam").backport_names(["cgi"]) == {"cgi"}


def test_the_wheels_of_a_round_are_unpacked_together(project):
    names = [f"part{number}" for number in range(6)]
    for name in names:
        project.wheel(name, "1.0", {f"{name}_module.py": ""})
    with mock.patch.dict(os.environ, project.env):
        settings = load_settings(folder=project.folder, no_index=True, find_links=[project.wheels])
        one = PackageFinder(Snapshots(settings, Progress()), settings, dict.fromkeys(names, "1.0"))
        with mock.patch.object(jobs, "install", wraps=jobs.install) as install:
            assert one.import_names(names) == {name: (f"{name}_module",) for name in names}
    assert install.call_count == 1
