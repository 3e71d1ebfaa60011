"""Which warnings the hook in the user's process reports, and that it changes nothing."""

import ast
import os
import random
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from apiwitness.environments.interpreters import find_interpreter
from introspect import reporting
from introspect.reporting.deprecations.filters import Filters, Listener

HELPER = """
import functools, warnings
def deprecated(function):
    @functools.wraps(function)
    def wrapper():
        warnings.warn(f"{function.__name__} is deprecated", DeprecationWarning, 2)
    return wrapper
def warn_caller(text): warnings.warn(text, DeprecationWarning, 3)
"""
LIB = """
import warnings, helper
from warnings import warn
class RemovedInLib3(Warning): ...
def old(level=2, category=DeprecationWarning, text="old is going"): warn(text, category, level)
def _tell(): warn("that option is going", FutureWarning)
def through_helper(): _tell()
def uses_its_own(): old()
def hushed():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _tell()
def calls_back(function):
    with warnings.catch_warnings():
        function()
def uses_python(): int(Odd())
class Odd:
    def __int__(self): return True
@helper.deprecated
def marked(): ...
def with_helper(): helper.warn_caller("with_helper is going")
def __getattr__(name):
    if name != "GONE": raise AttributeError(name)
    warn("GONE is going", DeprecationWarning, 2)
"""
FILES = {
    "helper.py": HELPER,
    "lib/__init__.py": LIB,
    "lib/legacy.py": "import warnings\nwarnings.warn('this module is going', DeprecationWarning)",
    "lib/modern.py": "from . import _shim",
    "lib/_shim.py": "import warnings\nwarnings.warn('the shim is going', DeprecationWarning)",
    "other.py": "import lib\ndef uses_lib(level): lib.old(level)",
    "mine.py": "import lib\ndef installed(): lib.old()",
    "sitecustomize.py": "import os\n"
    "'APIWITNESS_WARNINGS' in os.environ and __import__('_reporting').start()",
}
# Each line that must be reported names the file that raised it, and what was used.
SCRIPT = """
import copy, pickle, subprocess, sys, threading, warnings
import helper, lib, other
lib.old()  # lib lib.old
lib.old(1, FutureWarning)  # lib lib.old
lib.old(9, PendingDeprecationWarning)  # lib lib.old
lib.old(2, lib.RemovedInLib3)  # lib lib.old
lib.old(2, UserWarning, "x will be removed in version 3")  # lib lib.old
lib.old(2, UserWarning, "3 rows will be removed")
lib.through_helper()  # lib lib.through_helper
lib.marked()  # lib lib.marked
lib.with_helper()  # lib lib.with_helper
from lib import GONE  # lib lib
import lib.legacy  # lib lib.legacy
import lib.modern
lib.uses_its_own()
lib.uses_python()
lib.hushed()
other.uses_lib(1)
other.uses_lib(2)
def callback():
    lib.old(text="called back")  # lib lib.old
lib.calls_back(callback)
threading.Thread(target=callback).run()
def own(): warnings.warn("own is going", DeprecationWarning, 2)
own()
def helped(): helper.warn_caller("helped is going")
helped()
helper.deprecated(own)()
import datetime, locale
datetime.datetime.utcnow() if sys.version_info >= (3, 12) else locale.format("%d", 1)  # python
compile("'\\\\d'", "text", "exec")
with warnings.catch_warnings(record=True) as seen:
    warnings.simplefilter("always")
    lib.old(text="expected")
with warnings.catch_warnings():
    warnings.resetwarnings()
    print(len(seen), warnings.filters, pickle.loads(pickle.dumps(warnings.filters)))
    warnings.simplefilter("ignore")
    for number in range(1000): lib.old(text=f"{number} is going")  # lib lib.old
print(warnings.filters, [] + warnings.filters == copy.deepcopy(warnings.filters))
"""
TESTS = """
import subprocess, sys, unittest, pytest, lib, mine
class T(unittest.TestCase):
    def test_asserted(self):
        with self.assertWarns(DeprecationWarning): lib.old()
def test_plain(): lib.old()
def test_child(): subprocess.run([sys.executable, "child.py"])
def test_installed(): mine.installed()
def test_expected():
    with pytest.warns(DeprecationWarning): lib.old()
def test_fixture(recwarn): lib.old()
def test_another_is_expected():
    with pytest.warns(UserWarning):
        lib.old(2, UserWarning)
        lib.old()
"""


@pytest.fixture
def run(tmp_path):
    """Runs Python with the hook and without, and gives what the hook reported."""
    site, project, results = (tmp_path / name for name in ("site-packages", "project", "results"))
    shutil.copytree(Path(reporting.__file__).parent, site / "_reporting")
    files = {site / name: text for name, text in FILES.items()} | {
        project / "script.py": SCRIPT,
        project / "test_it.py": TESTS,
        project / "child.py": "import lib\nlib.old()",
        results / "installed": "mine.py",
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    plain = {"PYTHONPATH": str(site), "PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    hooked = dict.fromkeys(["APIWITNESS_RESULTS", "APIWITNESS_WARNINGS"], str(results))

    def run(*command):
        said = []
        for variables in (plain, plain | hooked | {"APIWITNESS_COPY": str(project)}):
            done = subprocess.run(command, cwd=project, env=variables, capture_output=True)
            said.append((done.returncode, re.sub(rb" in [\d.]+s", b"", done.stdout), done.stderr))
        assert said[0] == said[1]
        lines = (
            line for file in results.glob("*.warnings") for line in file.read_text().splitlines()
        )
        return said[0], [ast.literal_eval(line) for line in lines]

    return run


@pytest.mark.parametrize("minor", ["3.8", "3.11", "3.12", "3.14"])
def test_only_what_concerns_the_project_is_reported(run, minor):
    if (interpreter := find_interpreter(minor)) is None:
        pytest.skip(f"Python {minor} is not installed")
    (code, _, error), events = run(interpreter.path, "script.py")
    assert code == 0, error
    found = {
        event["line"]: f"{Path(event['source']).parent.name} {event['path']}"
        if event["source"]
        else "python"
        for event in events
    }
    marked = enumerate((line.partition("  # ")[2] for line in SCRIPT.split("\n")), 1)
    assert found == {number: mark for number, mark in marked if mark}
    assert len(events) < 30


@pytest.mark.parametrize("options", ["", "-W ignore -p no:warnings", "-W error"])
def test_pytests_own_filters_hide_nothing(run, options):
    _, events = run(
        sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options.split()
    )
    assert {(Path(e["file"]).name, e["line"], e["test"].partition("::")[2]) for e in events} == {
        ("test_it.py", 6, "test_plain"),
        ("child.py", 2, "test_child"),
        ("mine.py", 2, "test_installed"),
        ("test_it.py", 15, "test_another_is_expected"),
    }
    plain = next(event for event in events if event["line"] == 6)
    assert plain["is_error"] == (options == "-W error")


def test_the_filters_behave_as_a_plain_list():
    chance, plain = random.Random(1), list(warnings.filters)
    ours = Filters(plain, Listener())
    steps = "insert(0, n)", "append(n)", "remove(n)", "pop()", "extend([n])", "reverse()"
    steps += "__setitem__(slice(None), [n, 1])", "__delitem__(0)", "__getitem__(-1)", "index(n)"
    steps += "__getitem__(slice(None))", "__contains__(n)", "__iadd__([n])", "clear()", "copy()"

    def outcome(step, filters, n):
        try:
            return repr(eval(f"filters.{step}"))
        except (ValueError, IndexError) as error:
            return type(error)

    for _ in range(2000):
        step, n = chance.choice(steps), chance.randrange(3)
        assert outcome(step, ours, n) == outcome(step, plain, n)
        assert (plain == ours, len(ours), list.__len__(ours)) == (True, len(plain), len(plain) + 1)
