"""Edits that only running can vouch for. Each function of the project is one case."""

import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.support.sandboxes import needs_bubblewrap
from tests.support.wheels import write_buildable

pytestmark = needs_bubblewrap

OLD = """
import warnings
LEVEL = 1
def read(address, slave=0): return address * 10 + slave
def nap(delay=0): return None
def pause(delay_ms=0): return delay_ms / 1000
def echo(delay_s=0): return delay_s
def budget(limit=0): return limit / 100
def ping(hosts, ttl=1): return "ok"
def fetch_rows(n): return list(range(n))
def reset(): return True
def parse(text, strict=False): return text.strip() if strict else text
def quiet(text, tag="a"): return text
def load(text, kind=None):
    if kind is None:
        kind = Plain
    return kind(text).text
class Plain:
    def __init__(self, text): self.text = text
class Box:
    def __init__(self, value): self.value = value
    def item(self): return self.value
def as_scalar(box):
    warnings.warn("as_scalar is going away", DeprecationWarning)
    return box.item()
class Vault:
    @classmethod
    def get_token(cls): return "token"
def grow(size=0): return size + 1
def reply(text): return text * 2
def dial(host, port=0): return f"{host}:{port}"
class Table:
    def __init__(self, rows): self.rows = sorted(rows)
    @classmethod
    def from_pairs(cls, pairs):
        warnings.warn("from_pairs is going. Use Table.from_map(dict(pairs), ...)", FutureWarning, 2)
        return cls([key * n for key, n in pairs])
    @classmethod
    def from_map(cls, data): return cls([key * n for key, n in data.items()])
class Dumped:
    def __init__(self, data): self.data = data
def label(left="<", right=">"): return left + right
class deadline:
    def __enter__(self): pass
    def __exit__(self, *error): pass
def dump(n): return Dumped({"n": n, "square": n * n})
"""
NEW = """
def read(address, *, device_id=0): return address * 10 + device_id
def nap(delays=0): return None
def pause(delay=0): return float(delay)
def echo(delay=0): return delay
def budget(limits=0): return limits / 1000
def ping_all(hosts, ttl=1): return "ok"
def fetch_all_rows(n): return list(range(n))
def parse(text, strict=True): return text.strip() if strict else text
def quiet(text, tag="b"): return text
def load(text, kind): return kind(text).text
class Plain:
    def __init__(self, text): self.text = text
class Box:
    def __init__(self, value): self.value = value
    def item(self): return self.value
def dial_up(host, *, port=0): return f"{host}:{port}"
def get_token(): return "token"
async def reply(text): return text * 2
def grow(**options):
    if "size" in options:
        raise TypeError("`size` is removed. Use `extent` instead")
    return options.get("ext" + "ent", 0) + 1
class Table:
    def __init__(self, rows): self.rows = sorted(rows)
    @classmethod
    def from_map(cls, data): return cls([key * n for key, n in data.items()])
def label(left="[", right="]"): return left + right
class deadline:
    async def __aenter__(self): pass
    async def __aexit__(self, *error): pass
def dump(n): return {"n": n, "square": n * n}
"""
# A body, what it returns, and the body after `--fix`; None if it must be left alone.
CASES = {
    "keyword_that_arrived": ("lib.read(4, slave=3)", 43, "lib.read(4, device_id=3)"),
    "one_hides_the_next": (
        "lib.fetch_rows(lib.read(0, slave=2))",
        [0, 1],
        "lib.fetch_all_rows(lib.read(0, device_id=2))",
    ),
    "look_alike_that_wants_a_keyword": ("lib.dial('a', 2)", "a:2", "lib.dial_up('a', port=2)"),
    "named_by_an_error": ("lib.grow(size=2)", 3, "lib.grow(extent=2)"),
    "changed_default": ("lib.parse(' a ')", " a ", "lib.parse(' a ', strict=False)"),
    "two_changed_defaults": ("lib.label()", "<>", "lib.label(left='<', right='>')"),
    "default_that_went": ("lib.load('a')", "a", "lib.load('a', kind=lib.Plain)"),
    "body_written_out": ("lib.as_scalar(lib.Box(7))", 7, "lib.Box(7).item()"),
    "shown_by_a_warning": (
        "lib.Table.from_pairs([('a', 2), ('b', 1)]).rows",
        ["aa", "b"],
        "lib.Table.from_map(dict([('a', 2), ('b', 1)])).rows",
    ),
    "result_that_lost_its_wrapper": ("lib.dump(3).data", {"n": 3, "square": 9}, "lib.dump(3)"),
    "default_that_does_not_matter": ("lib.quiet('a')", "a", None),
    "look_alike_with_no_result": ("lib.nap(delay=500)", None, None),
    "other_unit_and_zero": ("lib.pause(delay_ms=0)", 0, None),
    "other_unit_handed_back": ("lib.echo(delay_s=5)", 5, None),
    "other_meaning_and_zero": ("lib.budget(limit=0)", 0, None),
    "look_alike_that_always_answers": ("lib.ping(['a'], 3)", "ok", None),
    "namesake_that_gives_a_flag": ("lib.reset()", True, None),
}
APP = "import lib\nfrom lib import Vault\n\ndef token():\n    return Vault.get_token()\n"
APP += "".join(f"\ndef {name}():\n    return {body}\n" for name, (body, _, _) in CASES.items())
APP += "\nasync def ask():\n    with lib.deadline():\n        return lib.reply('a').upper()\n"
APP += "\ndef never_run():\n    return lib.read(5, slave=1)\n"
TESTS = "import asyncio, unittest\nimport app\n\nclass Test(unittest.TestCase):\n"
TESTS += "    def test_token(self): assert app.token() == 'token'\n"
TESTS += "    def test_ask(self): assert asyncio.run(app.ask()) == 'AA'\n"
TESTS += "".join(
    f"    def test_{name}(self): assert app.{name}() == {result!r}\n"
    for name, (_, result, _) in CASES.items()
)


def upgrade(project, *options):
    sides = "--from", "old.txt", "--to", "new.txt", "--no-checker"
    return project.ask("upgrade", *sides, *options)


def prepare(project, old, new, files):
    project.wheel("lib", "1.0", old)
    project.wheel("lib", "2.0", new, urls=["Release Notes, https://lib.example/news"])
    for name, text in {"old.txt": "lib==1.0", "new.txt": "lib==2.0", **files}.items():
        project.write(name, text)


@pytest.fixture(scope="module")
def fixed(shared_project):
    new = {"lib/__init__.py": NEW, "lib/database.py": "def reset(): return bool('dropped')"}
    config = 'command = "python -m unittest"\n[limits]\nhistory_snapshots = 0\n'
    files = {"app.py": APP, "test_app.py": TESTS, "apiwitness.toml": config}
    prepare(shared_project, OLD, new, files)
    result = upgrade(shared_project, "--fix")
    return result, (shared_project.folder / "app.py").read_text()


def finding_in(result, function):
    line = APP.splitlines().index(f"def {function}():") + 2
    return next(finding for finding in result.json["findings"] if finding["line"] == line)


@pytest.mark.parametrize("name", CASES)
def test_only_what_running_proves_is_written(fixed, name):
    (result, text), (before, _, after) = fixed, CASES[name]
    assert f"def {name}():\n    return {after or before}\n" in text
    if after:
        finding = finding_in(result, name)
        assert (finding["fixed"], finding["edit"]) == (True, "proved")
        assert f"test_app.Test.test_{name}" in finding["proof"]


def test_a_class_that_only_held_functions_gives_way_to_them(fixed):
    assert "from lib import get_token\n\ndef token():\n    return get_token()\n" in fixed[1]


def test_a_call_that_became_asynchronous_is_awaited(fixed):
    assert "async with lib.deadline():\n        return (await lib.reply('a')).upper()" in fixed[1]


def test_what_is_left_says_what_was_tried(fixed):
    result, text = fixed
    assert result.package["changelog"] == "https://lib.example/news"
    assert result.code == 1 and "lib.read(5, slave=1)" in text
    for function, said in {
        "never_run": "`device_id` was not proved, since no test that passes",
        "other_unit_and_zero": "the names suggest different units",
        "look_alike_with_no_result": "`delays` was not proved, since your tests would not notice",
        "other_meaning_and_zero": "with another value, it does something else",
    }.items():
        assert said in finding_in(result, function)["hint"]


PLAIN = "class Plain:\n    def __init__(self, text): self.text = text"
BESIDE_OLD = f"""{PLAIN}
def load(text, kind=Plain): return kind(text).text
def parse(text, kind=Plain): return kind(text).text
def wrap(text, kind=Plain): return kind(text)
def show(text): return "a: " + text
"""
BESIDE_NEW = f"""{PLAIN}
def load(text, kind): return kind(text).text
def parse(text, kind): return kind(text).text
def wrap(text, kind): return kind(text.upper())
def show(text): return "a:" + text
"""
BESIDE = """import lib
LOADERS = {"a": lib.load, "b": lib.load, "c": str}
def loaded(key="a"): return LOADERS[key]("text")
def shown():
    text = lib.parse("text")
    return lib.show(text)
def wrapped():
    made = lib.wrap("text")
    return made.text
"""


def fix_with_tests(project, old, new, app, functions):
    tests = "import unittest, app\nclass Test(unittest.TestCase):\n" + "".join(
        f"    def test_{at}(self): assert app.{name}()\n" for at, name in enumerate(functions)
    )
    config = 'command = "python -m unittest"\n[limits]\nhistory_snapshots = 0\n'
    prepare(project, old, new, {"app.py": app, "test_app.py": tests, "apiwitness.toml": config})
    return upgrade(project, "--fix"), (project.folder / "app.py").read_text()


def test_another_change_does_not_refute_an_edit_that_changes_nothing_on_the_old_side(project):
    functions = "loaded", "shown", "wrapped"
    result, text = fix_with_tests(project, BESIDE_OLD, BESIDE_NEW, BESIDE, functions)
    assert text == (
        BESIDE.replace("lib.load", "functools.partial(lib.load, kind=lib.Plain)")
        .replace("import lib", "import lib\nimport functools")
        .replace('parse("text")', 'parse("text", kind=lib.Plain)')
    )
    left = {f["source"] for f in result.json["findings"] if not f["fixed"]}
    assert (result.code, left) == (1, {"return lib.show(text)", 'made = lib.wrap("text")'})


@pytest.mark.parametrize("earlier", [["first"], []])
def test_tests_that_share_state_neither_refute_an_edit_nor_prove_it(project, earlier):
    counter = "steps = []\ndef step(by=1.5):\n    steps.append(by)\n    return sum(steps)\n"
    old = counter + "def scale(x, by=2): return x * by\ndef nap(delay=0): pass"
    new = counter + "def scale(x, *, factor=2): return x * factor\ndef nap(delays=0): pass"
    app = "import lib\ndef first():\n    return lib.step()\n"
    app += "def scaled():\n    n = lib.step()\n    n = lib.scale(n, by=3)\n    return lib.step(n)\n"
    app += "def napped():\n    lib.nap(delay=5)\n    return lib.step()\n"
    _, text = fix_with_tests(project, old, new, app, [*earlier, "scaled", "napped"])
    assert text == app.replace("by=3", "factor=3")


def test_a_project_that_is_installed_is_tried_with_the_edits(project):
    app = "import lib\ndef ask():\n    return lib.read(4, slave=3)\n"
    write_buildable(project.folder, "app", "1", {"app/__init__.py": app})
    files = {"src/app/__init__.py": app, "check.py": "import app\nassert app.ask() == 43"}
    prepare(project, OLD, NEW, files)
    result = upgrade(project, "--diff", "--command", "python check.py")
    assert [finding["edit"] for finding in result.json["findings"]] == ["proved"]


def test_a_guess_never_runs_with_the_users_rights(project):
    mark = project.base / "mark"
    new = f"def wipe_all(n):\n    open({str(mark)!r}, 'w')\n    return -n"
    app = "import lib\nprint(lib.wipe(2))\n"
    prepare(project, "def wipe(n): return n", new, {"app.py": app})
    result = upgrade(project, "--fix", "--command", "python app.py")
    assert "`lib.wipe_all` was not proved" in result.json["findings"][0]["hint"]
    assert (result.code, mark.exists()) == (1, False)


WARNING = """
import warnings
def plain(x): return x + 1
def dated(x):
    warnings.warn("dated is renamed to plain", DeprecationWarning, stacklevel=2)
    return plain(x)
def double(x): return x * 2
def twice(x):
    warnings.warn("`twice` goes away. Migrate to `double`, which is faster", FutureWarning, 2)
    return x + x
"""


def test_deprecations_are_rewritten_on_request_and_say_which_release_they_give_up(project):
    project.wheel("lib", "0.5", "def dated(x): return x + 1\ndef twice(x): return x + x")
    app = "import lib\nprint(lib.dated(1))\nprint(lib.twice(4))\n"
    manifest = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['lib>=0.5']\n"
    prepare(project, WARNING, WARNING, {"app.py": app, "pyproject.toml": manifest})
    project.write("apiwitness.toml", 'command = "python app.py"')
    assert upgrade(project, "--fix").json["fixes"]["files"] == []
    result = upgrade(project, "--fix", "--deprecations")
    fixed = app.replace("dated", "plain").replace("twice", "double")
    assert (result.code, (project.folder / "app.py").read_text()) == (0, fixed)
    assert [finding["edit"] for finding in result.json["findings"]] == ["certain", "proved"]
    fixes = result.json["fixes"]
    assert (fixes["needs"], fixes["drops"]) == (["lib>=1.0"], ["lib 0.5"])


def test_an_agent_has_its_own_edit_proved(project):
    app = "import lib\n\ndef wait(ms):\n    return lib.pause(delay_ms=ms)\n\nassert wait(500)\n"
    prepare(project, OLD, NEW, {"app.py": app})
    project.write("apiwitness.toml", f"no_index = true\nfind_links = ['{project.wheels}']")
    asked = {"old": "old.txt", "new": "new.txt", "command": "python app.py"}

    async def talk():
        arguments = {"args": ["-m", "apiwitness", "mcp"], "env": project.env, "cwd": project.folder}
        async with Client(StdioServerParameters(command=sys.executable, **arguments)) as client:
            answers = [await client.call_tool("check_upgrade", asked)]
            for text in ("delay=ms", "delay=ms / 1000"):
                edits = [{"file": "app.py", "old_text": "delay_ms=ms", "new_text": text}]
                answers.append(await client.call_tool("prove_edit", {"edits": edits, **asked}))
            return [answer.content[0].text for answer in answers]

    work, wrong, right = asyncio.run(talk())
    assert "`delay` was not proved" in work and "https://lib.example/news" in work
    assert (wrong[:11], right[:7]) == ("Not proved.", "Proved.")
    assert (project.folder / "app.py").read_text() == app
