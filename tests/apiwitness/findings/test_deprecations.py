"""Warnings from running the project, as findings."""

OLD = """
from warnings import warn
def load(mode): mode == "loose" and warn("loose mode will raise in 2.0", FutureWarning, 2)
def dump(text): text and warn(f"{text} will be sorted", FutureWarning)
def keep(n): n and warn("counting is going", DeprecationWarning, 2)
def send(): ...
"""
NEW = """
from warnings import warn
def load(mode): assert mode != "loose"
def dump(text): ...
def keep(n): n and warn("counting is going", DeprecationWarning, 2)
def send(): warn("send is deprecated", DeprecationWarning, 2)
"""
APP = """\
import lib; lib.keep(3)
def load(): lib.load("loose")
def others():
    lib.dump("xyzzy".upper())
    lib.keep(1)
    lib.send()
    lib.keep(2)  # apiwitness: ignore[deprecated]
"""
TESTS = """
import app, unittest
class T(unittest.TestCase):
    def test_load(self): app.load()
    def test_others(self): app.others()
"""


def test_the_warnings_of_both_sides(project):
    for name, version, code in (("old", "1.0", OLD), ("new", "2.0", NEW)):
        project.wheel("lib", version, code)
        project.write(f"{name}.txt", f"lib=={version}")
    project.write("app.py", APP)
    project.write("test_app.py", TESTS)
    options = ("--command", "python -W ignore -m unittest", "--no-checker")
    upgrade = ("upgrade", "--from", "old.txt", "--to", "new.txt", *options)
    findings = project.ask(*upgrade).json["findings"]
    warned = [f for f in findings if f["kind"] == "deprecated"]
    assert sorted(
        (f["line"], f["package"], f["path"], f["grounds"], bool(f["before"]), bool(f["after"]))
        for f in warned
    ) == [
        (1, "lib", "lib.keep", "run", True, True),
        (2, "lib", "lib.load", "run", True, False),
        (4, "lib", "lib.dump", "run", True, False),
        (5, "lib", "lib.keep", "run", True, True),
        (6, "lib", "lib.send", "direct", False, True),
    ]
    assert {(f["severity"], *f["tests"]) for f in warned if f["line"] > 2} == {
        ("risky", "test_app.T.test_others")
    }
    [broken] = [f for f in findings if f["severity"] == "breaking"]
    assert "With lib 1.0, this line warned: loose mode will raise in 2.0." in broken["hint"]
    assert (
        "(app.py:4). With lib 1.0, this line warned: XYZZY will be sorted. The new"
        in project.cli(*upgrade).words
    )

    rows = project.ask("run", "lib", *options[:2]).package["findings"]
    releases = {f["line"]: f["releases"] for f in rows if f["kind"] == "deprecated"}
    assert releases == {1: ["1.0", "2.0"], 2: ["1.0"], 4: ["1.0"], 5: ["1.0", "2.0"], 6: ["2.0"]}
    stored = (file.read_bytes() for file in project.store.rglob("*") if file.is_file())
    assert not any(b"XYZZY" in content for content in stored)
