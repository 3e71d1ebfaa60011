"""Findings from the recorder, through real runs."""

import json
import zipfile

import pytest

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.execution import recordings
from apiwitness.findings.running.behaviour_wording import problem_of
from reconcile.behaviour.causes import Cause
from reconcile.behaviour.differences import Difference
from reconcile.behaviour.recording import Event, Site
from reconcile.behaviour.values import Masks, mismatches
from tests.support.sandboxes import needs_linux

LIB = """
import marshal, core
def sign(text, password): return {signed}
def size(text): return core.size(text)
def spare(): return {number}
def shipped(function): return len(marshal.dumps(function.__code__))
class Hooks:
    def run(self): {run}
"""
APP = """
import lib

class Audit(lib.Hooks):
    def before(self):
        pass

def token(name):
    return {"token": lib.sign(name, password="hunter" + "2000")}

def size(name):
    return lib.size(name)

def absorbs():
    return lib.spare() > 0
"""
TESTS = """
import os, unittest, uuid
import app, lib

class Case(unittest.TestCase):
    def tearDown(self):
        with open(os.environ["RUNS"], "a") as runs:
            runs.write(".")
    def test_one(self):
        app.token("ann"), app.token(uuid.uuid4().hex)
    def test_two(self):
        app.token("bob"), app.Audit().run()
    def test_size(self):
        app.size("abc"), app.absorbs()
"""
DISTURBED = "    def test_bytecode(self):\n        lib.shipped(app.token)\n"


def releases(project):
    project.wheel("core", "1.0", "def size(text): return len(text)")
    project.wheel("core", "2.0", "def size(text): return len(text) * 8")
    old = LIB.format(signed="f'{text} by {password}'", number=1, run="self.before()")
    new = LIB.format(signed="f'{text} per {password}'", number=2, run="pass")
    project.wheel("lib", "1.0", old, requires=["core"])
    project.wheel("lib", "2.0", new, requires=["core"])
    project.write("app.py", APP)


def test_silent_changes_are_found_once_each_with_their_package_and_then_remembered(
    project, tmp_path
):
    releases(project)
    project.write("test_app.py", TESTS + DISTURBED)
    project.write("old.txt", "lib==1.0\ncore==1.0")
    project.write("new.txt", "lib==2.0\ncore==2.0")
    project.env["RUNS"] = str(runs := tmp_path / "runs")
    upgrade = (
        "upgrade",
        "--from",
        "old.txt",
        "--to",
        "new.txt",
        "--no-checker",
        "--format",
        "json",
    )
    done = project.cli(*upgrade, "--command", "python -m unittest")
    report = json.loads(done.out)
    keys = ("line", "severity", "package", "path", "before", "after")
    assert sorted(tuple(f[key] for key in keys) for f in report["findings"]) == [
        (5, "breaking", "lib", "lib.Hooks.before", "called 1 time", "not called"),
        (9, "breaking", "lib", "lib.sign", "'ann by <secret>'", "'ann per <secret>'"),
        (12, "breaking", "core", "lib.size", "3", "24"),
        (15, "risky", "lib", "lib.spare", "1", "2"),
    ]
    (signed,) = (f for f in report["findings"] if f["path"] == "lib.sign")
    assert signed["tests"] == ["test_app.Case.test_one", "test_app.Case.test_two"]
    assert "It was given `'ann', password='<secret>'`" in signed["hint"]
    assert done.code == 1 and "hunter2000" not in done.out + done.err
    assert all("test_bytecode` did not pass under the recorder" in n for n in report["not_checked"])
    assert report["not_checked"]

    made = runs.read_text()
    again = project.cli(*upgrade, "--command", "python -m unittest")
    assert (json.loads(again.out)["findings"], runs.read_text()) == (report["findings"], made)


@needs_linux
def test_an_absorbed_difference_is_traced_no_further_if_its_likeliest_cause_cannot_be_held(
    project, tmp_path
):
    project.wheel("core", "1.0", "former = 1")
    project.wheel("core", "2.0", "")
    project.wheel("lib", "1.0", "from core import former\ndef spare(): return 1", requires=["core"])
    project.wheel("lib", "2.0", "import core\ndef spare(): return 2", requires=["core"])
    project.write("app.py", "import lib\ndef absorbs(): return lib.spare() > 0")
    project.write(
        "test_app.py",
        """
        import os, unittest
        from importlib.metadata import version
        with open(os.environ["RUNS"], "a") as runs:
            print(version("lib"), version("core"), file=runs)
        import app
        class Case(unittest.TestCase):
            def test_it(self): app.absorbs()
        """,
    )
    project.write("old.txt", "lib==1.0\ncore==1.0")
    project.write("new.txt", "lib==2.0\ncore==2.0")
    project.env["RUNS"] = str(runs := tmp_path / "runs")
    sides = "--from", "old.txt", "--to", "new.txt"
    report = project.ask("upgrade", *sides, "--no-checker", "--command", "python -m unittest").json
    assert [(f["package"], f["severity"]) for f in report["findings"]] == [("lib", "risky")]
    assert set(runs.read_text().splitlines()) == {"1.0 1.0", "2.0 2.0", "1.0 2.0"}


def test_a_table_rests_on_behaviour_and_what_it_writes_holds_no_value(project):
    releases(project)
    project.write("app.py", APP + "SPARE = lib.spare()\n")
    project.write("check.py", "import app\napp.token('a-recorded' + '-value')")
    project.write("requirements.txt", "lib==1.0\ncore==1.0")
    project.write("apiwitness.toml", "command = 'python check.py'")
    package = project.ask("run", "lib").package
    assert project.plain("publish", "site").code == 0
    assert [release["verdict"] for release in package["releases"]] == ["compatible", "incompatible"]
    found = [(f["line"], f["severity"], f["releases"]) for f in package["findings"]]
    assert found == [(9, "breaking", ["2.0"]), (16, "risky", ["2.0"])]
    assert "a-recorded-value" in package["findings"][0]["before"]
    written = [f for top in (project.folder / "site", project.store) for f in top.rglob("*")]
    assert written and not [
        f for f in written if f.is_file() and b"a-recorded-value" in f.read_bytes()
    ]


def test_a_damaged_recording_is_said_to_be(tmp_path):
    path = tmp_path / "recording"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(recordings.INDEX, "{}")
    content, start = path.read_bytes(), 30 + len(recordings.INDEX)
    path.write_bytes(content[:start] + b"\xff" + content[start + 1 :])
    with pytest.raises(zipfile.BadZipFile, match="damaged"), recordings.opened(path):
        pass


def shown(name, old, new, inputs=()):
    site = Site("app.py", 1, "work", "call", name, 0)
    events = [
        Event(site, "result", "lib", "lib.f", [*inputs], v, None, False, []) for v in (old, new)
    ]
    difference = Difference("result", *events, mismatches(old, new, Masks())[0], 0)
    problem = problem_of(Cause(site, difference, "test", ["lib"]), "lib")
    return problem.before, problem.after, " ".join(hint.text for hint in problem.hints)


def test_a_report_shows_the_short_part_that_differs_and_no_secret():
    before, after, _ = shown("f", "a " * 500 + "old" + " z" * 500, "a " * 500 + "new" + " z" * 500)
    assert "a old z" in before and "a new z" in after and len(before) < 80
    key = "Zx81kQ0pLm2Nv7Rt5Yw3Bc9Df"
    nested = [["dict", 1, [["api_key", word]]] for word in ("swordfish", "swordfish!")]
    texts = [
        *shown("f", "db://ann:swordfish@host", "db://ann:***@host"),
        *shown("get_password", "swordfish", ["bytes", "swordfish"]),
        *shown("f", "a", "b swordfish", [["*SECRET_KEY", "swordfish"], ["*", key]]),
        *shown("f", *nested),
        *shown("passwords", ["array", [1], ["swordfish"]], ["array", [1], ["swordfish!"]]),
        *shown("f", "a", "\x1b[31mb"),
    ]
    assert not [text for text in texts if "swordfish" in text or key in text or "\x1b" in text]


@pytest.mark.slow
@pytest.mark.skipif(not find_interpreter("3.10"), reason="needs a Python that hashes otherwise")
def test_what_follows_from_the_order_of_a_set_under_another_python_is_only_risky(project):
    project.wheel("lib", "1.0", "def size(text): return len(text)\ndef same(text): return text")
    project.wheel("lib", "2.0", "def size(text): return 0\ndef same(text): return text")
    project.write(
        "app.py",
        "import lib\ndef any_word(): return lib.same({f'w{n}' for n in range(500)}.pop())\n"
        "def size(): return lib.size('abc')",
    )
    project.write(
        "test_app.py",
        "import app, unittest\nclass Case(unittest.TestCase):\n"
        "    def test_word(self): app.any_word()\n    def test_size(self): app.size()",
    )
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    sides = "--from", "old.txt", "--from-python", "3.10", "--to", "new.txt", "--python", "3.11"
    report = project.ask("upgrade", *sides, "--no-checker", "--command", "python -m unittest").json
    assert [f["line"] for f in report["findings"] if f["severity"] == "breaking"] == [3]
