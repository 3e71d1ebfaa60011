"""Each marked line must get exactly that finding, and every other line none.

A mark is `# KIND RELEASE…`, with `?` after the kind where the finding is only risky.
"""

import pytest

from tests.support.checking import check_files, marked_findings, marks_in
from tests.support.witnesses import snapshot_of

FILES = {
    "names.py": """
        import lib, lib as alias
        import lib.contrib  # missing-module 2.0
        from lib.contrib import fix  # missing-module 2.0
        from lib import (
            Agent,
            OldAgent,  # missing-name 2.0
            ExcelParser,  # missing-name 1.0
        )
        import lib_runtime.thing
        from ..lib import Invented
        OldAgent(), fix()
        alias.Redis  # missing-name 2.0
        lib.Invented.deep.er  # missing-name 1.0 2.0
        lib.Mode.BYPASS  # missing-name 2.0
        lib.Mode.ASK.value
        getattr(lib, "OldAgent")  # missing-name 2.0
        def inside():
            from lib import Redis  # missing-name 2.0
        def shadowed(lib):
            lib.Invented
        [lib.Invented for lib in ()], lambda lib: lib.Invented
    """,
    "calls.py": """
        import lib
        from lib import Agent, Config
        Agent("a", proxies={})  # unknown-keyword 2.0
        Agent("a", True)  # too-many-positionals 2.0
        Agent()  # missing-argument 1.0 2.0
        Agent("a", name="b")  # duplicate-argument 1.0 2.0
        Agent(*names), Agent(**options)
        Agent(**options, sandbox=1)  # unknown-keyword 1.0 2.0
        lib.load("a")  # missing-argument 2.0
        lib.Integer(missing=0)  # unknown-keyword 2.0
        lib.Integer(default=0), lib.anything(whatever=1)
        lib.send(timeout=1)  # unknown-keyword? 2.0
        lib.connect("host", "sesame")  # positional-rebound 2.0
        lib.connect("host", user)  # positional-rebound 1.0
        lib.connect("host", None), lib.connect("host", password="sesame")  # positional-rebound? 2.0
        Config(max_iter=3)  # dropped-keyword 1.0 2.0
        Config(role="tool")  # rejected-literal 2.0
        Config(max_iters="3"), Config(role="user")
        Config(max_iters=None)  # rejected-literal 1.0 2.0
        lib.Mode("bypass")  # rejected-literal 2.0
        lib.ExcelParser().parse(whatever=1)  # missing-name 1.0
        lib.Store()  # abstract-class 1.0 2.0
        lib.start()  # deprecated? 2.0
        kind = Agent
        kind("a", proxies={})  # unknown-keyword 2.0
        Agent.__exit__(Agent("a")), Agent.__enter__(Agent("a"), 1)  # too-many-positionals 1.0 2.0
    """,
    "instances.py": """
        import asyncio, lib
        from typing import Optional
        agent = lib.Agent("a")
        agent.memory  # missing-name 2.0
        agent.config.max_iter
        agent.invented  # missing-name 1.0 2.0
        agent.config.model_dump()
        agent.mine = 1
        agent.mine
        lib.make().memory  # missing-name 2.0
        with lib.Agent("a") as entered:
            entered.memory  # missing-name 2.0
        def annotated(one: lib.Agent, other: "Optional[lib.Agent]", model: lib.Model):
            one.memory  # missing-name 2.0
            other.memory  # missing-name 2.0
            model.url
        def narrowed(thing: lib.Model):
            if isinstance(thing, dict):
                thing.keys()
        def reassigned(flag):
            thing = lib.Agent("a")
            if flag:
                thing = other()
            thing.whatever
        def build():
            return lib.Agent("a")
        build().memory  # missing-name 2.0
        class Service:
            def use(self):
                self.agent.memory  # missing-name 2.0
            def __init__(self):
                self.agent = lib.Agent("a")
        async def talk():
            agent.reply("hi")  # missing-await 1.0 2.0
            forgotten = agent.reply("hi")  # missing-await 1.0 2.0
            print(forgotten.text)
            (await agent.reply("hi")).txt
            later = agent.reply("hi")
            await later
            if later:
                either = agent.reply("a")
            else:
                either = agent.reply("b")
            await either
            await asyncio.gather(agent.reply("hi"))
            if agent.count() > 1:  # missing-await 2.0
                await agent.count()  # needless-await 1.0
    """,
    "subclasses.py": """
        import lib
        class Mine(lib.Agent):
            def __init__(self):
                super().__init__("a", proxies={})  # unknown-keyword 2.0
                self.own = 1
            def on_start(self):  # stale-override? 2.0
                self.own, self.helper(), self.later
                return self.memory  # missing-name 2.0
            def helper(self): ...
            def count(self): ...  # override-mismatch? 2.0
        class Further(Mine):
            later = 1
        class Plain(lib.Agent): ...
        Plain("a", proxies={})  # unknown-keyword 2.0
        class Disk(lib.Store):  # abstract-method 2.0
            def get(self): ...
        class Unfinished(lib.Store): ...
        class Wider(lib.Config):
            depth: int = 0
        Wider(depth=1)
        from elsewhere import Mixin
        class Mixed(lib.Agent, Mixin):
            def use(self):
                self.from_mixin
    """,
    "guards.py": """
        import contextlib, importlib.metadata, sys, lib, pytest
        from typing import TYPE_CHECKING
        from packaging.version import Version
        try:
            from lib import ExcelParser
            HAS_PARSER = True
        except ImportError:
            ExcelParser = None
            HAS_PARSER = False
        try:
            from lib.tools import Redis
        except ImportError:
            from lib import Redis
        Redis().invented  # missing-name 1.0 2.0
        try:
            from lib import OldAgent  # missing-name 2.0
        except ImportError as error:
            raise SystemExit("too new") from error
        try:
            from lib import OldAgent  # missing-name 2.0
        except ModuleNotFoundError:
            pass
        try:
            lib.Agent("a", proxy=1)
        except TypeError:
            lib.Agent("a", proxies=1)
        try:
            lib.OldAgent()  # missing-name? 2.0
        except Exception:
            pass
        if HAS_PARSER:
            lib.load("a", "utf-8")
        if ExcelParser is None:
            lib.load("a")
        if hasattr(lib, "OldAgent"):
            lib.OldAgent, lib.Redis
        else:
            lib.ExcelParser
        hasattr(lib, "OldAgent") and lib.OldAgent()
        getattr(lib, "OldAgent", None)
        if Version(lib.__version__) >= Version("2"):
            lib.ExcelParser
            lib.OldAgent  # missing-name 2.0
        IS_OLD = int(importlib.metadata.version("lib").split(".")[0]) < 2
        lib.OldAgent if IS_OLD else lib.ExcelParser
        if lib.__version__.startswith("1."):
            lib.OldAgent
        if sys.platform == "linux":
            lib.OldAgent  # missing-name 2.0
        def early():
            if not HAS_PARSER:
                return
            lib.ExcelParser
        with contextlib.suppress(AttributeError):
            lib.OldAgent
        @pytest.mark.skipif(IS_OLD, reason="needs 2")
        def test_new():
            lib.ExcelParser
            with pytest.raises(TypeError):
                lib.Agent()
        if TYPE_CHECKING:
            from lib import Redis as Typed  # missing-name? 2.0
        lib.OldAgent  # apiwitness: ignore
        lib.OldAgent  # apiwitness: ignore[deprecated]  # missing-name 2.0
    """,
    "strings.py": """
        import importlib, lib
        from unittest import mock
        from unittest.mock import patch
        patch("lib.Agent.on_start")  # missing-name 2.0
        mock.patch.object(lib.Agent, "on_start")  # missing-name 2.0
        patch("lib.Agent.on_start", create=True), patch("lib.warnings.warn"), patch("other.thing")
        importlib.import_module("lib.contrib")  # missing-module 2.0
        def test(monkeypatch):
            monkeypatch.setattr("lib.OldAgent", None)  # missing-name 2.0
    """,
    "star.py": """
        from lib import *
        OldAgent  # missing-name 2.0
        Agent("a", proxies={})  # unknown-keyword 2.0
        from_somewhere_else
    """,
    "app/__init__.py": "from .compat import Agent as Exported",
    "app/compat.py": """
        from lib import Agent
        try:
            from lib import ExcelParser
            NEW = True
        except ImportError:
            NEW = False
    """,
    "app/main.py": """
        import lib
        from . import Exported, compat
        from app.compat import NEW, ExcelParser
        Exported("a", proxies={})  # unknown-keyword 2.0
        compat.Agent("a").memory  # missing-name 2.0
        if NEW:
            lib.ExcelParser
    """,
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return check_files(tmp_path_factory.mktemp("code"), FILES, installed="1.0")


@pytest.mark.parametrize("name", FILES)
def test_findings_are_exactly_the_marked_ones(result, name):
    assert marked_findings(result, name) == marks_in(FILES[name])


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("alias.Redis", "It is last in 1.0. Did you mean `lib.tools.Redis`?"),
        ("ExcelParser,", "It arrives in 2.0."),
        ('Agent("a", proxies', "It is last in 1.0. Did you mean `proxy`?"),
        ("Config(max_iter=", "No release that was tried has it. Did you mean `max_iters`?"),
        ('Agent("a", True)', "Pass `verbose=` by keyword."),
        ('lib.connect("host", "sesame")', "Pass it as `password=`."),
        ("lib.start()", "Use run()."),
    ],
)
def test_a_finding_says_what_to_write(result, source, hint):
    assert next(f.hint for f in result.findings if f.source.startswith(source)) == hint


@pytest.mark.parametrize("baseline", ["1.0", "2.0"])
def test_a_position_is_not_rebound_if_its_old_name_only_feeds_the_new(baseline, tmp_path):
    old = "def fold(data, newshape): ...\ndef cut(data, size): ..."
    new = """
        def fold(data, shape=None, *, newshape=None):
            if newshape is not None:
                shape = newshape
        def cut(data, start=None, *, size=None): return data[start:size]
    """
    releases = [
        snapshot_of({"lib/__init__.py": t}, version=v) for t, v in [(old, "1.0"), (new, "2.0")]
    ]
    files = {"use.py": "import lib\nlib.fold([], 2)\nlib.cut([], 2)"}
    found = check_files(tmp_path, files, releases, installed=baseline).findings
    assert [(f.kind, f.path) for f in found] == [("positional-rebound", "lib.cut")]


@pytest.mark.parametrize(
    ("note", "hint"), [("2.2.0", "Since 2.2.0."), ("2.2\n   Use new.", "Since 2.2. Use new.")]
)
def test_the_version_in_a_docstrings_note_is_part_of_a_sentence(note, hint, tmp_path):
    text = f"Do it.\n\n.. deprecated:: {note}"
    release = snapshot_of({"lib/__init__.py": f"def old(): {text!r}"})
    (found,) = check_files(tmp_path, {"use.py": "import lib\nlib.old()"}, [release]).findings
    assert found.hint == hint


def test_it_says_how_much_it_could_check(result):
    assert (result.verdicts, result.uses.files) == (["incompatible"] * 2, len(FILES))
    assert result.uses.checked > 10 * result.uses.unresolved > 0


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("class Meta(type): ...\nclass Base(metaclass=Meta):", [7]),
        ("class Base:\n    def __init_subclass__(cls): ...", [7]),
        ("class Base:", [5, 6, 7]),
    ],
)
def test_a_base_may_make_parameters_of_a_subclasss_annotations(base, expected, tmp_path):
    release = snapshot_of({"lib/__init__.py": f"{base}\n    def __init__(self): ..."})
    code = """import lib
class Named(lib.Base):
    name: str
class Person(Named): ...
Person(name='a')
Person('a')
Person(strict=True)
"""
    found = check_files(tmp_path, {"use.py": code}, [release], installed="1.0").findings
    assert [finding.line for finding in found] == expected


def test_these_calls_work_or_never_run(tmp_path):
    old = "class Frame:\n    def lazy(self): ...\ndef leave(): ...\ndef gone(): ..."
    new = """
        from typing import NoReturn
        class Left(Exception): ...
        class Frame:
            def lazy(self): ...
        def leave() -> NoReturn: raise Left()
        def gone() -> NoReturn: raise RuntimeError('Use another.')
    """
    releases = [
        snapshot_of({"lib/__init__.py": t}, version=v) for t, v in [(old, "1.0"), (new, "2.0")]
    ]
    code = """
        import lib, pytest, unittest
        class Mine(lib.Frame):
            @classmethod
            def of(cls, frame):
                super().lazy(frame)
            def again(self, frame):
                super().lazy(frame)  # too-many-positionals 1.0 2.0
        lib.leave()
        lib.gone()  # only-raises 2.0
        @pytest.mark.skipif(True, reason="old")
        def test_skipped(): lib.absent
        @unittest.skipUnless(False, "old")
        def test_skipped_too(): lib.absent
        @pytest.mark.skipif(False, reason="never")
        def test_run(): lib.absent  # missing-name 1.0 2.0
    """
    result = check_files(tmp_path, {"test_use.py": code}, releases, installed="1.0")
    assert marked_findings(result, "test_use.py") == marks_in(code)


@pytest.mark.parametrize(
    ("returned", "count"),
    [("int | Awaitable[int]", 0), ("list[int | str] | None", 1), ("dict[str, list[int]]", 1)],
)
def test_an_await_is_needless_only_if_no_member_of_a_union_takes_it(returned, count, tmp_path):
    new = f"from typing import Awaitable\ndef size() -> {returned}: ..."
    releases = [
        snapshot_of({"lib/__init__.py": text}, version=version)
        for text, version in [("async def size(): ...", "1.0"), (new, "2.0")]
    ]
    files = {"use.py": "import lib\nasync def f(): await lib.size()"}
    assert len(check_files(tmp_path, files, releases).findings) == count
