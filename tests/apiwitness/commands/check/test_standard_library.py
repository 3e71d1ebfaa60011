"""The standard library as a package, on a few of the modules of two real interpreters."""

import dataclasses
from unittest import mock

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from apiwitness.environments.interpreters import (
    find_interpreter,
    interpreters_by_nearness,
    own_interpreter,
)
from apiwitness.environments.standard import read_standard_library
from apiwitness.environments.virtual import Environment
from apiwitness.manifests.config.settings import load_settings
from apiwitness.manifests.pythons import in_minor_versions
from apiwitness.snapshots.matrix.building import build_snapshot
from apiwitness.snapshots.matrix.jobs import resolve
from apiwitness.snapshots.route import Snapshots
from apiwitness.snapshots.sources import python_releases
from apiwitness.support.installed import PYTHON
from apiwitness.support.progress import Progress
from tests.support.checking import marks_in
from tests.support.project import ROOT, Project

pytestmark = pytest.mark.reads_only
INSTALLED = sorted((found.minor for found in interpreters_by_nearness()), key=Version)
OLD, NEW = INSTALLED[0], INSTALLED[-1]
BOTH = ("--against", PYTHON, "--release", OLD, "--release", NEW)
FEW = """
    _collections_abc abc array cgi collections distutils getopt imp itertools ntpath os posix posixpath
    subprocess sys this tomllib typing winreg
"""

USES = f"""
import collections, itertools, os.path, subprocess, sys, typing, six, platform
import imp  # missing-module {NEW}
import tomllib  # missing-module {OLD}
import distutils  # missing-module {NEW}
from os.path import join
collections.Mapping  # missing-name {NEW}
collections.nonsense  # missing-name {OLD} {NEW}
itertools.pairwise([])  # missing-name {OLD}
sys.exception()  # missing-name {OLD}
os.path.realpath("", strict=True)  # unknown-keyword {OLD}
join()  # missing-argument {OLD} {NEW}
os.startfile, os.stat_result.st_birthtime, sys._MEIPASS
subprocess.CREATE_NO_WINDOW, subprocess.STARTUPINFO()
typing.TypeVar("T", bound=int), typing.NewType("Name", str), os.PathLike.register(int)
def on_windows():
    import winreg  # not-checked? {OLD} {NEW}
if sys.version_info >= (3, 11):
    typing.Self
if sys.version_info >= (3, 13):
    os.path.isreserved
if sys.version_info.minor >= 11:
    typing.Never
if sys.version_info >= ({NEW.replace(".", ", ")}, 90):
    typing.FromALaterPatch
if sys.hexversion >= 0x030B0000:
    typing.Required
if platform.python_version_tuple() >= ("3", "11"):
    typing.NotRequired
if six.PY2:
    collections.Sequence
if six.PY3:
    collections.Iterable  # missing-name {NEW}
try:
    from collections import Set
except ImportError:
    from collections.abc import Set
try:
    from typing_extensions import LiteralString
except ImportError:
    from typing import LiteralString
match platform.system():
    case "Android":
        collections.on_android
if not hasattr(typing, "NoDefault"):
    def modern():
        if sys.version_info < (3, 10):
            early()
    def early():
        collections.Callable
class Flagged:
    def __init__(self):
        if sys.version_info >= (3, 11):
            self.pending = 0
        else:
            self.pending = None
    def run(self):
        if self.pending is not None:
            typing.assert_never(1)
import array
array.array("H", six.numbers()).clear()  # missing-name {OLD}
import flask.os
flask.os.nonsense, flask.typing.ResponseValue
"""


def few_modules(interpreter):
    whole, kept = read_standard_library(interpreter), FEW.split()

    def is_kept(name):
        return name in kept or name == "collections.abc"

    roots = tuple(filter(is_kept, whole.package.roots))
    return dataclasses.replace(
        whole,
        package=whole.package.model_copy(update={"roots": roots}),
        modules={name: files for name, files in whole.modules.items() if is_kept(name)},
        importable=list(filter(is_kept, whole.importable)),
    )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    if Version(OLD) > Version("3.9") or Version(NEW) < Version("3.13"):
        pytest.skip("needs Python 3.9 or older, and 3.13 or newer")
    base = tmp_path_factory.mktemp("pythons")
    settings = load_settings(folder=base, cache=base / "cache", store=str(base / "store"))
    snapshots = Snapshots(settings, Progress())
    for wanted in snapshots.want(settings.package(PYTHON), [Version(OLD), Version(NEW)]):
        job, folder = snapshots.job(wanted), base / wanted.label
        folder.mkdir()
        environment = Environment(job.interpreter, job.sources, folder, job.limits).location
        with mock.patch("apiwitness.snapshots.sources.read_standard_library", few_modules):
            build_snapshot(job, resolve(job, job.resolver(folder)), environment, folder)
    return base / "store"


@pytest.fixture
def user(tmp_path, store):
    project = Project(tmp_path)
    project.env["APIWITNESS_STORE"] = str(store)
    project.write("apiwitness.toml", "limits.history_snapshots = 0")  # or those between are taken
    # The other modules of the installed Pythons are not in these snapshots.
    with mock.patch("apiwitness.snapshots.finder.PackageFinder.standard", frozenset(FEW.split())):
        yield project


def found(result):
    return {
        (finding["line"], finding["kind"], finding["severity"], release)
        for finding in result.package["findings"]
        if finding["kind"] != "deprecated"
        for release in finding["releases"]
    }


def test_check_finds_what_a_python_lacks_and_nothing_else(user):
    user.write("use.py", USES)
    result = user.ask("check", *BOTH)
    assert (result.code, found(result)) == (1, marks_in(USES))
    hints = {finding["path"]: finding["hint"] for finding in result.package["findings"]}
    assert "collections.abc.Mapping" in hints["collections.Mapping"]


def test_the_manuals_example(user):
    page = (ROOT / "docs/check.md").read_text(encoding="utf-8")
    user.write("use.py", page.split("```python\n")[1].partition("```")[0])
    assert found(user.ask("check", *BOTH)) == {
        (2, "missing-module", "breaking", OLD),
        (4, "missing-name", "breaking", NEW),
    }


def test_requires_python_is_corrected_like_any_bound(user):
    user.write("pyproject.toml", f'[project]\nname = "mine"\nrequires-python = ">={OLD}.1"')
    user.write("use.py", "import tomllib")
    bounds = user.ask("check", *BOTH).package["bounds"]
    assert (bounds["declared"], bounds["specifier"]) == (f">={OLD}", f">={NEW}")


def test_a_compiled_name_that_a_build_may_lack_is_not_called_missing(user):
    user.write("use.py", "import os\nos.get_exec_path()\nos.login_tty(0)")
    result = user.ask("check", *BOTH)
    assert (result.code, found(result)) == (3, {(3, "not-checked", "risky", OLD)})


def test_modules_that_the_project_or_a_dependency_supplies_are_not_missed(user):
    user.wheel("legacy-cgi", "1.0", {"cgi.py": ""})
    user.wheel("python", "99.0", {"stranger.py": ""})
    backport = "legacy-cgi; python_version >= '3.13'"
    user.write("pyproject.toml", f'[project]\nname = "mine"\ndependencies = ["{backport}"]')
    user.write("getopt.py", "def mine(): ...")
    user.write("vendored/imp.py", "")
    user.write("setup.py", "import distutils")
    user.write("build.py", "import setuptools, distutils")
    user.write("use.py", "import cgi, imp, getopt, os\ngetopt.mine(), os.getcwd()")
    user.write("README.md", "Our `typing.Node` and `os.Thing` are not Python's.")
    result = user.ask("check", *BOTH)
    assert (result.code, found(result)) == (0, set())


def test_a_python_that_is_not_installed_is_never_guessed(user):
    user.write("use.py", "import os\nos.getcwd()")
    result = user.ask("check", "--against", "python>=3.7", "--release", "3.7", "--release", "3.60")
    assert result.code == 3
    assert [row["state"] for row in result.releases.values()] == ["no-interpreter"] * 2
    assert "has no extras" in user.cli("run", "python[tk]").error


def test_a_command_runs_on_each_python(user):
    user.write("use.py", "")
    result = user.ask("check", *BOTH, "--command", "python -c 'import tomllib'")
    assert [row["verdict"] for row in result.releases.values()] == ["incompatible", "compatible"]


def test_diff_run_look_ups_and_sites_take_it(user):
    changes = user.ask("diff", f"python=={OLD}", NEW).json["changes"]
    breaking = {change["path"] for change in changes if change["severity"] == "breaking"}
    assert {"imp", "collections.Mapping"} <= breaking
    ran = user.ask("run", PYTHON, "--release", OLD, "--release", NEW)
    assert [row["state"] for row in ran.releases.values()] == ["ok", "ok"]
    history = user.plain("history", "imp.reload", "--offline", "--format", "json")
    assert (history.json["package"], history.json["present"]) == (PYTHON, [OLD])
    assert user.plain("publish", "site").code == 0
    assert user.plain("verify", "site").code == 0


def test_nothing_that_acts_on_import_is_imported():
    library = read_standard_library(own_interpreter())
    acting = {"antigravity", "this", "idlelib", "turtledemo", "test", "tests", "__main__"}
    assert [name for name in library.importable if acting.intersection(name.split("."))] == []
    assert {"asyncio.tasks", "sys", "math", "winreg"} <= set(library.importable)
    assert {"winreg", "msvcrt", "_tkinter"} <= set(
        read_standard_library(find_interpreter(OLD)).modules
    )


@pytest.mark.parametrize(
    ("written", "minors"),
    [
        (">=3.9.2,<3.12.0", "3.9 3.10 3.11"),
        (">3.9.1,<3.11.4,!=3.10.2", "3.9 3.10 3.11"),
        (">3.9,<=3.11,!=3.10.*", "3.11"),
        ("~=3.10.4", "3.10"),
        ("==3.11.7", "3.11"),
        (">=3.6,<3.9", "3.6 3.7 3.8"),
        (">=3.40,<3.42", "3.40 3.41"),
        (">=3.11.0rc1,<3.12", "3.11"),
    ],
)
def test_a_range_stands_for_minor_versions(written, minors):
    asked = in_minor_versions(SpecifierSet(written))
    listed = (release.version for release in python_releases([], asked))
    assert [str(version) for version in asked.filter(listed)] == minors.split()
