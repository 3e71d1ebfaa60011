"""A check that names no package tries few releases, and advises by shipped code."""

from datetime import UTC, datetime
from unittest import mock

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from apiwitness import Project
from apiwitness.commands.check.packages import worth_searching
from apiwitness.environments.releases import ListedRelease, ReleaseFile
from apiwitness.manifests import project as declarations

pytestmark = pytest.mark.reads_only


def test_the_ends_and_the_locked_release_are_tried_and_tests_move_no_bound(project):
    for number in range(9):
        project.wheel("lib", f"1.{number}", "f = 1\n" + ("g = 1" if number else ""))
    project.write("pyproject.toml", '[project]\nname = "app"\ndependencies = ["lib>=1"]')
    project.write(
        "pylock.toml", 'lock-version = "1.0"\n[[packages]]\nname = "lib"\nversion = "1.1"'
    )
    project.write("app.py", "from lib import f")
    project.write("tests/test_app.py", "from lib import g")
    result = project.ask("check", "--no-checker")
    assert (list(result.releases), result.package["window"]) == (
        ["1.0", "1.1", "1.8"],
        ">=1.1,<=1.8",
    )
    assert (result.code, result.package["bounds"]) == (1, None)
    assert [line for line in result.err.splitlines() if "lib" in line] == ["Checking 1/1: lib"]


def listed(year, ending="-py3-none-any.whl"):
    uploaded = datetime(year, 1, 1, tzinfo=UTC)
    file = ReleaseFile(filename=f"lib-{year}{ending}", version=str(year), uploaded=uploaded)
    return ListedRelease(Version(str(year)), (file,))


@pytest.mark.parametrize(
    ("declared", "in_use", "pythons", "years"),
    [
        (">=2010", None, ["3.11"], [2012, 2018, 2024, 2026]),
        (">=2010", None, [], [2010, 2012, 2018, 2022, 2024, 2026]),
        ("<3000", None, ["3.11"], [2018, 2024, 2026]),
        ("", Version("2010"), ["3.11"], [2010, 2018, 2024, 2026]),
    ],
)
def test_the_search_passes_over_what_is_too_old_or_has_no_wheel(declared, in_use, pythons, years):
    releases = [
        listed(year, ".tar.gz") if year in (2010, 2022) else listed(year)
        for year in (2010, 2012, 2018, 2022, 2024, 2026)
    ]
    found = worth_searching(releases, SpecifierSet(declared), in_use, pythons)
    assert [version.major for version in found] == years


def test_declarations_are_read_once_for_a_command_and_again_for_the_next(project):
    project.wheel("lib", "1.0", "f = 1")
    project.write("pyproject.toml", '[project]\nname = "app"\ndependencies = ["lib>=1"]')
    project.write("app.py", "from lib import f")
    places = {"store": project.store, "cache": project.cache, "find_links": project.wheels}
    own = Project(project.folder, no_index=True, **places)
    with mock.patch.object(declarations, "_read_member", wraps=declarations._read_member) as read:
        assert own.check(checker=False).packages[0].supports == ">=1"
    assert read.call_count == 1
    project.write("pyproject.toml", '[project]\nname = "app"\ndependencies = ["lib<2"]')
    assert own.check(checker=False).packages[0].supports == "<2"


def test_a_package_gets_what_it_imports_from_the_projects_other_dependencies(project):
    project.wheel("lodger", "1.0", "import gadget\nf = 1")
    project.wheel("guest", "1.0", "import tester\nf = 1")
    project.wheel("host", "1.0", "", requires=["the-widget"])
    project.wheel("the-widget", "1.0", {"gadget/__init__.py": ""})
    project.wheel("tester", "1.0", "")
    project.write(
        "pyproject.toml",
        '[project]\nname = "app"\ndependencies = ["lodger", "guest", "host"]\n'
        '[dependency-groups]\ndev = ["tester"]',
    )
    project.write("app.py", "from lodger import f\nfrom guest import f")
    lodger, guest = (
        p["releases"][0] for p in project.ask("check", "--no-checker").json["packages"]
    )
    assert (lodger["verdict"], guest["verdict"]) == ("compatible", "unknown")
    assert "It imports the-widget without requiring" in lodger["notes"][0]
