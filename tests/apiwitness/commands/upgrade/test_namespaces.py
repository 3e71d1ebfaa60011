"""A project that shares its top-level name with its dependencies, as those under `zope` do."""

import pytest

from tests.support.sandboxes import needs_linux

UPGRADE = ("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker")
EXTENDED = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
STYLES = pytest.mark.parametrize("init", [None, EXTENDED], ids=["plain folder", "pkgutil"])


def prepare(project, init, code, new="def kept(): ..."):
    for version, text in (("1.0", "def kept(): ...\ndef old(): ..."), ("2.0", new)):
        project.wheel("space-event", version, {"space/event/__init__.py": text})
    project.write("old.txt", "space-event==1.0")
    project.write("new.txt", "space-event==2.0")
    if init:
        project.write("src/space/__init__.py", init)
    project.write("pyproject.toml", "[project]\nname = 'space-mine'\nversion = '1'")
    project.write("src/space/mine/__init__.py", "")
    project.write("src/space/mine/own.py", "NAME = 1")
    project.write("src/space/mine/use.py", f"from space.mine.own import NAME\n{code}")


@STYLES
def test_the_projects_own_part_hides_no_other(project, init):
    prepare(project, init, "from space.event import kept")
    result = project.ask(*UPGRADE, "--no-run")
    assert (result.code, result.json["not_checked"]) == (0, [])


@STYLES
@pytest.mark.parametrize(
    "code", ["from space.event import old", "import space.event; space.event.old()"]
)
def test_a_break_in_another_part_is_read(project, init, code):
    prepare(project, init, code)
    found = project.ask(*UPGRADE, "--no-run").json["findings"]
    assert [(f["path"], f["severity"]) for f in found] == [("space.event.old", "breaking")]


@STYLES
@needs_linux
def test_the_project_is_imported_with_the_other_parts(project, init):
    new = "def kept(): return 1 / int('0')"
    prepare(project, init, "from space.event import kept\nkept()", new)
    found = project.ask(*UPGRADE).json["findings"]
    assert [(f["kind"], f["line"]) for f in found] == [("import-failed", 3)]


def test_a_part_that_no_package_has_is_listed(project):
    prepare(project, None, "from space.event import kept\nfrom space.other import name")
    (entry,) = project.ask(*UPGRADE, "--no-run").json["not_checked"]
    assert "No package was found for `space.other`" in entry


@STYLES
def test_a_part_that_imports_only_beside_the_project_is_not_called_compatible(project, init):
    prepare(project, init, "from space.event import kept\nkept()")
    for version in ("1.0", "2.0"):
        text = "import space.mine\ndef kept(): ..."
        project.wheel("space-event", version, {"space/event/__init__.py": text})
    assert project.ask(*UPGRADE, "--no-run").json["verdict"] == "unknown"


def test_a_part_whose_init_file_is_only_a_stub_is_checked(project):
    for version, text in (("1.0", "def old(): ..."), ("2.0", "")):
        files = {"space/sdk/__init__.pyi": "", "space/sdk/trace.py": text}
        project.wheel("space-sdk", version, files)
    project.write("old.txt", "space-sdk==1.0")
    project.write("new.txt", "space-sdk==2.0")
    project.write("use.py", "from space.sdk import trace\ntrace.old()")
    report = project.ask(*UPGRADE, "--no-run").json
    assert [f["path"] for f in report["findings"]] == ["space.sdk.trace.old"]
    assert (report["verdict"], report["not_checked"]) == ("incompatible", [])
