"""From real tracebacks of small packages to the releases that caused them."""

import asyncio
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest
from mcp import Client, StdioServerParameters

from apiwitness import Project as PublicProject
from tests.support.project import Project

UNCHANGED = """
def _send(url): ...
def relay(callback, **options): return callback(**options)
def _emit(callback, **options): return callback(**options)
class Base:
    def __init__(self): ...
    def open(self): ...
"""
# The first release that takes each of these keywords is 3.0.
GROWING = """
def get(url, {0}**options): return _send(url, **options)
class Session(Base):
    def __init__(self, {0}**options): super().__init__(**options)
    def post(self, {0}**options): return _send("", **options)
class Plain:
    {1}def __init__(self, verify=True): ...
    pass
class File(Base):
    {1}def open(self, verify=True): ...
    pass
def loose({2}): return print({2})
"""
EARLY, LATE = GROWING.format("", "# ", ""), GROWING.format("verify=True, ", "", "**options")
OLD = """
import abc
def each(callback): return callback(1)
def pair(callback): return callback(1)
def fewer(callback): return callback(1, 2)
def emit(callback): return _emit(callback)
def built(callback): return callback(**{})
def shimmed(callback):
    try: return callback(1, state=2)
    except TypeError: return callback(1)
def always(callback): return callback(level=1)
class Task:
    def run(self, **options): ...
    def start(self): return self.run()
def keep(): ...
def new(): ...
old = new
def fetch(url, timeout=1, proxies=None): ...
def parse(text, loader=None): ...
def moved(): ...
def tag(*, colour=None, **extra): return extra
def draw(width=1): ...
class Client:
    def __init__(self, host="", retries=0):
        self.host = host
    def send(self): ...
    def __enter__(self): ...
    def __exit__(self, *error): ...
class Store(abc.ABC):
    def close(self): ...
class Hook:
    def label(self, item): ...
    def show(self):
        return self.label(1)
"""
NEW = """
import abc
def each(callback): return callback(1, index=0)
def pair(callback): return callback(1, 2)
def fewer(callback): return callback(1)
def emit(callback): return _emit(callback, sender=1)
def built(callback):
    options = {"depth": 1}
    return callback(**options)
def shimmed(callback): return callback(1, state=2)
def always(callback): return callback(level=1)
def fresh(callback): return callback(mode=1)
class Task:
    def run(self, **options): ...
    def start(self): return self.run(retry=1)
def keep(): ...
def new(): ...
def fetch(url, *, timeout=1): ...
def parse(text, loader): ...
def tag(*, colour=None): ...
def draw(**options):
    raise ValueError(f"Unknown arguments: {', '.join(options)}")
class Client:
    def __init__(self, host=""): ...
    @property
    def host(self): ...
class Store(abc.ABC):
    @abc.abstractmethod
    def close(self): ...
class Hook:
    def label(self, item, context): ...
    def show(self):
        return self.label(1, context=2)
def __getattr__(name):
    if name == "moved":
        raise ImportError("`moved` now lives in another project")
    raise AttributeError(f"module 'kit' has no attribute '{name}'")
"""
RELEASES = {
    "1.0": {"kit/__init__.py": UNCHANGED + EARLY + OLD, "kit/contrib.py": ""},
    "1.1": {"kit/__init__.py": UNCHANGED + EARLY + OLD, "kit/contrib.py": ""},
    "2.0": {"kit/__init__.py": UNCHANGED + EARLY + NEW},
    "2.1": {"kit/__init__.py": UNCHANGED + EARLY + NEW},
    "3.0": {"kit/__init__.py": UNCHANGED + LATE + NEW + "def later(): ..."},
}
PLUG = {
    "1.0": "from kit import old",
    "1.1": "from kit import old\nVERSION = 2",
    "1.2": "try:\n    from kit import old\nexcept ImportError:\n    from kit import new as old",
    "1.3": "from kit import new",
}
INSTALL = "Successfully installed plug-1.0 toolkit-2.1\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The package `toolkit` is imported as `kit`. Release 2.1 is installed, outside the project."""
    user = Project(tmp_path_factory.mktemp("explain"))
    user.site = user.base / f"env/lib/python3.{sys.version_info.minor}/site-packages"
    wheels = {v: user.wheel("toolkit", v, files) for v, files in RELEASES.items()}
    plugs = {v: user.wheel("plug", v, code, requires=["toolkit"]) for v, code in PLUG.items()}
    for wheel in (wheels["2.1"], plugs["1.0"]):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(user.site)
    return user


@pytest.fixture
def user(shared):
    shutil.rmtree(shared.folder)
    shared.folder.mkdir()
    return shared


def failing(user, code, in_ci=False):
    """The traceback. From CI, neither the code nor the environment is on this machine."""
    script = user.write("app.py", code)
    options = {"cwd": user.folder, "env": {"PYTHONPATH": str(user.site)}, "text": True}
    log = subprocess.run([sys.executable, "-SB", script], capture_output=True, **options).stderr
    assert "Traceback" in log
    if in_ci:
        script.unlink()
    return log.replace(str(user.base), "/home/runner") if in_ci else log


def explained(user, log, *arguments):
    result = user.ask("explain", *arguments, stdin=log)
    assert result.code == (0 if result.json["causes"] else 3)
    return result.json


def brief(cause):
    return " ".join(filter(None, (cause[key] for key in ("kind", "path", "parameter"))))


BREAKS = {
    "from kit import old": "name kit.old",
    "import kit.contrib": "name kit.contrib",
    "import kit as k\nk.moved()": "name kit.moved",
    "import kit\nkit.Client().send()": "name kit.Client.send",
    "import kit\nwith kit.Client(): pass": "name kit.Client.__enter__",
    "import kit\nclass Mine(kit.Client): ...\nMine().send()": "name kit.Client.send",
    "import kit\nkit.Client().host = ''": "read-only kit.Client.host",
    "from kit import Client\nClient(retries=1)": "keyword kit.Client retries",
    "import kit\n{1: kit.fetch}[1]('', proxies=1)": "keyword kit.fetch proxies",
    "import kit\nkit.tag(note=1)": "keyword kit.tag note",
    "import kit\nkit.draw(\n  width=2)": "keyword kit.draw width",
    "import kit\nkit.fetch('', 5)": "positional kit.fetch",
    "import kit\nkit.parse('')": "argument kit.parse loader",
    "import kit\nclass Mine(kit.Store): ...\nMine()": "abstract kit.Store close",
    "import kit\nclass Mine(kit.Hook):\n  def label(self, item): ...\nMine().show()": (
        "override kit.Hook.label context"
    ),
    "import kit\nclass Mine(kit.Task):\n  def run(self): ...\nMine().start()": (
        "override kit.Task.run retry"
    ),
    "import kit\ndef mine(item): ...\nkit.each(mine)": "callback kit.each index",
    "import kit\nkit.pair(lambda item: 1)": "callback kit.pair",
    "import kit\ndef mine(a, b): ...\nkit.fewer(mine)": "callback kit.fewer b",
    "import kit\ndef mine(): ...\nkit.emit(mine)": "callback kit.emit sender",
    "import kit\ndef mine(): ...\nkit.built(mine)": "callback kit.built depth",
    "import kit\ndef mine(item): ...\nkit.shimmed(mine)": "callback kit.shimmed state",
    "try: from kit import old\nexcept ImportError as e: raise SystemError('no') from e": (
        "name kit.old"
    ),
    "try: from kit import later\nexcept ImportError: from kit import old": "name kit.old",
}


@pytest.mark.parametrize("code", BREAKS)
def test_a_break_is_traced_to_its_release(user, code):
    answer = explained(user, INSTALL + failing(user, code))
    [cause] = answer["causes"]
    assert brief(cause) == BREAKS[code]
    assert [cause[key] for key in ("package", "last_good", "first_bad", "installed")] == [
        "toolkit",
        "1.1",
        "2.0",
        "2.1",
    ]
    assert (answer["pins"], "app.py:" in cause["places"][0]) == (["toolkit<2.0"], True)


INNOCENT = {
    "import kit\nkit.keeps()": "No release of toolkit that was tried has `kit.keeps`. Did you mean",
    "import kit\nclass Client: ...\nClient().send()": "`Client` is your own class.",
    "import kit\ndef fetch(url): ...\nfetch('', proxies=1)": "`fetch` is your own code.",
    "import kit\ndef mine(): ...\nkit.relay(mine, typo=1)": "`mine` is your own code.",
    "import kit\ndef mine(): ...\nkit.always(mine)": "`mine` is your own code.",
    "import kit\ndef mine(): ...\nkit.fresh(mine)": "`mine` is your own code.",
    "import kit\nkit.get('', nonsense=1)": "No release of toolkit that was tried has",
    "import kit\nkit.tag(color=1)": "Did you mean `colour`?",
    "import kit\nkit.fetch()": "No release of toolkit that was tried has",
    "import kit\nkit.keep().send()": "The value is a `NoneType`",
    "import kit\nimport not_here": "`not_here` is not installed",
    "import kit\ntry: from kit import later\nexcept ImportError: {}['a']": "not about a missing",
}


@pytest.mark.parametrize("code", INNOCENT)
def test_what_is_no_change_of_api_is_not_blamed_on_a_package(user, code):
    answer = explained(user, INSTALL + failing(user, code))
    [error] = answer["unexplained"]
    assert (answer["causes"], error["checked"]) == ([], True)
    assert INNOCENT[code] in error["reason"]
    assert error["command"].startswith("apiwitness bisect toolkit --bad ")
    assert error["command"].endswith(" --command 'python app.py'")


@pytest.mark.parametrize(
    ("log", "suggested"),
    [
        ("FAILED tests/a-b.py::T::t - ValueError: no", "pytest tests/a-b.py::T::t"),
        ("FAILED --basetemp=x.py::t - ValueError: no", None),
        ("FAILED @options.py - ValueError: no", None),
        ("FAILED $(id)%PATH%.py - ValueError: no", None),
        ('File "-cprint(1)#.py", line 1, in <module>\nValueError: no', None),
        (
            'File "my app.py", line 1, in <module>\n'
            'File "/v/site-packages/--trust/a.py", line 1, in g\nValueError: no',
            "python 'my app.py'",
        ),
    ],
)
def test_text_from_a_log_is_never_an_option_of_the_suggested_command(user, log, suggested):
    [error] = explained(user, f"{INSTALL}{log}\n")["unexplained"]
    words = shlex.split(error["command"])
    assert words[-2:] == (["--command", suggested] if suggested else [])
    assert "--trust" not in words


def traceback(*frames):
    lines = (f'  File "{file}", line 1, in {function}\n    work()\n' for file, function in frames)
    return f"Traceback (most recent call last):\n{''.join(lines)}ValueError: no\n"


CASE = ("/ci/tests/test_a.py", "test_it")
RERUNS = {
    "python -m unittest tests.test_a.T.test_it": "ERROR: test_it (tests.test_a.T.test_it)\n"
    + traceback(CASE),
    "python -m unittest discover -s tests -k test_a.T": "ERROR: test_it (test_a.T)\n"
    + traceback(CASE),
    "python tests/test_a.py T.test_it": "ERROR: test_it (__main__.T.test_it)\n" + traceback(CASE),
    "python -m unittest tests.test_a": "ERROR: test_a (unittest.loader._FailedTest.test_a)\n"
    + traceback(("/usr/lib/python3.11/unittest/loader.py", "_find"), (CASE[0], "<module>")),
    "python -m tool": traceback(
        ("<frozen runpy>", "_run_module_as_main"),
        ("<frozen runpy>", "_run_code"),
        ("/ci/tool/__main__.py", "<module>"),
    ),
    "pytest tests/test_a.py::T::test_it": "____ T.test_it[1] ____\napi/tests/test_a.py:1: in test_it\n"
    "    work()\nE   ValueError: no\n=== short test summary info ===\n"
    "FAILED api/tests/test_a.py::T::test_it[1]\n",
    None: traceback(("/v/bin/gunicorn", "<module>"), ("/ci/tool/__main__.py", "handle")),
}


@pytest.mark.parametrize("command", RERUNS)
def test_the_suggested_command_runs_what_failed(user, command):
    for file in ("tests/test_a.py", "tool/__main__.py"):
        user.write(file, "work()")
    [error] = explained(user, INSTALL + RERUNS[command])["unexplained"]
    assert shlex.split(error["command"])[-1:] == [command] * bool(command)
    assert error["own_lines"][0]["place"] in ("tests/test_a.py:1", "tool/__main__.py:1")


def test_the_users_module_of_a_packages_name_is_not_the_package(user):
    user.write("kit.py", "")
    [error] = explained(user, INSTALL + failing(user, "import kit\nkit.old"))["unexplained"]
    assert error["reason"] == "`kit` is your own module, in `kit.py`."


def test_the_report_says_what_to_write_and_what_to_pin(user):
    log = failing(user, "import kit\nkit.old()", in_ci=True)
    stamped = "".join(
        f"2026-01-02T03:04:05.678Z {line}\r\n" for line in (INSTALL + log * 3).split("\n")
    )
    user.write("ci.log", stamped.encode("utf-16"))
    result = user.cli("explain", "ci.log")
    assert result.code == 0
    for words in (
        "toolkit 2.0 removed kit.old",
        "app.py:2, 3 times",
        "Last good: 1.1. First bad: 2.0.",
        "Write kit.new instead.",
        "with the pin toolkit<2.0",
        "ci.log, a CI log: 2 packages",
    ):
        assert words in result.words


def test_a_bare_class_name_is_searched_for_in_the_environment(user):
    log = failing(user, "import kit\nclient = kit.Client()\nclient.send()", in_ci=True)
    [cause] = explained(user, INSTALL + log)["causes"]
    assert (cause["path"], cause["first_bad"]) == ("kit.Client.send", "2.0")
    assert cause["assumed"] == ["The message says only `Client`, which was taken for toolkit's."]


def test_a_name_that_has_yet_to_arrive(user):
    [cause] = explained(user, failing(user, "from kit import later"))["causes"]
    assert [cause[key] for key in ("last_good", "first_bad", "arrives_in", "pin")] == [
        None,
        None,
        "3.0",
        "toolkit>=3.0",
    ]


@pytest.mark.parametrize(
    ("call", "path"),
    [
        ("kit.get('', verify=1)", "kit.get"),
        ("kit.Session(verify=1)", "kit.Session"),
        ("one = kit.Session()\none.post(verify=1)", "kit.Session.post"),
        ("one = kit.File()\none.open(verify=1)", "kit.File.open"),
        ("kit.Plain(verify=1)", "kit.Plain"),
    ],
)
def test_a_keyword_that_has_yet_to_arrive_wherever_it_is_refused(user, call, path):
    [cause] = explained(user, INSTALL + failing(user, f"import kit\n{call}"))["causes"]
    assert (brief(cause), cause["pin"]) == (f"keyword {path} verify", "toolkit>=3.0")


def test_a_later_release_that_may_take_the_keyword_is_not_ruled_out(user):
    log = INSTALL + failing(user, "import kit\nkit.loose(verify=1)")
    [error] = explained(user, log)["unexplained"]
    assert not error["checked"]
    assert "Whether 3.0 has it could not be seen, since it takes any keyword" in error["reason"]


def test_a_callback_is_traced_without_the_users_code(user):
    log = failing(user, "import kit\ndef mine(item): ...\nkit.each(mine)", in_ci=True)
    words = user.cli("explain", stdin=INSTALL + log).words
    assert "toolkit 2.0 changed the arguments that kit.each passes to a callback" in words
    assert "kit.each calls callback(1, index=0). Make mine take the keyword index." in words


def test_a_call_from_one_package_to_another_is_no_callback(user):
    user.wheel("caller", "1.0", "import kit\ndef go(): kit.keep()")
    with zipfile.ZipFile(
        user.wheel("caller", "2.0", "import kit\ndef go(): kit.keep(x=1)")
    ) as wheel:
        wheel.extractall(user.site)
    log = failing(user, "import caller\ncaller.go()")
    answer = explained(user, f"Successfully installed caller-2.0 toolkit-2.1\n{log}")
    assert answer["causes"] == []


def test_a_failing_dependency_is_named_with_its_release_that_copes(user):
    [cause] = explained(user, failing(user, "import plug"))["causes"]
    assert (cause["package"], cause["places"]) == ("toolkit", ["plug/__init__.py:1"])
    assert [cause["dependent"][key] for key in ("name", "version", "copes")] == [
        "plug",
        "1.0",
        "1.2",
    ]


def test_where_the_release_comes_from(user):
    log = failing(user, "from kit import old", in_ci=True)
    user.write("requirements.txt", "toolkit<3")
    [cause] = explained(user, log)["causes"]
    assert (cause["installed"], cause["first_bad"]) == (None, "2.0")
    assert "so 2.1 was tried, the newest that is declared" in cause["assumed"][0]

    user.write("old.txt", "toolkit==1.0")
    answer = explained(user, INSTALL + log, "--env", "old.txt")
    assert answer["unexplained"][0]["reason"] == "toolkit 1.0 has `kit.old`."

    (user.folder / ".venv/lib/python3/site-packages/toolkit-1.0.dist-info").mkdir(parents=True)
    [cause] = explained(user, log)["causes"]
    assert cause["assumed"][0].startswith("toolkit 1.0 in .venv does not explain it, so 2.1")


def test_a_package_that_only_has_the_modules_name_is_called_a_guess(user):
    for version, code in {"1.0": "def old(): ...", "2.0": ""}.items():
        user.wheel("stranger", version, code)
    [cause] = explained(user, "ImportError: cannot import name 'old' from 'stranger'")["causes"]
    assert "you depend on stranger, so the package is a guess" in cause["assumed"][-1]


def test_a_package_that_cannot_be_had_is_not_called_innocent(user):
    log = "Successfully installed far-1.0\nImportError: cannot import name 'a' from 'far'"
    [error] = explained(user, log)["unexplained"]
    assert (error["checked"], "far 1.0 could not be seen" in error["reason"]) == (False, True)


def test_input_without_an_error(user):
    assert "is empty" in user.cli("explain", stdin="\n").error
    assert "Cannot read absent.log" in user.cli("explain", "absent.log").error
    assert "Only one input" in user.cli("explain", "--env", "-", stdin="a").error
    result = user.cli("explain", stdin="3 passed")
    assert (result.code, result.words[:22]) == (3, "No traceback was found")


def test_drift_traces_the_traceback_in_its_log(user):
    user.write("ci.log", INSTALL + failing(user, "import plug", in_ci=True))
    user.write("good.txt", "plug==1.0\ntoolkit==1.0")
    result = user.ask("drift", "good.txt", "ci.log")
    assert (result.code, result.json["pins"]) == (1, ["toolkit==1.1"])
    assert [(brief(c), c["first_bad"]) for c in result.json["causes"]] == [("name kit.old", "2.0")]


def test_from_python_and_over_mcp(user):
    log = failing(user, "from kit import old")
    user.write("apiwitness.toml", f"no_index = true\nfind_links = ['{user.wheels}']")
    project = PublicProject(user.folder, store=user.store, cache=user.cache)
    assert project.explain(piped=log.encode()).causes[0].replacement == "kit.new"

    async def talk():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "apiwitness", "mcp"], env=user.env, cwd=user.folder
        )
        async with Client(server) as client:
            return await client.call_tool("explain_traceback", {"log": log})

    assert "toolkit 2.0 removed `kit.old`" in asyncio.run(talk()).content[0].text


def test_a_declared_release_that_cannot_be_seen_does_not_end_the_search(user):
    for version, code in {"1.0": "import absent", "2.0": "def old(): ...", "3.0": ""}.items():
        user.wheel("tiny", version, code)
    user.write("requirements.txt", "tiny==1.0")
    error = "ImportError: cannot import name '{}' from 'tiny'"
    [cause] = explained(user, error.format("old"))["causes"]
    assert (cause["last_good"], cause["first_bad"], cause["installed"]) == ("2.0", "3.0", None)
    [other] = explained(user, error.format("never"))["unexplained"]
    assert (other["checked"], "tiny 1.0 could not be seen" in other["reason"]) == (False, True)
