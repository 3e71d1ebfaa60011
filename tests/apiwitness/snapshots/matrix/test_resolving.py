"""Resolutions share the pages that one of them fetched, and miss nothing by it."""

import pytest

from tests.support.index import Index


@pytest.fixture
def far(project, tmp_path):
    """Loopback too, under an address that apiwitness does not take for this machine's."""
    try:
        server = Index(tmp_path / "served", host="127.0.0.2")
    except OSError:
        pytest.skip("needs a second loopback address")
    project.use_index(server)
    yield server
    server.close()


def helpers(project):
    result = project.ask("run", "lib", "--jobs", "1")
    assert {release["state"] for release in result.package["releases"]} == {"ok"}
    return {
        version: {
            pin.name: pin.version
            for pin in project.snapshot("lib", version).record.provenance.dependencies
        }
        for version in result.releases
    }


@pytest.mark.slow
def test_a_quiet_run_fetches_each_page_once_and_a_later_one_sees_every_change(project, far):
    for name in ("shared", "old-only"):
        far.add(name, "1.0", "")
    far.add("blocked", "1.0", "")
    far.add("blocked", "2.0", "", requires=["late>=2"])
    far.add("late", "1.0", "")
    far.add("lib", "1.0", "", requires=["shared", "old-only"])
    far.add("lib", "2.0", "", requires=["shared<2", "blocked"])
    far.add("lib", "3.0", "", requires=["shared"])
    far.add("lib", "4.0", "", requires=["shared"])
    assert helpers(project)["2.0"] == {"shared": "1.0", "blocked": "1.0"}
    far.requests.clear()
    helpers(project)
    assert [
        far.requests.count(f"/simple/{name}/") for name in ("shared", "old-only", "blocked", "late")
    ] == [1] * 4

    # Of these, the newest release looks at none but `shared`, and at only the newest of that.
    for name, version in (
        ("shared", "1.1"),
        ("shared", "2.0"),
        ("old-only", "1.1"),
        ("late", "2.0"),
    ):
        far.add(name, version, "")
    assert helpers(project) == {
        "1.0": {"shared": "2.0", "old-only": "1.1"},
        "2.0": {"shared": "1.1", "blocked": "2.0", "late": "2.0"},
        "3.0": {"shared": "2.0"},
        "4.0": {"shared": "2.0"},
    }
    far.add("shared", "1.2", "")
    assert helpers(project)["2.0"]["shared"] == "1.2"


def test_a_new_release_installs_though_uv_still_keeps_the_page_without_it(project, index):
    index.headers["Cache-Control"] = "max-age=600"
    index.add("lib", "1.0", "")
    helpers(project)
    index.add("lib", "2.0", "")
    assert list(helpers(project)) == ["1.0", "2.0"]


def test_the_index_is_not_asked_for_python_when_a_dependency_needs_a_newer_one(project, index):
    index.add("helper", "1.0", "")
    index.add("helper", "2.0", "", python=">=4")
    index.add("lib", "1.0", "", requires=["helper"])
    project.use_index(index)
    assert helpers(project) == {"1.0": {"helper": "1.0"}}
    assert [path for path in index.requests if "python" in path.lower()] == []
