"""`apiwitness upgrade`, against one index on loopback."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.findings.moves import requests
from apiwitness.findings.moves.resolved import ResolvedEnvironment
from apiwitness.manifests.origins import FILES
from tests.support.index import Index

pytestmark = pytest.mark.reads_only

EARLY, LATE = "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"
OLD = "lib==1.0\nhelper==1.0\ntool==1.0\nthe-widget==1.0"
NEW = "lib==2.0\ntool==2.0\nthe-widget==1.0"
NO_WHEEL = "py3-none-no_such_platform"


@pytest.fixture(scope="module")
def served(shared_project):
    index = Index(shared_project.base / "served")
    index.add("lib", "1.0", "def old(): ...\ndef kept(a, b=1): ...", EARLY, requires=["helper"])
    index.add("lib", "2.0", "def kept(a, b=1): ...", LATE)
    index.add("helper", "1.0", "def assist(): ...", EARLY)
    index.add("tool", "1.0", "def inside(): ...", EARLY)
    index.add("tool", "2.0", "", LATE)
    index.add("the-widget", "1.0", {"gadget/__init__.py": "def spin(): ..."}, EARLY)
    index.add("plugin", "1.0", "from lib import old", EARLY, requires=["lib"])
    index.add("lodger", "1.0", "import gadget\ndef f(): ...", EARLY)
    index.add("lodger", "2.0", "import gadget", LATE)
    index.add("native", "1.0", "", EARLY, tag=NO_WHEEL)
    index.add("native", "1.1", "def f(a): ...", EARLY, requires=["unbuilt"])
    index.add("native", "2.0", "def f(a, b): ...", LATE)
    index.add("unbuilt", "1.0", "", EARLY, tag=NO_WHEEL)
    index.add("heavy", "1.0", "def f(): ...", EARLY)
    index.add("heavy", "2.0", "def f(): ...\nbytes(range(256)) * 2_000_000", LATE)
    shared_project.use_index(index)
    yield index
    index.close()


@pytest.fixture
def user(shared_project, served):
    shutil.rmtree(shared_project.folder)
    shared_project.write("old.txt", OLD)
    shared_project.write("new.txt", NEW)
    return shared_project


def upgrade(user, *options, old="old.txt", new="new.txt", ask="ask"):
    ends = [word for pair in (("--from", old), ("--to", new)) if pair[1] for word in pair]
    return getattr(user, ask)("upgrade", *ends, "--no-checker", *options)


def rows(result):
    return {p["name"]: (p["a"], p["b"], p["verdict"]) for p in result.json["packages"]}


def breaks(result):
    return [
        (f["package"], f["line"]) for f in result.json["findings"] if f["severity"] == "breaking"
    ]


def test_it_answers_for_every_imported_package_and_says_what_to_hold_back(user):
    user.write(
        "use.py",
        "import lib, gadget\nimport helper\nlib.old()\nlib.old()\nlib.kept(1)\ngadget.spin()",
    )
    result = upgrade(user, "--out", "out")
    assert rows(result) == {
        "helper": ("1.0", None, "incompatible"),
        "lib": ("1.0", "2.0", "incompatible"),
        "the-widget": ("1.0", "1.0", "compatible"),
    }
    assert (result.code, result.json["verdict"]) == (1, "incompatible")
    assert breaks(result) == [("helper", 2), ("lib", 3), ("lib", 4)]
    assert (result.json["pins"], [move["name"] for move in result.json["others"]]) == (
        ["lib==1.0"],
        ["tool"],
    )
    assert json.loads((user.folder / "out/upgrade.json").read_text()) == result.json
    text = upgrade(user, ask="cli")
    assert text.words.startswith("From old.txt to new.txt, your project breaks in 3 places.")
    assert "lib.old does not exist (2 places: use.py:3 and use.py:4)" in text.words
    comment = upgrade(user, "--format", "markdown", ask="cli").out
    assert "Changed, and not imported directly: tool " in comment
    annotations = upgrade(user, "--format", "github", ask="cli").out.splitlines()
    assert [line.partition(",title")[0] for line in annotations] == [
        f"::error file=use.py,line={n}" for n in (2, 3, 4)
    ]


def test_a_change_that_the_code_does_not_meet_counts_for_nothing(user):
    user.write(
        "use.py", "import lib\nlib.kept(1)\ntry:\n    import helper\nexcept ImportError:\n    pass"
    )
    result = upgrade(user, ask="cli")
    assert (result.code, "none of your 2 uses is affected" in result.words) == (0, True)
    user.write("use.py", "import gadget")
    assert "no package that your code imports changes" in upgrade(user, ask="cli").words
    assert json.loads(upgrade(user, "--format", "sarif", ask="cli").out)["runs"][0]["results"] == []


def test_an_import_that_we_stop_is_no_break_and_is_tried_again(user):
    user.write("use.py", "import heavy\nheavy.f()")
    user.write("old.txt", "heavy==1.0")
    user.write("new.txt", "heavy==2.0")
    user.write("apiwitness.toml", "limits.memory_mb = 300")
    result = upgrade(user)
    assert (result.code, breaks(result)) == (3, [])
    assert "memory limit" in result.package["reason"]
    user.write("apiwitness.toml", "")
    assert upgrade(user).code == 0


def test_a_file_that_cannot_be_read_is_not_compatible_with_what_it_imports(user):
    user.write("use.py", "import lib\nlib.old(")
    result = upgrade(user)
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    user.write("use.py", "import gadget\ngadget.spin(")
    user.write("more.py", "import lib")
    assert upgrade(user).code == 0


def test_what_failed_before_is_not_the_upgrades_doing(user):
    user.write("use.py", "import lib\nlib.never_there()")
    result = upgrade(user)
    (finding,) = result.json["findings"]
    assert (result.code, finding["severity"], "before the upgrade too" in finding["hint"]) == (
        0,
        "risky",
        True,
    )


def test_a_package_that_stays_can_be_broken_by_its_dependency(user):
    user.write("use.py", "import plugin")
    result = upgrade(
        user,
        old=user.write("a.txt", "plugin==1.0\nlib==1.0"),
        new=user.write("b.txt", "plugin==1.0\nlib==2.0"),
    )
    assert (breaks(result), result.json["pins"]) == ([("plugin", 1)], ["lib==1.0"])
    assert "cannot import name 'old' from 'lib'" in result.json["findings"][0]["message"]


def test_a_package_gets_what_it_needs_of_the_environment_without_requiring_it(user):
    user.write("use.py", "import lodger\nlodger.f()")
    ends = {
        key: user.write(f"{key}.txt", f"lodger=={version}\nthe-widget==1.0")
        for key, version in (("old", "1.0"), ("new", "2.0"))
    }
    assert breaks(upgrade(user, **ends)) == [("lodger", 2)]


def test_releases_without_wheels_do_not_stop_the_rest(user):
    user.write("use.py", "import lib, native\nlib.old()\nnative.f(1)")
    user.write("old.txt", "lib==1.0\nnative==1.0\nunbuilt==1.0")
    user.write("new.txt", "lib==2.0\nnative==2.0\nunbuilt==1.0")
    result = upgrade(user)
    assert breaks(result) == [("lib", 2), ("native", 3)]
    assert any(
        note.startswith("native 1.0 cannot be installed and") for note in result.json["notes"]
    )
    assert result.json["pins"] == ["lib==1.0", "native==1.1"]
    user.write("use.py", "import native")
    backwards = upgrade(user, old="new.txt", new="old.txt")
    assert (backwards.code, rows(backwards)["native"]) == (3, ("2.0", "1.0", "unknown"))
    assert "--allow-builds" in backwards.json["packages"][0]["reason"]


def test_what_stays_and_cannot_be_seen_has_no_say_in_the_verdict(user, served):
    served.add("add-on", "1.0", "import app", requires=["app", "lib"])
    for version in ("1.0", "2.0"):
        served.add("neighbour", version, "def f(): ...", requires=["app"])
    user.write("pyproject.toml", '[project]\nname = "app"')
    user.write("use.py", "import add_on, native, neighbour\nneighbour.f()")
    for file, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        user.write(file, f"lib=={version}\nneighbour=={version}\nadd-on==1.0\nnative==1.0\n-e .")
    result = upgrade(user)
    assert result.code == 0
    assert {name: row[2] for name, row in rows(result).items()} == {
        "add-on": "unknown",
        "native": "unknown",
        "neighbour": "compatible",
    }
    assert "native stays at 1.0, and could not be checked." in " ".join(result.json["notes"])
    assert user.cli("drift", "old.txt", "new.txt").code == 0


def test_a_modules_own_attributes_are_not_looked_for_in_packages(user):
    user.write("app/__init__.py", "")
    user.write("use.py", "import lib\nfrom app import __file__ as place")
    assert upgrade(user).json["notes"] == []


def test_the_defaults_come_from_the_project(user):
    def git(*arguments):
        when = {
            "GIT_COMMITTER_DATE": "2020-06-01T00:00:00Z",
            "GIT_AUTHOR_DATE": "2020-06-01T00:00:00Z",
        }
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(
            ["git", *who, *arguments],
            cwd=user.folder,
            env={**os.environ, **when},
            check=True,
            capture_output=True,
        )

    # Or the Python of the commit's day is assumed, and two standard libraries are described.
    python = ("--from-python", "{}.{}".format(*sys.version_info))

    def moved(*options, **ends):
        return rows(upgrade(user, *python, *options, **{"old": None, "new": None, **ends}))["lib"][
            :2
        ]

    user.write("use.py", "import lib\nlib.kept(1)")
    user.write("requirements.txt", "lib")
    assert "Give --from" in upgrade(user, old=None, new=None).error
    git("init")
    git("add", "requirements.txt", "old.txt")
    git("commit", "-m", "Start")
    assert moved() == ("1.0", "2.0")
    user.write("requirements.txt", "lib==1.0")
    assert (moved(), moved(new="latest")) == (("1.0", "1.0"), ("1.0", "2.0"))
    assert "give --to latest" in upgrade(user, *python, old=None, new=None, ask="cli").words
    user.write("old.txt", NEW)
    assert moved(old="HEAD:old.txt", new="old.txt") == ("1.0", "2.0")
    user.write(
        "pylock.toml",
        'lock-version = "1.0"\ncreated-by = "test"\n[[packages]]\nname = "lib"\nversion = "2.0"',
    )
    assert moved() == ("2.0", "1.0")


def test_the_tests_run_on_the_nearest_release_to_a_pin_that_has_no_wheel(user):
    user.write("old.txt", "native==1.0")
    user.write("new.txt", "native==2.0")
    user.write("use.py", "import native\nnative.f(1)")
    runs = upgrade(user, "--command", "python use.py").json["command"]
    assert (runs["a"], runs["b"]) == (0, 1)


def test_a_date_keeps_a_pin_beside_a_range_if_it_was_released_by_then(user):
    def chosen(pin, date):
        user.write("requirements.txt", f"lib=={pin}")
        python = "{}.{}".format(*sys.version_info)
        return rows(upgrade(user, "--from-python", python, "--no-run", old=date))["lib"][0]

    user.write("use.py", "import lib\nlib.kept(1)")
    user.write("setup.cfg", "[options]\ninstall_requires = lib")
    assert chosen("1.0", "2022-01-01") == "1.0"
    assert chosen("2.0", "2020-06-01") == "1.0"


def test_python_stays_where_it_is_unless_it_is_moved(user):
    other = next(filter(find_interpreter, ("3.9", "3.10", "3.12", "3.13")), None)
    if other is None:
        pytest.skip("no other Python is installed")
    user.write(".python-version", other)
    user.write("use.py", "import gadget")
    result = upgrade(user).json
    assert (result["a"]["python"], result["b"]["python"]) == (other, other)


def test_what_was_installed_by_hand_stays_installed(user):
    user.write("use.py", "import lib, gadget, helper")
    user.write("requirements.txt", "lib")
    result = upgrade(user, new=None)
    assert (rows(result)["the-widget"], breaks(result)) == (
        ("1.0", "1.0", "compatible"),
        [("helper", 1)],
    )


def test_a_command_counts_only_where_it_newly_fails(user):
    user.write("use.py", "import importlib\nvars(importlib.import_module('li' + 'b'))['old']")
    result = upgrade(user, "--command", "python use.py")
    assert (result.code, result.json["command"]["a"], result.json["command"]["b"]) == (1, 0, 1)
    assert [finding["kind"] for finding in result.json["findings"]] == ["command-failed"]
    assert upgrade(user, "--command", "python -c 'raise SystemExit(1)'").code == 3


def test_the_type_checker_sees_both_environments(user, served):
    shape = "class Box:\n    def {}(self): ...\nclass Shelf(dict[str, Box]): ..."
    served.add("typed", "1.0", shape.format("open"))
    served.add("typed", "2.0", shape.format("shut"))
    user.write("use.py", "import typed\nfor box in typed.Shelf().values():\n    box.open()")
    user.write("old.txt", "typed==1.0")
    user.write("new.txt", "typed==2.0")
    assert breaks(upgrade(user)) == []
    assert breaks(user.ask("upgrade", "--from", "old.txt", "--to", "new.txt")) == [("typed", 3)]


def test_drift_says_when_no_line_is_affected(user):
    user.write("use.py", "import lib\nlib.kept(1)")
    result = user.cli("drift", "old.txt", "new.txt")
    assert (result.code, "None of your 2 uses is affected." in result.words) == (0, True)
    assert "- lib: Removes old." in result.words
    assert "lib==1.0" in result.words and "tool==1.0" not in result.words
    user.write("use.py", "import lib, helper\nlib.kept(1)")
    words = user.cli("drift", "old.txt", "new.txt").words
    assert "one side lacks: helper (only in A)." in words and "None of your" not in words


def findings(result):
    return [(f["line"], f["kind"], f["severity"]) for f in result.json["findings"]]


def test_a_date_also_gives_a_baseline_to_what_was_never_declared(user):
    user.write("use.py", "import lib\nlib.old()")
    python = "{}.{}".format(*sys.version_info)
    result = upgrade(user, "--from-python", python, old="2020-06-01")
    assert rows(result)["lib"] == ("1.0", "2.0", "incompatible")


@pytest.mark.parametrize(
    ("name", "old_part", "notes"),
    [
        ("pinned", "from floor import board", []),
        ("aged", "from collections import Mapping", ["1.1 stood in for it"]),
    ],
)
def test_a_used_part_that_no_longer_imports_gets_a_stand_in(user, served, name, old_part, notes):
    """The release of the first imports with the dependencies of its day, and the second never."""
    served.add("floor", "0.1", "", EARLY)
    served.add("floor", "1.0", "board = 1", EARLY)
    part = "\nclass Driver:\n    def find(self): ..."
    for version, source, uploaded in (
        ("1.0", old_part + part, EARLY),
        ("1.1", part, "2021-06-01T00:00:00Z"),
        ("2.0", "class Driver: ...", "2022-01-01T00:00:00Z"),
    ):
        files = {f"{name}/__init__.py": "", f"{name}/part.py": source}
        served.add(name, version, files, uploaded, requires=["floor"])
    user.write("old.txt", f"{name}==1.0\nfloor==0.1")
    user.write("new.txt", f"{name}==2.0\nfloor==1.0")
    user.write("use.py", f"from {name} import part\ndef f(driver: part.Driver):\n    driver.find()")
    result = upgrade(user)
    assert rows(result)[name] == ("1.0", "2.0", "incompatible")
    said = [note for note in result.json["notes"] if "cannot be installed" in note]
    assert [note.rpartition("so ")[2].rstrip(".") for note in said] == notes


def test_only_an_import_that_is_needed_has_every_wheel_opened(user, served):
    served.add("bystander", "1.0", {"quiz/__init__.py": ""})
    user.write("new.txt", "bystander==1.0")
    user.write("use.py", "try:\n    import quiz\nexcept ImportError:\n    pass")
    assert "No package was found for `quiz`" in upgrade(user, old="new.txt").json["notes"][0]
    user.write("use.py", "import quiz")
    assert list(rows(upgrade(user, old="new.txt"))) == ["bystander"]


def test_the_projects_own_package_is_not_missed(user):
    user.write("mine/__init__.py", "globals()['made'] = 1")
    user.write("use.py", "from mine import made")
    assert upgrade(user, old="new.txt").json["notes"] == []


@pytest.mark.parametrize("module", ["mine/part.py", "mine/part/__init__.py", "src/mine/part.py"])
def test_nor_is_one_that_has_no_init_file(user, module):
    user.write(module, "def f(): ...")
    user.write("use.py", "import lib\nfrom mine import part\nlib.kept(part.f())")
    user.write("old.txt", "lib==1.0\nnative==1.0")
    user.write("new.txt", "lib==2.0\nnative==1.0\nunbuilt==1.0")
    result = upgrade(user)
    assert (result.code, result.json["not_checked"], result.json["notes"]) == (0, [], [])


def test_a_dependency_without_a_wheel_gives_way_to_its_nearest_release(user, served):
    served.add("base", "1.0", "", EARLY, tag=NO_WHEEL)
    served.add("base", "1.1", "def soft(): ...", LATE)
    served.add("base", "3.0", "", LATE)
    served.add("web", "1.0", "from base import soft\ndef f(): ...", EARLY, requires=["base"])
    served.add("web", "2.0", "", LATE)
    user.write("use.py", "import web\nweb.f()")
    user.write("old.txt", "web==1.0\nbase==1.0")
    user.write("new.txt", "web==2.0")
    result = upgrade(user)
    assert breaks(result) == [("web", 2)]
    assert not any("baseline" in note for note in result.json["notes"])


def test_a_catch_all_excuses_a_break_only_if_it_has_another_way(user):
    user.write(
        "use.py",
        """
        import lib
        def lost():
            try: return lib.old()
            except Exception as error: print(error)
        def adapted():
            try: return lib.old()
            except Exception: return lib.kept(1)
        def optional():
            try: lib.old()
            except Exception: pass
        """,
    )
    user.write("ancient.py", "import lib\nprint 'Python 2 runs at neither end'")
    assert [severity for _, _, severity in findings(upgrade(user))] == [
        "breaking",
        "risky",
        "risky",
    ]
    user.write("use.py", "import lib\nlib.kept(1)")
    assert upgrade(user).code == 0


def test_one_package_decides_the_tests_that_guard_another(user):
    user.write(
        "use.py",
        "import lib, tool\n"
        "try:\n    from lib import kept\n"
        "except ImportError:\n    import helper\n    tool.inside()\n"
        "if hasattr(lib, 'kept'):\n    tool.inside()",
    )
    assert findings(upgrade(user)) == [(8, "missing-name", "breaking")]


def test_a_module_that_no_longer_imports_breaks_its_importers(user, served):
    for version, code in (("1.0", "def f(): ..."), ("2.0", "from os import gone\ndef f(): ...")):
        served.add("parts", version, {"parts/__init__.py": "", "parts/one.py": code})
    user.write("use.py", "import parts\nfrom parts.one import f")
    user.write("old.txt", "parts==1.0")
    user.write("new.txt", "parts==2.0")
    assert findings(upgrade(user)) == [(2, "missing-module", "breaking")]


def test_the_running_release_settles_what_getattr_may_serve(user, served):
    old = "class Frame:\n    def append(self): ...\n    def camelCase(self): ...\n    size = property(len)"
    new = (
        "class Frame:\n    def __getattr__(self, name):\n"
        "        return print if name == 'camelCase' else object.__getattribute__(self, name)"
    )
    rest = "\nclass Shelf(dict[str, Frame]): ...\nimport sys, os\nsys.modules['frames.moves'] = moves = os"
    served.add("frames", "1.0", old + rest)
    served.add("frames", "2.0", new + rest)
    user.write(
        "use.py",
        "import frames\nfrom frames.moves import getcwd\nf = frames.Frame()\n"
        "f.append()\nf.camelCase()\nf.size\n"
        "for g in frames.Shelf().values():\n    g.append()\n    g.camelCase()\n    [].append(1)",
    )
    user.write("old.txt", "frames==1.0")
    user.write("new.txt", "frames==2.0")
    result = user.ask("upgrade", "--from", "old.txt", "--to", "new.txt")
    severities = {line: severity for line, _, severity in findings(result)}
    assert severities == {4: "breaking", 6: "risky", 8: "breaking", 9: "risky"}


def test_a_pin_is_the_last_good_release_that_can_be_installed(user, served):
    served.add("aging", "1.0", "def f(): ...", EARLY, tag=NO_WHEEL)
    served.add("aging", "1.1", "def f(): ...", EARLY)
    served.add("aging", "1.2", "def f(): ...", EARLY)
    served.add("aging", "1.3", "", LATE)
    user.write("old.txt", "aging==1.0")
    user.write("new.txt", "aging==1.3")
    user.write("use.py", "import aging\naging.f()")
    assert upgrade(user).json["pins"] == ["aging==1.2"]
    user.write("use.py", "import aging\naging.f()\naging.h()")
    result = upgrade(user).json
    assert (result["pins"], any("No pin helps" in note for note in result["notes"])) == ([], True)


@pytest.mark.parametrize("is_lock", [False, True])
def test_a_pin_that_moves_is_unchecked_if_the_project_has_the_package_from_git(user, is_lock):
    user.write("Pipfile", '[packages]\nlib = {git = "file:///nowhere/lib.git"}\n')
    user.write("use.py", "import lib\nlib.old()\n")
    for file, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        lock = json.dumps({"_meta": {}, "default": {"lib": {"version": f"=={version}"}}})
        user.write(file, lock if is_lock else f"lib=={version}")
    result = upgrade(user)
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    assert "lib moves from 1.0 to 2.0, and was not checked" in result.json["not_checked"][0]
    assert upgrade(user, new="old.txt").code == 0


@pytest.mark.parametrize("ranges", ["", '[project]\nname = "app"\ndependencies = ["tool", "lib"]'])
def test_with_takes_the_place_of_the_projects_own_pin_on_a_date(user, ranges):
    user.write("pyproject.toml", ranges)
    user.write("requirements.txt", "tool==1.0\nlib==1.0")
    user.write("use.py", "import tool")
    user.write(".python-version", "{}.{}".format(*sys.version_info))
    result = upgrade(user, "--with", "tool>=2", old="2021-06-01", new="2021-07-01")
    assert (result.code, rows(result)) == (0, {"tool": ("2.0", "2.0", "compatible")})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--with", "tool>=2"], "contradicts old.txt, which has 1.0"),
        (["--with", "a b"], "--with: 'a b' is not a requirement"),
        (["--with", "tool<2", "--apply"], "--with cannot choose the release of tool"),
    ],
)
def test_with_is_refused_where_it_could_not_have_its_way(user, options, said):
    user.write("requirements.txt", "tool")
    result = upgrade(user, *options)
    assert result.code == 2 and said in result.error


def test_with_reaches_the_tests_when_the_sides_are_files(user):
    for file, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        user.write(file, f"tool=={version}")
    user.write("check.py", "import tool\n__import__('gad' + 'get')")
    result = upgrade(user, "--command", "python check.py", "--with", "the-widget")
    assert (result.code, result.json["command"]["a"], result.json["command"]["b"]) == (0, 0, 0)


def test_a_packages_dependencies_are_resolved_again_only_if_a_pin_or_the_files_may_differ(
    project, monkeypatch
):
    for version in ("1.0", "2.0"):
        project.wheel("lib", version, "", requires=["helper"])
        project.wheel("helper", version, "")
    project.write("app.py", "import lib")
    project.write("old.txt", "lib==1.0\nhelper==1.0")
    lock, asked = ResolvedEnvironment.lock_with_wheels, []

    def noting(environment, *arguments):
        asked.append(environment.spec.label)
        return lock(environment, *arguments)

    def resolved(helper):
        asked.clear()
        project.write("new.txt", f"lib==2.0\nhelper=={helper}")
        assert (
            project.ask("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker").code == 0
        )
        return sorted(asked)

    monkeypatch.setattr(ResolvedEnvironment, "lock_with_wheels", noting)
    assert resolved("1.0") == resolved("1.0") == ["new.txt", "old.txt"]
    monkeypatch.setattr(requests, "PUBLIC", FILES)  # where a release's files never change
    assert [resolved("1.0"), resolved("1.0")] == [["new.txt", "old.txt"], []]
    assert resolved("2.0") == ["new.txt"]


@pytest.mark.parametrize("requires", [["base"], []])
@pytest.mark.parametrize(
    ("test", "lines"),
    [("base.__version__ < '2'", []), ("base.__version__.startswith('1.')", []), ("base.ON", [3])],
)
def test_a_test_of_another_packages_version_is_a_guard(project, requires, test, lines):
    for version, text in (("1.0", "def old(): ..."), ("2.0", "")):
        project.wheel("base", version, f"__version__ = '{version}'\nON = True")
        project.wheel("lib", version, text, requires=requires)
    project.write("old.txt", "lib==1.0\nbase==1.0")
    project.write("new.txt", "lib==2.0\nbase==2.0")
    project.write("use.py", f"import base, lib\nif {test}:\n    lib.old()")
    assert [line for _, line in breaks(upgrade(project))] == lines
    if requires:
        found = project.ask("check", "--against", "lib", "--no-checker").package["findings"]
        assert [finding["line"] for finding in found] == lines


def test_neither_a_hidden_document_nor_typeshed_is_said_to_be_unchecked(user):
    user.write("use.py", "import lib\nlib.kept(1)\ndef f():\n    from _typeshed import StrPath")
    user.write(".github/template.md", "Say what you did.")
    user.write(".tools/script.py", "import lib")
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=user.folder, check=True)
    assert [entry.split()[0] for entry in upgrade(user).json["not_checked"]] == ["`.tools`"]


def test_a_helper_for_tests_is_checked_and_a_test_is_not_imported(project):
    for version, text in (("1.0", "def serve(): ..."), ("2.0", "")):
        files = {"test_utils": text, "test_base": "def test_it(): ...", "__init__": ""}
        project.wheel("lib", version, {f"lib/{name}.py": code for name, code in files.items()})
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    project.write("use.py", "from lib.test_utils import serve\nfrom lib.test_base import test_it")
    result = upgrade(project)
    assert breaks(result) == [("lib", 1)]
    assert "tests and scripts are not imported" in result.json["not_checked"][0]


def test_what_the_shipped_code_needs_is_resolved_although_the_extras_disagree(user):
    user.write(
        "pyproject.toml",
        """
        [project]
        name = "app"
        version = "1"
        dependencies = ["plugin", "tomli; python_version < '3.9'"]
        optional-dependencies = { a = ["heavy>5"] }
        """,
    )
    user.write(
        "use.py",
        "import lib, sys\nlib.old()\nif sys.version_info < (3, 9):\n    import tomli",
    )
    result = upgrade(user, old="2020-06-01", new="latest")
    assert breaks(result) == [("lib", 2)]
    assert "does not resolve as a whole" in " ".join(result.json["b"]["notes"])
    assert not any("tomli" in entry for entry in result.json["not_checked"])
