"""Importing the project on each side, which is done by default."""

import ast

import pytest

from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.environments.contents import Contents
from apiwitness.execution.modules import ProjectModules
from apiwitness.manifests.config.settings import load_settings
from tests.support.sandboxes import needs_linux, put_bwrap, without_landlock

pytestmark = needs_linux
UPGRADE = ("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker")
# No signature shows that 2.0 refuses `strict`.
LIB = """
registered = set()
def register(name):
    if name in registered:
        raise ValueError("twice")
    registered.add(name)
def field(**options):
    if {refuses} and "strict" in options:
        raise TypeError("it is no longer taken")
"""
SKIPPED_LATER = """
import importlib.metadata, unittest
class Case(unittest.TestCase):
    def test_always(self): ...
    @unittest.skipIf(importlib.metadata.version("lib") != "1.0", "later")
    def test_at_first(self): ...
"""
BREAKS = "import lib\nlib.field(**{'strict': True})\n"


def release(project, version, refuses, more="", **options):
    project.wheel("lib", version, LIB.format(refuses=refuses) + more, **options)


@pytest.fixture
def moving(project):
    release(project, "1.0", False, "def old(): ...\nLEGACY = True")
    release(project, "2.0", True, "LEGACY = NEW = False")
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    return project


def write(project, files):
    for name, text in files.items():
        project.write(name, text)


def places(findings):
    return sorted(f"{f['file']}:{f['line']}" for f in findings if f["severity"] == "breaking")


def test_each_line_that_stops_importing_is_one_finding_whatever_other_modules_do(moving):
    moving.wheel("huge", "1.0", {"huge.py": "", "huge.pth": "import os; os._exit(9)"})
    moving.wheel("plugin", "1.0", "")
    files = {
        "old.txt": "lib==1.0\nhuge==1.0\nplugin==1.0",
        "new.txt": "lib==2.0\nhuge==1.0\nplugin==1.0",
        "apiwitness.toml": "limits.module_seconds = 3",
        "pyproject.toml": "[project]\nname = 'my-shop'\nversion = '1.2'",
        "src/shop/__init__.py": (
            "from importlib.metadata import version\nassert version('my-shop') == '1.2'\n"
            "from ._version import __version__\n__import__('plu' + 'gin')"
        ),
        "src/shop/models.py": "import lib\nlib.register('models')\n" + BREAKS,
        "src/shop/views.py": "from . import models",
        "src/shop/admin.py": "from shop import models",
        "src/shop/heavy.py": "import huge",
        "src/shop/read.py": "import lib\nlib.old(\n)",
        "src/space/inner/api.py": "from .base import x\n" + BREAKS,
        "src/space/inner/base.py": "x = 1",
        "src/space/fields.py": "from lib import field",
        "src/space/far.py": "from space import fields\nfields.field(**{'strict': True})",
        "a_patches.py": "import lib\nlib.field = dict\nimport patched",
        "patched.py": BREAKS,
        "asks.py": "import lib\ninput()",
        "crashes.py": "import lib, os\nos.abort()",
        "exits.py": "import lib, sys\nsys.exit()",
        "loops.py": "import lib\nwhile True: pass",
        "one.py": "import lib\nlib.register('same')",
        "other.py": "import lib\nif not lib.LEGACY: lib.register('same')",
        "chooses.py": "try:\n    import optional\nexcept TypeError:\n    pass",
        "optional.py": BREAKS,
        "ignored.py": BREAKS.rstrip() + "  # apiwitness: ignore",
        "tools/email.py": BREAKS,
        "wants_data.py": BREAKS + "open('data.csv')",
        "halfway.py": "from lib import NEW\n" + BREAKS,
        "wants_key.py": "import lib, os\nlib.LEGACY or os.environ['API_KEY']",
        "tests/conftest.py": (
            "import lib, os\nos.environ['READY'] = '1'\n"
            "collect_ignore = [] if lib.LEGACY else ['old']"
        ),
        "tests/old/test_old.py": BREAKS,
        "hoards.py": "import lib\nbytearray(1 << 40)",
        "tests/test_it.py": "import os\nos.environ['READY']\n" + BREAKS,
        "tests/test_tool.py": "import no_such_tool\n" + BREAKS,
        **dict.fromkeys(("setup.py", "src/shop/__main__.py", "examples/demo.py"), BREAKS),
    }
    write(moving, files)
    result = moving.ask(*UPGRADE)
    found = {finding["file"]: finding for finding in result.json["findings"]}
    assert places(result.json["findings"]) == [
        "halfway.py:3",
        "src/shop/models.py:4",
        "src/shop/read.py:2",
        "src/space/far.py:2",
        "src/space/inner/api.py:3",
        "tests/test_it.py:4",
        "tools/email.py:2",
        "wants_data.py:2",
    ]
    models, read = found["src/shop/models.py"], found["src/shop/read.py"]
    assert (models["kind"], models["grounds"], models["package"]) == ("import-failed", "run", "lib")
    assert models["after"] == "TypeError: it is no longer taken"
    assert "2 more modules" in models["hint"]
    assert (read["kind"], read["grounds"]) == ("missing-name", "direct")
    assert read["after"].startswith("AttributeError")
    assert found["wants_key.py"]["kind"] == "not-checked"
    assert (result.code, result.json["pins"]) == (1, ["lib==1.0"])
    assert "`asks.py`, `crashes.py`, `hoards.py` and `loops.py` could not" in " ".join(
        result.json["not_checked"]
    )


def test_it_imports_only_in_a_sandbox_or_on_trust(moving):
    mark = moving.base / "mark"
    moving.write("app.py", f"import os\nos.system('touch {mark}')\n{BREAKS}")
    assert moving.cli(*UPGRADE, "--no-run").code == 0
    assert moving.cli("drift", "old.txt", "new.txt").code == 1
    bare = {"env": {**moving.env, "PATH": put_bwrap(moving.base)}, "preexec_fn": without_landlock}
    result = moving.ask(*UPGRADE, "--rerun", **bare)
    assert result.code == 0
    assert "--trust" in result.json["not_checked"][0]
    assert not mark.exists()
    assert moving.cli(*UPGRADE, "--trust").code == 1
    assert mark.exists()


def test_the_code_is_imported_as_fix_leaves_it(project):
    release(project, "1.0", False, "def new(): ...\nold = new")
    release(project, "2.0", True, "def new(): ...")
    write(project, {"old.txt": "lib==1.0", "new.txt": "lib==2.0"})
    project.write("app.py", "from lib import old\n" + BREAKS)
    result = project.ask(*UPGRADE, "--fix")
    found = [(finding["line"], finding["fixed"]) for finding in result.json["findings"]]
    assert (result.code, found) == (1, [(1, True), (3, False)])


FRAMEWORK = """
import os, types
ready = False
settings = types.SimpleNamespace(configure=lambda **values: vars(settings).update(values))
def setup():
    global ready
    if name := os.environ.get("FRAME_SETTINGS_MODULE"):
        vars(settings).update(vars(__import__(name, fromlist=["*"])))
    ready = all(map(__import__, settings.APPS))
def model(**options):
    assert ready, "define the environment variable FRAME_SETTINGS_MODULE"
    assert not ({refuses} and options)
"""
ADDON = "import frame\nif 'APPS' not in vars(frame.settings): raise RuntimeError\nclass View: ..."
ENTRY_POINTS = {
    "variable": {
        "web/pytest.ini": "[pytest]\nFRAME_SETTINGS_MODULE = site_.secret",
        "web/site_/secret.py": "import os\nos.environ['SECRET']",
        "web/manage.py": (
            "import os\ndef main():\n"
            "    os.environ.setdefault(\n        'FRAME_SETTINGS_MODULE', 'site_.settings')"
        ),
        "web/site_/settings.py": "APPS = ['addon']",
    },
    "error": {"tests/__init__.py": "", "tests/settings.py": "APPS = []"},
    "call": {
        "conftest.py": (
            "def pytest_configure(config):\n    from frame import settings\n    apps = ['addon']\n"
            "    settings.configure(APPS=apps)\n    config.start()"
        )
    },
}


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_a_framework_gets_the_settings_of_the_projects_entry_point(project, entry_point):
    for version in ("1.0", "2.0"):
        project.wheel("frame", version, FRAMEWORK.format(refuses=version == "2.0"))
        project.wheel("addon", version, ADDON, requires=["frame"])
    files = {
        "old.txt": "frame==1.0\naddon==1.0",
        "new.txt": "frame==2.0\naddon==2.0",
        "web/shop/__init__.py": "",
        "web/shop/views.py": "from addon import View\ndef page(): return View()",
        "web/shop/models.py": "import frame\nframe.model(**{'index': 1})",
    }
    write(project, files | ENTRY_POINTS[entry_point])
    assert places(project.ask(*UPGRADE).json["findings"]) == ["web/shop/models.py:2"]
    if entry_point == "variable":  # an add-on that imports only with settings is then settled
        project.write("web/shop/models.py", "import frame\nframe.model()")
        assert project.cli(*UPGRADE).code == 0


def test_the_settings_of_a_sample_site_and_then_of_the_tests_are_tried(project):
    files = {
        "sample/__init__.py": "",
        "sample/settings.py": "APPS = ['shelf']",
        "sample/shelf.py": "",
        "sample/manage.py": "if __name__ == '__main__':\n    use(FRAME_SETTINGS_MODULE='sample.settings')",
        "tests/settings.py": "APPS = []",
        "models.py": "import frame",
    }
    write(project, files)
    settings = load_settings(folder=project.folder, cache=project.cache)
    codebase = read_codebase([project.folder], project.folder, project.folder)
    ((choices, _),) = ast.literal_eval(ProjectModules(codebase, settings).plan({"frame"}).text)[
        "groups"
    ]
    assert [(choice["name"], choice["path"]) for choice in choices] == [
        ("sample.settings", [".", "sample"]),
        ("tests.settings", ["."]),
    ]


def test_a_long_range_is_searched_and_a_wrong_companion_blames_no_release(project):
    for minor in range(7):
        release(project, f"1.{minor}", minor >= 5, f"MINOR = {minor}")
    project.wheel("addon", "1.0", "")
    project.wheel("addon", "2.0", "import lib\nassert lib.MINOR", requires=["lib!=1.1"])
    project.write("requirements.txt", "lib\naddon")
    project.write("app.py", "import addon\n" + BREAKS)
    result = project.ask("check", "--against", "lib>=1", "--no-checker")
    (finding,) = (f for f in result.package["findings"] if f["severity"] == "breaking")
    assert (finding["line"], finding["releases"]) == (3, ["1.5", "1.6"])
    verdicts = [release["verdict"] for release in result.package["releases"]]
    assert verdicts == ["compatible"] * 5 + ["incompatible"] * 2


@pytest.mark.parametrize(
    ("declared", "file", "verdict", "code"),
    [
        ("lib", "app.py", "unknown", 3),
        ("lib\nhelper", "app.py", "compatible", 0),
        ("lib", "tests/test_app.py", "compatible", 0),
    ],
)
def test_a_release_that_stops_bringing_what_the_project_imports_is_not_called_compatible(
    project, declared, file, verdict, code
):
    project.wheel("helper", "1.0", "")
    project.wheel("lib", "1.0", "def go(): ...", requires=["helper"])
    project.wheel("lib", "2.0", "def go(): ...")
    write(project, {"requirements.txt": declared, file: "import helper, lib\nlib.go()"})
    result = project.ask("check", "--against", "lib", "--no-checker")
    verdicts = [release["verdict"] for release in result.package["releases"]]
    assert (verdicts, result.code) == (["compatible", verdict], code)


def test_what_several_releases_leave_unchecked_is_said_once(project):
    project.wheel("helper", "1.0", "")
    for version in ("1.0", "2.0", "2.0.1"):
        project.wheel("lib", version, "", requires=["helper"] * (version == "1.0"))
    write(project, {"requirements.txt": "lib", "app.py": "import helper, lib"})
    report = project.ask("check", "--against", "lib", "--no-checker").json
    (entry,) = report["not_checked"]
    assert entry.startswith("lib 2.0 and 2.0.1: `app.py` does not import, for want of")
    write(project, {"requirements.txt": "lib\nhelper", "test_app.py": SKIPPED_LATER})
    report = project.ask("run", "lib", "--command", "python -m unittest").json
    (entry,) = report["not_checked"]
    assert entry.startswith(
        "lib 2.0 and 2.0.1: 1 test passed in lib 1.0 and did not run in full there"
    )


def test_an_add_on_that_only_the_settings_name_is_imported_too(project):
    project.wheel("frame", "1.0", FRAMEWORK.format(refuses=False))
    project.wheel("addon", "1.0", "")
    project.wheel("addon", "2.0", "raise RuntimeError('it needs a newer frame')")
    files = {
        "old.txt": "frame==1.0\naddon==1.0",
        "new.txt": "frame==1.0\naddon==2.0",
        "tox.ini": "[testenv]\nsetenv = FRAME_SETTINGS_MODULE=settings",
        "settings.py": "APPS = ['addon']",
        "models.py": "import frame\nframe.model()",
    }
    write(project, files)
    (finding,) = project.ask(*UPGRADE).json["findings"]
    assert (finding["file"], finding["package"]) == ("settings.py", "addon")


def test_a_copy_for_importing_has_all_the_code_and_no_bulky_data(project):
    for name, size in {"app.py": 200 << 20, "model.bin": 200 << 20, "config.toml": 9}.items():
        with project.write(name, "").open("wb") as stream:
            stream.truncate(size)
    settings = load_settings(folder=project.folder, cache=project.cache)
    files = Contents(project.folder, settings, is_light=True).files
    assert sorted(path.name for path in files) == ["app.py", "config.toml"]


def test_a_doubt_of_the_type_checker_becomes_the_break_that_importing_shows(project):
    project.wheel("lib", "1.0", "def encode() -> bytes: return b'token'")
    project.wheel("lib", "2.0", "def encode() -> str: return 'token'")
    project.write("use.py", "import lib\nlib.encode().decode()")
    (finding,) = project.ask("check", "--against", "lib").package["findings"]
    assert (finding["kind"], finding["severity"]) == ("changed-type", "breaking")


@pytest.mark.parametrize("declared", ["lib\nother", "other\nlib"])
def test_a_release_that_stops_the_import_does_not_hide_another_packages_break(project, declared):
    release(project, "1.0", False)
    release(project, "2.0", True)
    project.wheel("other", "1.0", "def start(): ...")
    project.wheel("other", "2.0", "def start(): raise RuntimeError('no')")
    write(
        project, {"requirements.txt": declared, "app.py": f"import other\nother.start()\n{BREAKS}"}
    )
    report = project.ask("check", "--no-checker").json
    verdicts = {p["name"]: [row["verdict"] for row in p["releases"]] for p in report["packages"]}
    assert verdicts["lib"] == verdicts["other"] == ["compatible", "incompatible"]
    assert report["not_checked"] == []
