"""One engine: `run`, `check`, `upgrade` and `drift` find the same in the same code."""

import shutil

import pytest

from tests.support.checking import write_files

SERVING = "    def __getattr__(self, name):\n        return object.__getattribute__(self, name)\n"
CLIENTS = "def clients() -> dict[str, Client]: return {'a': Client()}\n"
OLD = {
    "lib/__init__.py": "def old(x): ...\ndef keep(a, b=1): ...\n"
    f"class Frame:\n    def append(self): ...\n{SERVING}"
    f"class Client:\n    def fetch(self): ...\n{CLIENTS}",
    "lib/part.py": "def f(): ...",
}
NEW = {
    "lib/__init__.py": f"def keep(a): ...\nclass Frame:\n{SERVING}class Client: ...\n{CLIENTS}",
    "lib/part.py": "from os import gone\ndef f(): ...",
}
COMMANDS = {
    "run": ["run", "lib"],
    "check": ["check", "--against", "lib"],
    "upgrade": ["upgrade", "--from", "old.txt", "--to", "new.txt"],
    "drift": ["drift", "old.txt", "new.txt"],
}
PROJECTS = {
    "nothing breaks": ("import lib\nlib.keep(1)", 0, []),
    "a name": ("from lib import old\nold(1)", 1, [(1, "missing-name", "breaking")]),
    "a keyword": ("import lib\nlib.keep(1, b=2)", 1, [(2, "unknown-keyword", "breaking")]),
    "a served member": ("import lib\nlib.Frame().append()", 1, [(2, "missing-name", "breaking")]),
    "a catch-all": (
        "import lib\ntry:\n    lib.old(1)\nexcept Exception as error:\n    print(error)",
        1,
        [(3, "missing-name", "breaking")],
    ),
    "a fallback": ("import lib\ntry:\n    lib.old(1)\nexcept AttributeError:\n    pass", 0, []),
    "a type": (
        "import lib\nfor name, one in sorted(lib.clients().items()):\n    one.fetch()",
        1,
        [(3, "missing-name", "breaking")],
    ),
    "a module": ("import lib\nfrom lib.part import f", 1, [(2, "missing-module", "breaking")]),
    "an unreadable file": ("import lib\nlib.old(", 3, []),
}


@pytest.fixture(scope="module")
def stocked(shared_project):
    shared_project.wheel("lib", "1.0", OLD)
    shared_project.wheel("lib", "2.0", NEW)
    return shared_project


@pytest.fixture
def user(stocked):
    shutil.rmtree(stocked.folder)
    config = 'requirement = "lib"\nsupports = ">=1"\npaths = ["."]'
    files = {"old.txt": "lib==1.0", "new.txt": "lib==2.0", "apiwitness.toml": config}
    write_files(stocked.folder, files)
    return stocked


def findings(result):
    found = result.json.get("findings", None)
    found = result.package["findings"] if found is None else found
    return [(f["line"], f["kind"], f["severity"]) for f in found if f["kind"] != "not-checked"]


@pytest.mark.parametrize("name", PROJECTS)
def test_all_four_commands_find_the_same(user, name):
    text, code, expected = PROJECTS[name]
    user.write("app.py", text)
    results = {command: user.ask(*arguments) for command, arguments in COMMANDS.items()}
    answers = {command: (result.code, findings(result)) for command, result in results.items()}
    assert answers == dict.fromkeys(COMMANDS, (code, expected))
    assert {bool(result.json["not_checked"]) for result in results.values()} >= {code == 3}


def test_a_release_that_does_not_import_by_itself_breaks_its_importers(project):
    project.wheel("lib", "1.0", "def f(): ...")
    project.wheel("lib", "2.0", "from os import gone\ndef f(): ...")
    write_files(project.folder, {"old.txt": "lib==1.0", "new.txt": "lib==2.0"})
    project.write("app.py", "import lib\nlib.f()")
    for command in ("check", "upgrade", "drift"):
        result = project.ask(*COMMANDS[command])
        assert (result.code, findings(result)) == (1, [(1, "missing-module", "breaking")])


def test_a_side_is_installed_once_for_all_its_packages(project):
    for name in ("one", "two"):
        project.wheel(name, "1.0", "def f(): ...")
        project.wheel(name, "2.0", "def f(): ...")
    # Each shows what else is installed, which no environment of its own would have.
    for version in ("1.0", "2.0"):
        project.wheel("three", version, "import one, two\ndef f(): ...")
    names = ("one", "two", "three")
    for file, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        project.write(file, "\n".join(f"{name}=={version}" for name in names))
    project.write("app.py", "import one, two, three\nthree.f()")
    assert project.ask(*COMMANDS["upgrade"], "--no-checker").code == 0
    assert len(list((project.cache / "drift").rglob("py*.json"))) == 6


@pytest.fixture
def conflicting(project):
    project.wheel("helper", "1.0", "")
    project.wheel("helper", "2.0", "")
    project.wheel("lib", "1.0", "f = 1", requires=["helper"])
    project.wheel("lib", "2.0", "f = 1", requires=["helper>=2"])
    project.write("app.py", "from lib import f")
    return project


def test_a_release_that_the_other_requirements_rule_out_is_not_compatible(conflicting):
    conflicting.write("pyproject.toml", '[project]\ndependencies = [\n"lib",\n"helper<2"]')
    asked = conflicting.ask("check", "--against", "lib")
    (finding,) = asked.package["findings"]
    assert (asked.code, asked.package["window"]) == (1, "==1.0")
    assert (finding["kind"], finding["file"], finding["line"], finding["releases"]) == (
        "requirement-conflict",
        "pyproject.toml",
        4,
        ["2.0"],
    )
    assert "`helper<2`" in asked.releases["2.0"]["reason"]
    # No installer would pick it, so the project's own range is not wrong.
    bare = conflicting.ask("check")
    assert (bare.code, bare.package["window"], bare.package["bounds"]) == (0, "==1.0", None)


def test_the_pins_of_a_requirements_file_would_move_with_the_package(conflicting):
    conflicting.write("requirements.txt", "lib==1.0\nhelper==1.0")
    assert conflicting.ask("check", "--against", "lib").code == 0


def test_a_module_that_now_needs_an_extra_breaks_unless_the_project_has_its_package(project):
    project.wheel("split", "1.0", "")
    project.wheel("lib", "1.0", {"lib/__init__.py": "", "lib/part.py": ""})
    part = "try:\n    import split\nexcept ImportError:\n    raise ImportError('Install it.') from None"
    files = {"lib/__init__.py": "", "lib/part.py": part}
    project.wheel("lib", "2.0", files, requires=["split; extra == 'part'"], extras=["part"])
    project.write("app.py", "import lib.part")
    assert project.ask("check", "--against", "lib", "--no-checker").code == 1
    project.write("requirements.txt", "lib\nsplit")
    assert project.ask("check", "--against", "lib", "--no-checker", "--no-run").code == 3
    assert project.ask("check", "--against", "lib", "--no-checker").code == 0  # it is imported


def test_every_command_takes_an_accepted_finding_for_safe(user):
    user.write("app.py", "import lib\nlib.old(1)")
    config = (user.folder / "apiwitness.toml").read_text()

    def accept(version, more="", above=config):
        entry = f'[[accepted]]\nversion = "{version}"\npath = "lib.old"\nreason = "Dead code"'
        user.write("apiwitness.toml", f"{above}\n{entry}\n{more}")

    accept("2.0")
    for command in COMMANDS.values():
        result = user.ask(*command)
        assert (result.code, findings(result)) == (0, [(2, "missing-name", "safe")]), command
    accept("1.5", 'file = "./app.py"', above="")
    assert (
        "(app.py:2). It was removed in 2.0. Accepted: Dead code."
        in user.cli(*COMMANDS["upgrade"]).words
    )
    for other in (["2.1"], ["2.0", 'file = "b.py"'], ["2.0", 'kind = "attribute-removed"']):
        accept(*other)
        assert user.cli(*COMMANDS["upgrade"]).code == 1
