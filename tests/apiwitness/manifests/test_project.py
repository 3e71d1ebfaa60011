"""What a project requires, however it declares it."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from apiwitness.manifests.finding import find_project
from apiwitness.manifests.project import (
    declared_requirements,
    dependencies,
    exact_range,
    read_project_manifest,
)
from apiwitness.manifests.ranges import alternatives, gaps, hull
from apiwitness.manifests.testing.requirements import lines_for_testing
from tests.support.folders import SAVED, write_files

POETRY = "[tool.poetry.dependencies]\n"
SETUP = "from setuptools import setup\nimport os, sys\n"
WAYS = {
    "standard": {"pyproject.toml": '[project]\ndependencies = ["My_Lib>=1,<3"]'},
    "workspace": {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["parts/*"]\nexclude = ["parts/old"]',
        "parts/a/pyproject.toml": '[project]\nname = "a"\ndependencies = ["my-lib>=1", "b"]',
        "parts/b/pyproject.toml": '[project]\nname = "b"\ndependencies = ["my-lib<3"]',
        "parts/old/pyproject.toml": '[project]\nname = "old"\ndependencies = ["other"]',
    },
    "poetry": {"pyproject.toml": POETRY + 'python = "^3.8"\n"My.Lib" = "^1 || ^2"'},
    "poetry with spaces": {"pyproject.toml": POETRY + 'my-lib = ">= 1 < 3"'},
    "poetry with a list": {
        "pyproject.toml": POETRY
        + 'my-lib = [{ version = "<1", python = "~2.7 || <3.5" }, { version = "0.5", platform = "none" }, { version = ">=1,<3", python = "^3.5" }]'
    },
    "poetry beside the standard": {
        "pyproject.toml": '[project]\ndependencies = ["my-lib (>=1,<3)"]\n'
        + POETRY
        + "my-lib = { allow-prereleases = true }"
    },
    "pipfile": {
        "Pipfile": '[packages]\nMy_Lib = { version = ">=1,<3" }\nother = { version = "*", sys_platform = "== \'none\'" }'
    },
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires =\n  my.lib>=1,<3  # why\n"},
    "setup.cfg with a file": {
        "setup.cfg": "[options]\ninstall-requires = file: needs.in",
        "needs.in": "my-lib>=1,<3",
    },
    "a variable": {"setup.py": SETUP + 'NEEDS = ["my-lib>=1,<3"]\nsetup(install_requires=NEEDS)'},
    "a list that grows": {
        "setup.py": SETUP
        + 'low = "1"\nneeds = []\nif sys.version_info[:2] < (3, 0) or os.name == "none":\n  needs += ["old"]\nelse:\n  needs.append(f"my-lib>={low},<3")\n'
        + 'if __name__ == "__main__":\n  options = dict(name="mine")\n  options["install_requires"] = [*needs]\n  setup(**options)'
    },
    "a file that the script opens": {
        "setup.py": SETUP
        + 'with open(os.path.join(here, "needs", "all.txt")) as f:\n  lines = [x.strip() for x in f]\nsetup(install_requires=lines)',
        "needs/all.txt": "my-lib>=1,<3",
    },
    "a function of the script": {
        "setup.py": SETUP
        + 'def read(name):\n  return open("needs/" + name).readlines()\ndef main():\n  setup(install_requires=read("all.txt"))',
        "needs/all.txt": "my-lib>=1,<3",
    },
    "a marker as an extra": {
        "setup.py": SETUP
        + "setup(extras_require={':python_version>\"3\"': 'my-lib>=1,<3', ':python_version<\"3\"': ['old']})"
    },
    "dynamic": {
        "pyproject.toml": '[project]\ndynamic = ["dependencies"]\n[tool.setuptools.dynamic]\ndependencies = { file = "needs.in" }',
        "needs.in": "my-lib>=1,<3",
    },
    "a folder of files": {
        "requirements/base.in": "-c ../limits.txt\nmy-lib>=1",
        "requirements/base.txt": "my-lib==2",
        "limits.txt": "my-lib<3\nunused==1",
    },
}


def declared(folder, files):
    write_files(folder, files)
    return read_project_manifest(folder)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("way", WAYS)
def test_each_way_gives_the_same_requirement(tmp_path, way, saved):
    save = {"setup.py": SAVED["BOM"]} if saved == "PowerShell" else {}  # Python reads no UTF-16
    files = {name: save.get(name, SAVED[saved])(text) for name, text in WAYS[way].items()}
    found = declared(tmp_path, files)
    assert found.unread == []
    assert {n: (d.requirement.specifier, d.role) for n, d in dependencies(found).items()} == {
        "my-lib": (SpecifierSet(">=1,<3"), "shipped")
    }


def test_a_requirement_knows_what_it_is_for(tmp_path):
    found = declared(
        tmp_path,
        {
            "pyproject.toml": """
                [project]
                name = "My_Project"
                requires-python = ">=3.9"
                dependencies = ["a"]
                optional-dependencies = { fast = ["b", "a<1"], all = ["my-project[fast]"], docs = ["c"] }
                [dependency-groups]
                lint = ["d"]
                Test = ["e", { include-group = "lint" }]
                [tool.uv]
                dev-dependencies = ["f"]
                [tool.poetry.group.types.dependencies]
                g = "*"
                [tool.pdm.dev-dependencies]
                tools = ["h"]
                """,
            "requirements-gpu.txt": "i",
            "requirements/prod.txt": "j",
            "test_requirements.txt": "k",
            "Pipfile": '[dev-packages]\nl = "*"',
        },
    )
    roles = {}
    for name, dependency in sorted(dependencies(found).items()):
        roles[dependency.role] = roles.get(dependency.role, "") + name
    assert roles == {"shipped": "aj", "optional": "bi", "development": "cdefghkl"}
    assert (found.names, found.requires_python) == ({"my-project"}, ">=3.9")
    assert str(declared_requirements(read_project_manifest(tmp_path))["a"]) == "a"
    assert "".join(sorted(lines_for_testing(found))) == "adefjkl"


def test_a_member_has_its_own_requirements_and_knows_the_others_names(tmp_path):
    write_files(tmp_path, WAYS["workspace"])
    assert read_project_manifest(tmp_path / "parts/a").names == {"a", "b"}
    assert list(
        map(str, declared_requirements(read_project_manifest(tmp_path / "parts/a")).values())
    ) == ["my-lib>=1"]
    assert read_project_manifest(tmp_path / "parts/old").names == {"old"}


def test_markers_are_read_for_a_python_that_the_project_allows(tmp_path):
    text = '[project]\nrequires-python = "==3.8.*"\ndependencies = ["old ; python_version < \'3.9\'", "new ; python_version >= \'3.9\'"]'
    write_files(tmp_path, {"pyproject.toml": text})
    assert list(declared_requirements(read_project_manifest(tmp_path))) == ["old"]
    assert list(declared_requirements(read_project_manifest(tmp_path), python="3.12")) == ["new"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["a", "b >> 1"]', "'b >> 1' was not read"),
        ("pyproject.toml", '[project]\ndependencies = ["a", 1]', "'1' was not read"),
        ("pyproject.toml", POETRY + 'a = "*"\nb = "^x1"', "the dependency b was not read"),
        (
            "pyproject.toml",
            '[dependency-groups]\nx = ["a", { include-group = "x" }]',
            "what the group 'x' includes was not read: Cyclic",
        ),
        ("Pipfile", '[packages]\na = "*"\nb = 1', "the dependency b was not read"),
        ("requirements.txt", "a\n-r gone.txt", "includes gone.txt, which does not exist"),
        ("requirements.txt", "a\n-r https://me:secret@host.invalid/r.txt", "from a URL"),
        ("requirements.txt", "a\n-e ../gone", "the name of the package there is not known"),
        ("setup.py", "setup(install_requires=['a'] + more())", "install_requires, line 1, was"),
        (
            "setup.py",
            "r = ['a']\nif gpu():\n  r.append('b')\nsetup(install_requires=r)",
            "install_requires, line 2, was",
        ),
        ("setup.py", "setup(install_requires=['a'], extras_require=x)", "extras_require, line 1"),
    ],
)
def test_what_cannot_be_read_is_named_and_the_rest_is_kept(tmp_path, file, content, message):
    found = declared(tmp_path, {file: content})
    (unread,) = found.unread
    assert unread.startswith(f"{file}: ")
    assert message in unread
    assert list(dependencies(found)) == ["a"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("setup.py", "print 'hello'", "line 1 is not Python 3"),
        ("setup.py", "import tool\ntool.go()", "no call of setup()"),
        ("setup.py", "setup(**options())", "what line 1 passes to setup()"),
        (
            "setup.py",
            "r = ['a']\n" + "r = r + r\n" * 60 + "setup(install_requires=r[0][9])",
            "line",
        ),
        ("setup.cfg", "install_requires = a", "no section headers"),
        ("pyproject.toml", '[project]\ndynamic = ["dependencies"]', "only a build would tell it"),
    ],
)
def test_a_file_that_gives_nothing_says_why(tmp_path, file, content, message):
    (unread,) = declared(tmp_path, {file: content}).unread
    assert message in unread


def test_a_script_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    script = f"open({str(mark)!r}, 'w')\nsetup(name='mine', install_requires=['a'])"
    found = declared(tmp_path, {"setup.py": script})
    assert (found.names, list(dependencies(found)), mark.exists()) == ({"mine"}, ["a"], False)


@pytest.mark.parametrize(
    ("constraint", "specifier"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("^0.0", ">=0.0,<0.1"),
        ("^0", ">=0,<1"),
        ("^1.0b2", ">=1.0b2,<2"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("~1", ">=1,<2"),
        ("~= 1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        ("*", ""),
        ("v1.2", "==1.2"),
        ("=1.2", "==1.2"),
        (">=1.* != 1.5, <2,", ">=1,!=1.5,<2"),
        ("8.1.8 || 8.2.0", ">=8.1.8,<=8.2.0"),
        ("<1 | ~=2.1", "<3"),
    ],
)
def test_poetrys_constraints(constraint, specifier):
    assert hull(alternatives(constraint)) == SpecifierSet(specifier)


def test_releases_between_two_alternatives_are_outside_the_range(tmp_path):
    found = declared(tmp_path, {"pyproject.toml": POETRY + 'a = "1.0.1 || ^1.2 || ^3"'})
    releases = map(Version, ["1.0.1", "1.0.2", "1.1.0", "1.2", "2.0", "2.5", "3.0"])
    assert exact_range(dependencies(found)["a"], releases) == ">=1.0.1,<4,!=1.0.2,!=1.1.*,!=2.*"


numbers = st.lists(st.sampled_from("012"), min_size=1, max_size=3).map(".".join)
clauses = st.builds(
    str.__add__, st.sampled_from(["", "^", "~", ">", ">=", "<", "<=", "!="]), numbers
)
sides = st.lists(clauses, min_size=1, max_size=2).map(" ".join)


@given(st.lists(sides, min_size=2, max_size=3), st.lists(numbers.map(Version), max_size=8))
def test_the_span_less_its_gaps_holds_just_what_some_alternative_holds(written, releases):
    either = alternatives(" || ".join(written))
    exact = hull(either) & gaps(either, releases)
    for release in releases:
        assert (release in exact) == any(release in side for side in either)


@pytest.mark.parametrize(
    ("files", "start", "project"),
    [
        (["pyproject.toml"], "src/app", "."),
        (["Pipfile"], "app", "."),
        (["requirements/base.txt"], "requirements", "."),
        (["setup.py", "app/setup.py", "app/__init__.py"], "app", "."),
        (["pyproject.toml", "docs/requirements.txt"], "docs", "."),
        (["pyproject.toml", "service/requirements.txt"], "service/app", "service"),
        (["pyproject.toml", "member/pyproject.toml"], "member/src", "member"),
        (["pyproject.toml", "other/.git"], "other/app", "other/app"),
    ],
)
def test_a_folder_finds_its_project(tmp_path, files, start, project):
    write_files(tmp_path, dict.fromkeys(files, ""))
    (tmp_path / start).mkdir(parents=True, exist_ok=True)
    assert find_project(tmp_path / start) == os.path.normpath(tmp_path / project)


def test_the_home_folder_is_no_project_of_what_is_in_it(tmp_path, monkeypatch):
    write_files(tmp_path, {"requirements.txt": "", "work/use.py": ""})
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert find_project(tmp_path / "work") == str(tmp_path / "work")
