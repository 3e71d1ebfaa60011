"""How much of the project ran, and what that settles."""

import json
import textwrap

import pytest

from apiwitness.analysis.operations import operations_of
from reconcile.behaviour.recording import Recording
from reconcile.behaviour.usage import usage_of

MOVE = ("--from", "old.txt", "--to", "new.txt", "--no-checker")
UNITTEST = ("--command", "python -m unittest")
OLD = """\
def same(): return 1
def mocked(): return 1
def widened(a): return a
def defaulted(a=1): return a
def rewritten(): return 1
def takes(size=0, **more): return 1
def moved(): return 1
def word(): return "old"
LIMIT = SPARE = 1
class Client:
    def send(self, text, retries=0): return text
    def close(self): return 1
    def stay(self): return 1
class Lazy:
    def __init__(self, is_set): ...
    def found(self): return 1
    def fails(self): return 1
    def unrun(self): return 1
    def partly(self): return 1
class Other:
    def lost(self): return 1
class Base:
    def lost(self): return 1
def make(): return [Client()][0]
def pick(): return [Base()][0]
"""
NEW = """\
def same():
    "Now with words."
    return 1
def mocked(): return 1
def widened(a, b=0): return a
def defaulted(a=2): return a
def rewritten(): return 2
def takes(**more): return 1
def elsewhere(): return 1
def word(): return "new"
class Client:
    def send(self, text): return text
    def shut(self): return 1
    def stay(self): return 1
class Lazy:
    def __init__(self, is_set): self.is_set = is_set
    def __getattr__(self, name):
        if not self.is_set: raise AttributeError(name)
        def method():
            if name == "fails": raise ValueError(name)
            return 1
        method.__qualname__ = "Lazy." + name
        return method
class Other:
    def lost(self): return 1
class Base: ...
def make(): return [Client()][0]
def pick(): return [Other()][0]
"""
LATE = """\
import os
if {}: os.environ["READY"]
def work(): return 1
"""


@pytest.fixture(scope="module")
def stocked(shared_project):
    for version, text in (("1.0", OLD), ("2.0", NEW)):
        files = {"lib/__init__.py": text, "lib/late.py": LATE.format(version == "2.0")}
        shared_project.wheel("lib", version, files)
    shared_project.write("old.txt", "lib==1.0")
    shared_project.write("new.txt", "lib==2.0")
    return shared_project


def write(project, app, **tests):
    bodies = "".join(
        f"    def test_{name}(self):\n        {body}\n" for name, body in tests.items()
    )
    head = "import app, unittest\nfrom unittest import mock\nclass T(unittest.TestCase):\n"
    project.write("app.py", app)
    project.write("test_app.py", head + bodies)


def findings(report):
    found = (f for f in report["findings"] if f["file"] == "app.py")
    return {(f["line"], f["kind"], f["severity"]) for f in found}


def test_the_uses_that_ran_are_counted_and_the_others_ranked(stocked):
    app = """\
        import lib
        from lib import same as renamed
        def run(): return renamed(), [lib.make()][0:][0].stay()
        def stood_in(): return lib.mocked(), lib.same
        def never():
            lib.same()
            lib.rewritten()
            lib.defaulted()
            lib.widened(1)
            lib.takes(size=1)
        """
    patched = "with mock.patch('lib.mocked', autospec=True), mock.patch('lib.same'): app.stood_in()"
    write(stocked, app, run="app.run()", mocked=patched)
    report = stocked.ask("upgrade", "app.py", *MOVE, *UNITTEST).json
    row = report["packages"][0]
    assert (row["uses"], row["ran"], row["unresolved"]) == (12, 5, 0)
    assert [(use["line"], use["reason"]) for use in report["not_run"]] == [
        (10, "it has a finding"),
        (9, "its signature changed"),
        (8, "a default changed"),
        (7, "its source changed"),
        *[(4, ""), (4, ""), (6, "")],
    ]
    said = "Your tests ran 5 of your 12 uses of changed packages"
    words = stocked.cli("upgrade", "app.py", *MOVE, *UNITTEST).words
    assert f"{said}; --details lists the others." in words
    assert "Both results were remembered; --rerun runs it again." in words
    assert "remembered" not in str(report)
    words = stocked.cli("drift", "old.txt", "new.txt", *UNITTEST, "--details").words
    assert "Your tests ran 5 of your" in words
    assert "app.py:9: its signature changed: lib.widened(1)" in words
    unrun = stocked.ask("upgrade", "app.py", *MOVE, "--no-run").json
    assert (unrun["packages"][0]["ran"], unrun["not_run"]) == (0, [])


def test_only_a_use_that_always_worked_on_the_packages_own_object_is_settled(stocked):
    app = """\
        import lib
        def found(): return lib.Lazy(1).found()
        def unrun(): return lib.Lazy(1).unrun()
        def caught(): return lib.Lazy(1).fails()
        def partly(is_set): return lib.Lazy(is_set).partly()
        def swallowed(): return lib.takes(size=1)
        def shimmed(): return lib.moved()
        def patched(): return lib.LIMIT
        def given(base: lib.Base): return base.lost()
        def twice(): return lib.Lazy(1).found() or lib.Lazy(1).found()
        def planted(): return lib.SPARE
        """
    write(
        stocked,
        app,
        plain="app.found(), app.swallowed(), app.twice(), app.given(app.lib.Other())",
        caught="with __import__('contextlib').suppress(ValueError): app.caught()",
        partly="with __import__('contextlib').suppress(AttributeError): app.partly(True), app.partly(False)",
        shimmed="exec('app.lib.mov' + 'ed = app.lib.same'); app.shimmed()",
        patched="with mock.patch.object(app.lib, 'LIMIT', 1, create=True): app.patched()",
        planted="setattr(app.lib, 'spare'.upper(), 1); app.planted()",
    )
    read = {line for line, *_ in findings(stocked.ask("upgrade", "app.py", *MOVE, "--no-run").json)}
    assert read == set(range(2, 12))
    for fix in ((), ("--diff",)):
        report = stocked.ask("upgrade", "app.py", *MOVE, *UNITTEST, *fix).json
        assert {line for line, *_ in findings(report)} == read - {2}


def test_a_recording_gives_a_type_to_what_reading_could_not_follow(stocked):
    app = """\
        import lib
        def use(client):
            client.stay()
            client.send("hello", retries=2)
            client.close()
        def adapt(client):
            return client.shut() if hasattr(client, "shut") else client.close()
        def swapped(thing, holder):
            holder.lost = thing.lost()
        """
    write(
        stocked,
        app,
        use="app.use(app.lib.make()), app.adapt(app.lib.make())",
        swapped="app.swapped(app.lib.pick(), self)",
    )
    for fix in ((), ("--diff",)):
        report = stocked.ask("upgrade", "app.py", *MOVE, *UNITTEST, *fix).json
        assert {found for found in findings(report) if found[2] == "breaking"} == {
            (4, "unknown-keyword", "breaking"),
            (5, "missing-name", "breaking"),
        }
    keyword, member = report["findings"][:2]
    assert (keyword["tests"], member["path"]) == (["test_app.T.test_use"], "lib.Client.close")
    assert (report["packages"][0]["uses"], report["packages"][0]["ran"]) == (6, 6)


def test_what_a_snapshot_could_not_vouch_for_is_settled_by_running_it(stocked):
    app = "import os\nos.environ['READY'] = ''\nimport lib.late\nfrom lib.late import work\n"
    write(stocked, f"{app}def run(): return work(), lib.late.work()\n", run="app.run()")
    assert stocked.ask("upgrade", "app.py", *MOVE, "--no-run").code == 3
    result = stocked.ask("upgrade", "app.py", *MOVE, *UNITTEST)
    assert (result.code, result.json["not_checked"]) == (0, [])
    assert (result.package["uses"], result.package["ran"]) == (4, 4)


@pytest.mark.parametrize(
    "config", ["apiwitness.toml", pytest.param("pyproject.toml", marks=pytest.mark.slow)]
)
def test_the_lines_that_accept_a_change_work_as_printed(stocked, config):
    write(stocked, "import lib\ndef word(): return lib.word()\n", word="app.word()")
    start = "[tool.apiwitness]\n" * (config == "pyproject.toml") + 'requirement = "other"\n'
    path = stocked.write(config, start)
    try:
        result = stocked.cli("upgrade", *MOVE, *UNITTEST)
        assert result.code == 1
        advice, _, lines = result.out.partition("    [[")
        assert f"accept it at the end of {config}" in " ".join(advice.split())
        stocked.write(config, start + textwrap.dedent(f"    [[{lines}"))
        result = stocked.cli("upgrade", *MOVE, *UNITTEST)
        assert (result.code, "[[" in result.out) == (0, False)
    finally:
        path.unlink()


def test_an_assert_is_found_on_whichever_of_its_lines_pytest_puts_it():
    def event(line, name, path):
        site = ["test_a.py", line, "test", "call", name, 0]
        return json.dumps([site, "result", path.partition(".")[0], path, [], 1, None, 0, []])

    text = "assert (\n    a.get() ==\n    b.get(\n    ))\nc.get()\nd.put()\n"
    events = [event(1, "get", "lib.A.get"), event(4, "get", "lib.B.get")]
    used = usage_of(Recording({"test": "\n".join([*events, event(6, "put", "mock.Mock")])}))
    operations = operations_of(text)
    seen = [
        (operations.like(each), len(found.sites) if found else 0)
        for each in operations.by_extent.values()
        for found in [used["test_a.py"].on(each.lines, each.spot)]
    ]
    assert seen == [(2, 2), (2, 2), (1, 0), (1, 0)]


def test_a_range_counts_uses_and_keeps_an_entry_that_accepts_a_finding(stocked):
    app = "import lib\ndef word(): return lib.word()\ndef never(): return lib.same()\n"
    write(stocked, app, word="app.word()")
    config = 'requirement = "lib"\npaths = ["app.py"]\nchecker = false\n'
    entry = '[[accepted]]\nversion = "2.0"\npath = "lib.word"\nreason = "Wanted."\n'
    path = stocked.write("apiwitness.toml", config + entry)
    try:
        package = stocked.ask("run", *UNITTEST).package
    finally:
        path.unlink()
    assert ([f["accepted"] for f in package["findings"]], package["stale"]) == (["Wanted."], [])
    assert (package["uses"]["ran"], [use["line"] for use in package["not_run"]]) == (2, [3])


def test_a_file_in_a_newer_pythons_syntax_has_its_operations():
    plain, newer = (
        operations_of(f"import lib\n{line}\nlib.f()\n") for line in ("", "type A = int")
    )
    assert plain.by_extent and plain.by_extent.keys() <= newer.by_extent.keys()
