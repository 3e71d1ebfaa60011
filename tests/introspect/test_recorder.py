"""The recorder inside real processes: what it sees, and that they do not notice it."""

import os
import random
import shutil
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

import pytest

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.execution.recordings import _scoped
from apiwitness.support.own_code import OWN_PACKAGES
from reconcile.behaviour.recording import parse_events

SAMPLES = Path(__file__).with_name("recorded")
FORMS = (
    *("{}.name", "{}({}, k={})", "{}(*{})", "{}[{}]", "{}[{}:{}, 1]", "({} + {})", "(2 * {})"),
    *("({} < {})", "({} < {} < {})", "({} not in {})", "({} and {} or {})", "(-{})", "(not {})"),
    *("({} if {} else {})", "[{} for a in {} if {}]", "(lambda b: {})({})", "[{}, *{}]"),
    *("{{{}: {}}}", "list({} for b in {})", "{}.method(\n{})"),
)


def expression(chance, depth):
    if depth == 0 or chance.random() < 0.15:
        return chance.choice(["a", "b", "c", "f'{a}'"])
    form = chance.choice(FORMS)
    return form.format(*(expression(chance, depth - 1) for _ in range(3)))


def expressions():
    """Each function runs often enough for its gates to close."""
    chance = random.Random(25)
    bodies = [f"lambda a, b, c: ({expression(chance, 4)})," for _ in range(80)]
    return "\n".join(["import lib, zlib\nall = [", *bodies, "]"]) + textwrap.dedent("""
        for function in all:
            lib.steps.clear()
            for _ in range(5):
                try:
                    lib.steps.append(type(function(*map(lib.Noted, "abc"))).__name__)
                except Exception as error:
                    lib.steps.append(type(error).__name__)
            print(zlib.crc32(str(lib.steps).encode()))
        """)


class Project:
    def __init__(self, folder):
        self.folder, self.site, self.results = (folder / n for n in ("p", "site-packages", "r"))
        shutil.copytree(OWN_PACKAGES / "introspect/reporting", self.site / "_reporting")
        (self.site / "sitecustomize.py").write_text("__import__('_reporting').start()")
        shutil.copy(SAMPLES / "lib.py.txt", self.site / "lib.py")
        self.folder.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def run(self, *arguments, python=sys.executable, is_recorded=True):
        shutil.rmtree(self.results, ignore_errors=True)
        self.results.mkdir()
        fields = ["", f"{self.folder}{os.sep}", ""]
        for file in self.folder.glob("*.py"):
            fields += [os.path.normcase(file), file.name, "" if "test" in file.name else "shipped"]
        (self.results / "files").write_text("\0".join(fields))
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "PYTHON"))}
        names = ["APIWITNESS_RESULTS", *["APIWITNESS_RECORDING"] * is_recorded]
        variables = kept | {"PYTHONPATH": str(self.site)} | dict.fromkeys(names, str(self.results))
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        return subprocess.run(
            [python, *arguments], cwd=self.folder, env=variables, capture_output=True, text=True
        )

    def events(self):
        scopes, self.omitted = defaultdict(list), set()
        for file in self.results.glob("*.recording"):
            for scope, line in _scoped(file, self.omitted):
                scopes[scope] += parse_events(line.decode())
        return scopes


@pytest.fixture
def own(tmp_path):
    return Project(tmp_path.resolve())


def python_of(minor):
    if (interpreter := find_interpreter(minor)) is None:
        pytest.skip(f"Python {minor} is not installed")
    return interpreter.path


@pytest.mark.parametrize("minor", ["3.8", "3.10", "3.11", "3.14"])
def test_a_program_does_the_same_under_the_recorder(own, minor):
    program = (SAMPLES / "harmless.py.txt").read_text()
    if minor != "3.8":
        match = "match lib.same([1]):\n case lib.Base(size=1): pass\n case [x] if lib.same(x): print(x)\n"
        program = program.replace("import expressions", f"{match}import expressions")
    own.write({"harmless.py": program, "expressions.py": expressions()})
    recorded = own.run("-W", "ignore", "harmless.py", "-x", python=python_of(minor))
    events = own.events()
    assert not own.omitted and not list(own.folder.glob("**/*.pyc"))
    plain = own.run("-W", "ignore", "harmless.py", "-x", python=python_of(minor), is_recorded=False)
    assert plain.stdout.endswith("at the end\n") and "ValueError: no" in plain.stderr
    assert recorded.stdout == plain.stdout, recorded.stderr
    assert recorded.returncode == plain.returncode
    assert len(events["harmless.py"]) > 100 and len(events["expressions.py"]) > 1000
    # Before 3.11, a handler cannot take its own frame off a traceback.
    assert recorded.stderr == plain.stderr or minor in ("3.8", "3.10")


APP = """
    import asyncio, datetime, enum, functools, math, threading
    import lib
    from lib import LIMIT

    class Hooked(lib.Base):
        def hook(self, value, ignored=1):
            return value.upper()

    def everything():
        base = Hooked()
        base.size, base[1:2], str(base), f"{base}", base.run(), math.sqrt(4), {}.get(base)
        lib.same({"day": datetime.date(2001, 2, 3), "raw": b"\\xff", "set": {2, 1}, "own": base})
        for _ in lib.count(2):
            pass
        try:
            with base: base.fail(1)
        except ValueError:
            pass
        thread = threading.Thread(target=lambda: lib.same("thread"))
        thread.start(), thread.join()
        return asyncio.run(waits())

    async def waits():
        async for _ in lib.stream():
            return await lib.later("awaited")

    def hot():
        huge = [list(range(100_000)), "x" * 10_000_000]
        huge.append(huge)
        for _ in range(200_000):
            lib.same(huge)

    if __name__ == "__main__":
        lib.same("main")
    """
TESTS = """
    import multiprocessing, runpy, subprocess, sys, unittest
    import app, lib

    def test_everything():
        assert app.everything() == "awaited"

    def test_hot():
        app.hot()
        lib.settings["wanted"]

    def test_message():
        assert lib.same([1]) == lib.same([2])

    class Children(unittest.TestCase):
        def test_children(self):
            subprocess.run([sys.executable, "app.py"], check=True)
            subprocess.run([sys.executable, "-m", "app"], check=True)
            runpy.run_path("app.py", run_name="__main__")
            with multiprocessing.Pool(1) as pool:
                pool.apply(app.everything)
    """


def seen(events):
    return [(e.site.line, e.kind, e.path, e.outcome) for e in events if e.kind != "enter"]


def test_each_kind_of_crossing_is_recorded_under_its_test(own):
    own.write({"app.py": APP, "test_app.py": TESTS})
    done = own.run("-m", "pytest", "-q", "-n", "1", "-p", "xdist")
    assert "1 failed, 3 passed" in done.stdout and "assert [1] == [2]" in done.stdout
    assert not list(own.folder.glob("**/*.pyc"))
    events = own.events()
    assert (4, "result", "lib.LIMIT", 3) in seen(events["app.py"])
    values = [
        ["day", ["value", "date", "2001-02-03"]],
        ["raw", ["bytes", "ÿ"]],
        ["set", ["set", 2, [1, 2]]],
        ["own", ["object", "Hooked"]],
    ]
    in_app = [e for e in events["test_app.py::test_everything"] if e.site.file == "app.py"]
    assert seen(in_app) == [
        (11, "result", "lib.Base", ["object", "Hooked"]),
        (12, "result", "lib.Base.size", 7),
        (12, "result", "lib.Base", ["object", "slice"]),
        (12, "result", "lib.Base", "base"),
        (12, "result", "lib.Base", "base"),
        (7, "callback", "lib.Base.hook", None),
        (7, "return", "", "GIVEN"),
        (12, "result", "lib.Base.run", "GIVEN"),
        (13, "result", "lib.same", ["dict", 4, values]),
        (14, "result", "lib.count", ["object", "generator"]),
        *((14, "result", "lib.count", each) for each in (0, 1, 2)),
        (17, "raise", "lib.Base.fail", ["error", ["ValueError", "Exception"], "no"]),
        (17, "raise", "lib.Base", ["error", ["ValueError", "Exception"], "no"]),
        (20, "result", "lib.same", "thread"),
        (25, "result", "lib.stream", ["object", "async_generator"]),
        (25, "result", "lib.stream", 1),
        (26, "result", "lib.later", "awaited"),
        (24, "return", "", "awaited"),
        (10, "return", "", "awaited"),
    ]
    assert next(e.inputs for e in in_app if e.kind == "callback") == [["value", "given"]]
    in_assertion = [e for e in events["test_app.py::test_message"] if e.site.kind == "call"]
    assert {(e.site.name, e.path) for e in in_assertion} == {("same", "lib.same")}
    looked_up = [event.outcome for event in events["test_app.py::test_hot"][-2:]]
    assert looked_up == [["object", "Settings", "dict"], 1]
    assert 10 < len(events["test_app.py::test_hot"]) < 40
    assert sum(file.stat().st_size for file in own.results.glob("*.recording")) < 300_000

    def outcomes(scope):
        return [event.outcome for event in own.events()[scope] if event.kind == "result"]

    in_children = outcomes("test_app.py::Children::test_children")
    assert (in_children.count("main"), in_children.count("thread")) == (3, 1)
    assert own.run("-m", "unittest", "test_app").returncode == 0
    assert outcomes("test_app.Children.test_children").count("main") == 3


def test_what_a_report_needs_to_find_the_line_and_the_package(own):
    app = """
        import lib, other
        def prepare(): pass
        def view(): return "page"
        def serve(): other.each(lambda used, ignored, **rest: used and rest and None)
        def convert(): return other.text(lib.Base())
        """
    other = """
        def each(*functions): return [f(*[1, 2][: f.__code__.co_argcount]) for f in functions]
        def text(value): return str(value)
        """
    test = "import app, other\nother.each(app.prepare, app.view), app.serve(), app.convert()"
    (own.site / "other.py").write_text(textwrap.dedent(other))
    own.write({"app.py": app, "test_app.py": test})
    assert own.run("test_app.py").returncode == 0
    events = {event.site[::4]: event for event in own.events()["test_app.py"]}
    assert events["test_app.py", "each"].origin.function == "view"
    assert events["app.py", "lambda"].inputs == [["used", 1], ["**rest", ["dict", 0, []]]]
    assert events["app.py", "text"].via == ["lib"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no cache of bytecode")
def test_the_environments_bytecode_is_left_for_the_compiler_and_then_taken_from_its_cache(own):
    cache, missed = own.folder / "cache", own.folder / "missed"
    cache.mkdir()
    program = f"""
        import os, sys, _reporting.compiled
        sys.prefix, os.environ["APIWITNESS_BYTECODE"] = {str(own.site)!r}, {f"{cache}{chr(10)}{missed}"!r}
        _reporting.compiled.use_cache()
        import lib
        print(lib.LIMIT, lib.same.__code__.co_filename == lib.__file__)
        """
    own.write({"main.py": program})
    assert own.run("main.py", is_recorded=False).stdout == "3 True\n"
    serve = "import sys, introspect.bytecode as b; b.serve(*sys.argv[1:])"
    command = [sys.executable, "-c", serve, cache, own.folder / "turns"]
    subprocess.run(command, input=missed.read_bytes(), capture_output=True, check=True)
    missed.unlink()
    assert own.run("main.py", is_recorded=False).stdout == "3 True\n" and not missed.exists()


def test_code_that_cannot_be_rewritten_or_leaves_the_process_runs_as_written(own):
    nested = "".join(f"{' ' * depth}for _ in [1]:\n" for depth in range(20)) + " " * 20 + "print(1)"
    program = """
        import nested, pickle
        def function(): return len("ab")
        sites = [each for each in function.__code__.co_consts if hasattr(each, "on")]
        print({str(pickle.loads(pickle.dumps(site))) for site in sites})
        import wrong
        """
    own.write({"nested.py": nested, "main.py": program, "wrong.py": "def ("})
    done = own.run("main.py")
    assert done.stdout == "1\n{'namespace(on=False)'}\n" and "SyntaxError" in done.stderr
    assert own.events() is not None and own.omitted == {"nested.py"}


def test_a_function_that_reads_the_time_is_marked(own):
    app = "import time, datetime\ndef a(): time.monotonic()\ndef b(): datetime.datetime.now()\n"
    own.write({"app.py": app + "def c(): time.sleep(0)\na(), b(), c()\n"})
    assert own.run("app.py").returncode == 0
    events = (event for some in own.events().values() for event in some)
    assert [event.site.name for event in events if event.kind == "clock"] == ["a", "b"]
