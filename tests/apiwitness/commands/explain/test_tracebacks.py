"""Reading errors from logs. The logs are made by the interpreters and runners themselves."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.environments.interpreters import interpreters_by_nearness
from apiwitness.environments.specs.content import plain_text
from apiwitness.environments.specs.logs import bare_lines
from apiwitness.execution.tracebacks import MOST_ERRORS, Frame, Raised, read_errors
from apiwitness.findings.errors.symptoms import Symptom, symptom_of

CODE = """\
import json, unittest
def test_plain():
    '''Raises:
    ValueError: never'''
    json.nope(1,
              2)
def test_fallback():
    try:
        import not_here
    except ImportError:
        from json import gone
def test_wrapped():
    try:
        json.loads("1", 2)
    except TypeError as error:
        raise RuntimeError("wrapped\\nValueError: only a second line") from error
class Case(unittest.TestCase):
    def test_member(self):
        self.nothing()
"""
CHAINS = {
    ("AttributeError", 5): [],
    ("ImportError", 11): ["ModuleNotFoundError"],
    ("RuntimeError", 16): ["TypeError"],
    ("AttributeError", 19): [],
}
MESSAGES = """\
import abc, json, traceback
from unittest import mock
class A:
    def __init__(self, a=0): ...
    def m(self, a, /, *, k): ...
class B(abc.ABC):
    @abc.abstractmethod
    def close(self): ...
for line in LINES:
    try:
        exec(line)
    except Exception:
        traceback.print_exc()
"""
SYMPTOMS = {
    "import json.gone": ("module", "", "json.gone"),
    "from json import gone": ("name", "json", "gone"),
    "json.lost": ("name", "json", "lost"),
    "mock.patch('json.patched').start()": ("name", "json", "patched"),
    "A().x": ("member", "A", "x"),
    "A.y": ("member", "A", "y"),
    "A()[0]": ("member", "A", "__getitem__"),
    "A(b=1)": ("keyword", "__init__", "b"),
    "A().m(a=1, k=1)": ("keyword", "m", "a"),
    "A(1, 2)": ("positional", "__init__", ""),
    "A().m(1)": ("argument", "m", "k"),
    "B()": ("abstract", "B", "close"),
    "1 / 0": ("other", "", ""),
}


def errors_in(text):
    return read_errors(bare_lines(plain_text(text.encode(), Path("log"))))


def output_of(*command, folder=None):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=folder, **options).stdout


@pytest.mark.parametrize(
    "runner",
    [
        *(f"pytest --tb={style} --color=yes" for style in ("long", "short", "line", "native")),
        "unittest",
    ],
)
def test_each_runners_style(runner, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "test_it.py").write_text(CODE)
    log = output_of(sys.executable, "-m", *runner.split(), folder=tmp_path)
    errors = errors_in(log)
    prefixed = "".join(f"[{at:4}s] {line}\n" for at, line in enumerate(log.split("\n")))
    assert [(e.text, e.frames) for e in errors_in(prefixed)] == [(e.text, e.frames) for e in errors]
    found = {
        (e.kind, e.frames[-1].line): [one.kind for one in e.chain[1:]] for e in errors if e.frames
    }
    assert found == (CHAINS if "pytest" in runner else {("AttributeError", 19): []})
    assert "never" not in [error.message for error in errors]
    assert all(error.frames[-1].file.endswith("test_it.py") for error in errors if error.frames)
    assert {e.times for e in errors if e.frames and "line" not in runner} <= {1}
    assert "Case" in next(e for e in errors if e.frames and "nothing" in e.text).test


@pytest.mark.parametrize("python", list(interpreters_by_nearness()), ids=lambda found: found.minor)
def test_each_pythons_messages(python):
    log = output_of(python.path, "-c", f"LINES = {list(SYMPTOMS)}\n{MESSAGES}")
    symptoms = map(symptom_of, errors_in(log))
    assert [(s.kind, s.function, s.name) for s in symptoms] == list(SYMPTOMS.values())


def test_a_group_gives_its_members():
    code = (
        "import json\nerrors = []\nfor name in 'ab':\n"
        "    try: getattr(json, name)\n    except Exception as e: errors.append(e)\n"
        "raise ExceptionGroup('both', [errors[0], ExceptionGroup('inner', errors[1:])])"
    )
    errors = errors_in(output_of(sys.executable, "-c", code))
    assert [(symptom_of(e).path, e.frames[-1].line) for e in errors] == [
        ("json.a", 4),
        ("json.b", 4),
    ]


@pytest.mark.parametrize(
    "log",
    [
        """\
AttributeError                            Traceback (most recent call last)
Cell In[3], line 2
      1 import lib as short
----> 2 short.gone(1)

File ~/v/lib/python3.12/site-packages/lib/__init__.py:12, in __getattr__(name)
     11 def __getattr__(name):
---> 12     raise AttributeError(name)

AttributeError: gone""",
        """\
AttributeError                            Traceback (most recent call last)
<ipython-input-3-0a1b> in <module>
      1 import lib as short
----> 2 short.gone(1)

C:\\Users\\A B\\v\\Lib\\site-packages\\lib\\__init__.py in __getattr__(name)
---> 12     raise AttributeError(name)

AttributeError: gone""",
        """\
╭──────── Traceback (most recent call last) ────────╮
│ /app/main.py:2 in <module>                        │
│                                                   │
│   1 import lib as short                           │
│ ❱ 2 short.gone(1)                                 │
│ /v/site-packages/lib/__init__.py:12 in __getattr__ │
│ ❱ 12 │   raise AttributeError(name)               │
╰───────────────────────────────────────────────────╯
AttributeError: gone""",
    ],
    ids=["IPython 8", "IPython 7", "rich"],
)
def test_numbered_source(log):
    [error] = errors_in(log)
    outer, inner = error.frames
    assert (error.text, outer.source, outer.is_own) == (
        "AttributeError: gone",
        "short.gone(1)",
        True,
    )
    assert (inner.installed, inner.function, inner.line) == ("lib", "__getattr__", 12)
    assert "import lib as short" in error.shown


def test_a_name_that_a_summary_cut_short_is_not_used():
    [error] = errors_in(
        "FAILED t.py::test_a - AttributeError: module 'lib' has no attribute 'flo..."
    )
    assert (symptom_of(error), error.test) == (Symptom("other"), "t.py::test_a")


def test_repeats_are_counted_and_distinct_errors_are_limited():
    one = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: {}\n'
    assert [error.times for error in errors_in(one.format(0) * 3000)] == [3000]
    assert len(errors_in("".join(map(one.format, range(3000))))) == MOST_ERRORS + 1


NAMES = st.text("abin_", min_size=1, max_size=6)
FRAMES = st.builds(
    Frame,
    st.builds("{}{}.py".format, st.sampled_from(["", "/a b/", "C:/v/Lib/site-packages/"]), NAMES),
    st.integers(1, 9999),
    NAMES,
    st.sampled_from(["f(x)", "raise TypeError('KeyError: a')", "except OSError: pass", "import a"]),
)
ERRORS = st.builds(
    Raised,
    st.sampled_from(["TypeError", "a.b.Refused", "socket.timeout"]),
    st.text("aE :.()'", max_size=20).map("a{}z".format),
    st.lists(FRAMES, min_size=1, max_size=3),
)
PREFIXES = [
    "",
    "2026-01-02T03:04:05.1234567Z ",
    "build\tRun tests\t2026-01-02T03:04:05.1234567Z ",
    "#12 3.456 ",
    "web-1  | ",
    "Jan 02 03:04:05 host app[12]: ",
    "> ",
    "    ",
]


@given(st.lists(ERRORS, min_size=1, max_size=3), st.sampled_from(PREFIXES), st.booleans())
def test_a_chain_is_read_back_however_it_is_decorated(chain, prefix, is_windows):
    lines = ["Collecting things", ""]
    for error in chain:
        lines.append("Traceback (most recent call last):")
        for frame in error.frames:
            file = frame.file.replace("/", "\\") if is_windows else frame.file
            lines.append(f'  File \x1b[35m"{file}"\x1b[0m, line {frame.line}, in {frame.function}')
            lines += [f"    {frame.source}", "    ~^^^"]
        lines += [error.text, "", "During handling of the above exception, another one:", ""]
    ending = "\r\n" if is_windows else "\n"
    [found] = errors_in("".join(prefix + line + ending for line in lines[:-2]))
    assert [(e.text, e.frames) for e in found.chain] == [(e.text, e.frames) for e in chain[::-1]]


PIECES = [
    'File "a.py", line 1',
    "a.py:1: ",
    "in f",
    "E   ",
    "TypeError",
    ": ",
    "> ",
    "--> 1 ",
    "\n",
]


@given(st.lists(st.sampled_from([*PIECES, "___ a ___", "During handling of the above exception"])))
def test_scraps_of_tracebacks_give_only_errors_that_are_there(pieces):
    text = "".join(pieces)
    assert all(error.kind in text for error in errors_in(text))
