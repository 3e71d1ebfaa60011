"""A finding is breaking only on certain grounds, and what is not followed is counted."""

import pytest

from apiwitness.analysis.flow.codebase import read_codebase
from tests.support.checking import check_files, marked_findings, marks_in
from tests.support.witnesses import snapshot_of

SHARED = """
import sys
__version__ = "{version}"
VERSION = tuple(map(int, __version__.split(".")))
class Column:
    def __get__(self, instance, owner): return "text"
    {old}def render(self): ...
class Option:
    size = 0
    {old}def render(self): ...
class Collecting(type):
    def __getattr__(cls, name):
        if name == "served": return 1
        raise AttributeError(name)
class Model(metaclass=Collecting): ...
class Table:
    title = Column()
    def __getattr__(self, name): return 1
    {old}from_rows = classmethod(lambda cls: None)
class Pen:
    def __init__(self, width=1): ...
    def render(self): ...
    def copy(self) -> "Pen": return self
    def draw(self{smooth}): ...
    colour = property(lambda self: 0, {{"1.0": print}}.get("{version}"))
    {old}def textsize(self): ...
    {old}def shared(self): ...
    {old}def upper(self): ...
    {old}def __enter__(self): return self
    {old}def __exit__(self, *error): ...
class Hook:
    def run(self): self.describe(1{context})
    def describe(self, value{context}): ...
class Route:
    tags: list
    {old}def __init__(self): self.tags = []
    {new}def __init__(self): _fill(self)
def _fill(route): route.tags = []
class Shape:
    def __new__(cls, **options): return super().__new__(Round if "radius" in options else cls)
    def __init__(self): ...
class Round(Shape):
    def __init__(self, radius): ...
def start():
    import lib
    lib.outbox = []
def untyped(): return eval("Pen()")
def load(text{loader}): ...
def retired(): {retired}
def option(**settings): return eval("dict")(**settings)
{old}def old(): ...
{new}def new(): ...
{old}from . import util
"""


def release(version, **parts):
    files = {
        "lib/__init__.py": SHARED.format(version=version, **parts),
        "lib/util.py": "def helper(): ...",
        "lib/extra.py": "import not_installed\ndef fancy(): ...",
        "lib/site.py": "class Page: ...\nif not vars().get('ready'): raise RuntimeError('set me up')",
    }
    return snapshot_of(files, version=version)


@pytest.fixture(scope="module")
def releases():
    raising = "raise RuntimeError('it was removed')"
    return (
        release("1.0", old="", new="# ", smooth=", smooth=0", context="", loader="", retired="..."),
        release(
            "2.0",
            old="# ",
            new="",
            smooth="",
            context=", context=None",
            loader=", loader",
            retired=raising,
        ),
    )


FILES = {
    "descriptors.py": """
        import lib
        class Sign:
            text = lib.Column()
            pen = lib.Pen()
            load = lib.load
            def use(self):
                self.text.render(), self.text.upper(), self.load(1, 2, 3)
                self.pen.textsize()  # missing-name 2.0
        class Row(lib.Model):
            size = lib.Option()
            def __new__(cls):
                return super().__new__(cls)
            def use(self):
                self.size.bit_length(), self.made_by_the_metaclass, Row.objects
        lib.Table().title.lower(), lib.Model.served, lib.Table().anything
        lib.Table.from_rows()  # missing-name 2.0
    """,
    "inferred.py": """
        import lib, plugin
        def wrong() -> lib.Pen: ...
        wrong().loc, wrong().draw(colour=1)
        wrong().draw(smooth=1)  # unknown-keyword 2.0
        lib.Pen().invented  # missing-name 1.0 2.0
        extended = lib.Pen(2)
        class Quill(lib.Pen):
            def sharpen(self):
                self.copy().sharpen()
        lib.option(help="Passed on.")
        lib.Shape(radius=1), lib.outbox
        lib.retired()  # only-raises 2.0
        with lib.Pen():  # wrong-protocol 2.0
            pass
        app = lib.Hook()
        plugin.install(app)
        app.added_by_the_plugin
        class Mine(lib.Hook):
            def describe(self, value): ...  # override-mismatch 2.0
        lib.util.helper()  # missing-name 2.0
    """,
    "values.py": """
        import json, lib
        def branch(more):
            pen = lib.Pen()
            if more:
                pen = pen.copy()
            pen.draw(smooth=1)  # unknown-keyword 2.0
        READERS = {"json": json.loads, "lib": lib.load}
        READERS["lib"]("a")  # missing-argument 2.0
        READERS["json"]("a")
        first, second = lib.Pen(), lib.Table()
        first.draw(smooth=1), second.draw(smooth=1)  # unknown-keyword 2.0
        for each in [lib.Pen(), lib.Pen(2)]:
            each.draw(smooth=1)  # unknown-keyword 2.0
        class Sheet:
            pen = None
            @classmethod
            def prepare(cls):
                cls.pen = lib.Pen()
            def use(self):
                self.pen.draw(smooth=1)  # unknown-keyword 2.0
    """,
    "names.py": """
        import lib, other
        def width(pen):
            pen.textsize()  # missing-name? 2.0
            pen.upper(), pen.shared(), pen.draw()
        lib.untyped().textsize()  # missing-name? 2.0
        other.Thing().shared()
        other.packages.lib.Pen().draw(smooth=1)  # unknown-keyword? 2.0
        other.integrations.lib.Instrumentor, other._vendor.lib.old
    """,
    "assigning.py": """
        import lib
        pen = lib.Pen()
        lib.Route().tags
        pen.anything = lib.setting = 1
        pen.colour = 1  # read-only 2.0
        lib.Pen.colour = 1
        def paint(other: lib.Pen):
            other.colour += 1  # read-only 2.0
        try:
            pen.colour = 2
        except AttributeError:
            pass
        class Holder:
            def __init__(self):
                self.colour = pen.colour
        def make():
            return Holder()
        make().colour = 3
    """,
    "names_in_a_helper.py": """
        import os
        def width(pen):
            pen.textsize()  # missing-name? 2.0
    """,
    "names_of_another.py": """
        import other
        def width(font):
            font.textsize()
    """,
    "probing.py": """
        import lib, other, pytest, re
        from typing import TYPE_CHECKING
        if "new" in vars(lib):
            lib.new, lib.old  # missing-name 2.0
        if "smooth" in lib.Pen.draw.__code__.co_varnames:
            lib.Pen().draw(smooth=1)
        if other.is_available("lib", ">=2") or False:
            lib.new
        if re.match("2", lib.__version__):
            lib.new
        match lib.VERSION[0]:
            case 2:
                lib.new
        try:
            chosen = lib.new  # missing-name? 1.0
        except Exception:
            chosen = lib.old
        if False:
            lib.invented
        if not TYPE_CHECKING:
            lib.old  # missing-name 2.0
        else:
            lib.new  # missing-name? 1.0
        lib.polyfilled = lib.option = print
        from lib import polyfilled
        lib.option(1, 2)
        needs_two = pytest.mark.skipif(lib.VERSION < (2,), reason="")
        @needs_two
        def test_new():
            lib.new, lib.old  # missing-name 2.0
        @pytest.mark.xfail
        def test_wish():
            lib.invented
        pytestmark = [needs_two]
        def test_all():
            lib.new
    """,
    "filters.py": """
        import inspect, lib
        def helper(x): return lib.old()  # missing-name 2.0
        [x for x in dir(lib) if not x.startswith("_") and helper(x)]
        def each(names):
            [lib.old for x in lib.untyped() if hasattr(x, "a")]  # missing-name 2.0
            [lib.old for x in lib.untyped() if getattr(x.part, "a", None)]  # missing-name 2.0
            [lib.old for x in names if hasattr(lib, x)]  # missing-name 2.0
            [lib.old for x in names if x in dir(lib)]  # missing-name 2.0
            for parameter in inspect.signature(lib.Pen.draw).parameters.values():
                if parameter.name != "self":
                    lib.old  # missing-name 2.0
                if parameter.name == "smooth":
                    lib.Pen().draw(smooth=1)
            for module in (lib,):
                if hasattr(module, "old"):
                    lib.old
    """,
    "app/__init__.py": "",
    "app/compat.py": """
        import lib, packaging.version
        PARTS = tuple(int(part) for part in lib.__version__.split(".")[:2])
        CURRENT = packaging.version.parse(lib.__version__)
        SCORE = lib.VERSION[0] * 100 + lib.VERSION[1]
        try:
            major, minor = lib.VERSION
        except Exception:
            IS_OLD = False
        else:
            IS_OLD = bool((major, minor) < (2, 0))
        def is_new():
            return PARTS >= (2, 0)
        if is_new():
            from . import modern
    """,
    "app/modern.py": """
        from lib import new
        from lib import old  # missing-name 2.0
    """,
    "app/guards.py": """
        import os, sys, lib
        from packaging.version import Version
        from .compat import CURRENT, IS_OLD, PARTS, SCORE, is_new
        if PARTS >= (2, 0):
            lib.new, lib.old  # missing-name 2.0
        if PARTS[0] < 2 and os.environ:
            lib.old, lib.new  # missing-name 1.0
        if CURRENT >= Version("2"):
            lib.new, lib.old  # missing-name 2.0
        if IS_OLD:
            lib.old, lib.new  # missing-name 1.0
        if SCORE >= 200:
            lib.new
        def _modern():
            lib.new, lib.old  # missing-name 2.0
        def _probe():
            from lib import new
        def choose():
            if is_new():
                _modern()
            try:
                _probe()
            except ImportError:
                pass
        if sys.version_info < (3, 8) or sys.platform == "sunos5":
            lib.invented
        if not sys.platform.startswith("aix"):
            lib.invented  # missing-name 1.0 2.0
    """,
}


@pytest.fixture(scope="module")
def result(tmp_path_factory, releases):
    return check_files(tmp_path_factory.mktemp("grounds"), FILES, releases)


@pytest.mark.parametrize("name", FILES)
def test_findings_are_exactly_the_marked_ones(result, name):
    assert marked_findings(result, name) == marks_in(FILES[name])


def test_each_finding_names_its_grounds(result):
    grounds = {finding.source.partition("  #")[0]: finding.grounds for finding in result.findings}
    assert grounds["lib.Pen().invented"] == "direct"
    assert grounds["wrong().draw(smooth=1)"] == "inferred"
    assert grounds["pen.textsize()"] == "name"


ANNOTATED = {"a.py": "import lib\ndef f(pen: lib.Pen):\n    pen.draw(smooth=1)"}


def test_an_inferred_failure_needs_a_release_on_which_it_works(tmp_path, releases):
    old, new = releases
    alone = check_files(tmp_path, ANNOTATED, [new])
    assert (alone.findings, alone.uses.unresolved) == ([], 1)
    for installed in (None, "1.0"):
        (finding,) = check_files(tmp_path, {}, [new], installed=installed, baseline=old).findings
        assert (finding.severity, finding.releases) == ("breaking", ("2.0",))
        assert finding.hint == "It is from an older release: 1.0 has it."
    (finding,) = check_files(tmp_path, {}, releases, installed="2.0").findings
    assert finding.severity == "risky"


def test_a_version_attribute_that_is_gone_is_missing(tmp_path, releases):
    files = {"a.py": "import lib\nNEW = int(lib.__version__.split('.')[0]) >= 2"}
    result = check_files(tmp_path, files, [releases[0], snapshot_of("", version="2.0")])
    assert [(f.path, f.releases) for f in result.findings] == [("lib.__version__", ("2.0",))]


@pytest.mark.parametrize(
    "line",
    [
        "lib.Table()['a'].size_of()",
        "[row.size_of() for row in lib.Table()]",
        "a, b = lib.Table(); a.size_of()",
        "def f(table): ...\nf(lib.Table())",
        "def f(tables): tables.append(lib.Table())",
        "def f(tables): tables['a'] = lib.Table()",
        "def f():\n    global table; table = lib.Table()",
        "def f(): yield lib.Table()",
        "def f(tables: list[lib.Table]): tables[0].size_of()",
        "import copy; copy.copy(lib.Table()).size_of()",
        "import functools; functools.partial(lib.load, 1)()",
        "def f(name): getattr(lib, name)()",
        "def f(flag): (lib.Table() if flag else lib.Pen()).size_of()",
    ],
)
def test_a_value_that_is_lost_is_counted_and_listed(tmp_path, releases, line):
    result = check_files(tmp_path, {"a.py": f"import lib\n{line}"}, releases)
    assert (result.findings, result.uses.unresolved) == ([], 1)
    assert [(use.file, use.source) for use in result.unfollowed] == [
        ("a.py", line.split("\n")[-1].strip())
    ]


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"b.py": "from lib.extra import fancy"}, "unknown"),
        ({"b.py": "def optional():\n    from lib.extra import fancy"}, "compatible"),
        ({"b.py": "from lib.extra import fancy", "c.py": "def f():\n    import b"}, "compatible"),
        ({"b.md": "```python\nfrom lib.extra import fancy\n```"}, "compatible"),
        ({"p/__init__.py": "", "p/b.py": "from lib.extra import fancy"}, "unknown"),
        ({"p/__init__.py": "", "p/b.py": "from lib.site import Page"}, "compatible"),
        ({"p/__init__.py": "from . import b", "p/b.py": "from lib.site import Page"}, "unknown"),
    ],
)
def test_what_was_not_checked_decides_only_if_it_is_needed(tmp_path, releases, files, verdict):
    result = check_files(tmp_path, {"a.py": "import lib\nlib.Pen()", **files}, releases)
    assert result.verdicts == [verdict] * 2
    assert [finding.kind for finding in result.findings] == ["not-checked"]


def test_a_module_that_needs_setting_up_says_how(tmp_path, releases):
    (finding,) = check_files(tmp_path, {"a.py": "from lib.site import Page"}, releases).findings
    assert "`setup`" in finding.hint


def test_another_package_imports_the_submodules_of_its_alias(tmp_path):
    files = ({"lib/__init__.py": "", "lib/util.py": f"def retry({p}): ..."} for p in ("old", ""))
    pair = [snapshot_of(each, version=f"{n}.0") for n, each in enumerate(files, 1)]
    use = {"a.py": "import other\nother.packages.lib.util.retry(old=1)"}
    (finding,) = check_files(tmp_path, use, pair).findings
    assert (finding.kind, finding.grounds, finding.releases) == (
        "unknown-keyword",
        "name",
        ("2.0",),
    )


MEMBER = '[project]\nname = "member"'


@pytest.mark.parametrize(
    ("files", "folder"),
    [
        ({"pyproject.toml": MEMBER, "src/a/__init__.py": "from lib import Pen"}, "tests"),
        (
            {
                "pyproject.toml": '[tool.uv.workspace]\nmembers = ["parts/*"]',
                "parts/a/pyproject.toml": MEMBER,
                "parts/a/src/a/__init__.py": "from lib import Pen",
            },
            "parts/b",
        ),
        ({"a.py": "from lib import Pen", "lib/__init__.py": ""}, "."),
    ],
)
def test_own_modules_are_found_where_imports_find_them(tmp_path, releases, files, folder):
    check_files(tmp_path, {**files, f"{folder}/b.py": "from a import Pen\nPen().draw(smooth=1)"})
    assert check_files(tmp_path / folder, {}, releases).verdicts == ["compatible", "incompatible"]


def test_a_module_that_hides_the_package_is_named(tmp_path, releases):
    result = check_files(
        tmp_path, {"lib.py": "def old(): ...", "a.py": "import lib\nlib.old()"}, releases
    )
    assert result.verdicts == ["unknown"] * 2
    assert "finds your own `lib`" in result.problems[0].message


def test_guarded_reassignments_do_not_multiply(tmp_path, releases):
    steps = "".join(f"    if hasattr(lib, 'a{n}'): pen = pen.copy()\n" for n in range(200))
    steps += (
        "    flag = hasattr(lib, 'a')\n"
        + "    flag = flag or flag\n" * 60
        + "    if flag: lib.new\n"
    )
    function = f"def f():\n    pen = lib.Pen()\n{steps}    lib.old()\n"
    result = check_files(tmp_path, {"a.py": f"import lib\n{function * 2}"}, releases)
    assert [finding.path for finding in result.findings] == ["lib.old"] * 2


def test_a_release_that_only_deprecates_a_name_has_it(tmp_path, releases):
    warns = "import warnings\ndef old(): warnings.warn('going', DeprecationWarning)"
    result = check_files(
        tmp_path, {"a.py": "from lib import old"}, [snapshot_of(warns), releases[1]]
    )
    assert result.findings[0].hint.startswith("It is last in 1.0.")


def test_any_line_has_its_guard(tmp_path):
    lines = ["import lib", "def f():", "  if hasattr(lib, 'new'):", "    pass", "pass", "f()"]
    (path := tmp_path / "a.py").write_text("\n".join(lines))
    codebase = read_codebase([path], tmp_path, tmp_path)
    assert [len(codebase.guard_at(path, line).conditions) for line in range(1, 7)] == [
        0,
        0,
        0,
        1,
        0,
        0,
    ]


def test_another_star_import_may_supply_a_name(tmp_path, releases):
    files = {
        "a.py": "from lib import *\nold()",
        "b.py": "from other import *\nfrom lib import *\nold()",
    }
    found = check_files(tmp_path, files, releases).findings
    assert {f.file: f.severity for f in found} == {"a.py": "breaking", "b.py": "risky"}


def test_no_path_is_suggested_that_the_release_lacks(tmp_path):
    release = snapshot_of({"lib/__init__.py": "", "lib/new/parts.py": "class Kept: ..."})
    files = {"a.py": "from lib.parts import Kept", "b.py": "from lib.parts import Lost"}
    kept, lost = check_files(tmp_path, files, [release]).findings
    assert ("`lib.new.parts.Kept`" in kept.hint, "Lost" in lost.hint) == (True, False)


def test_what_every_object_has_is_never_in_doubt(tmp_path):
    own, none = "class View:\n    def __init__(self): ...", "class View: ..."
    releases = [snapshot_of(own), snapshot_of(none, version="2.0")]
    files = {
        "a.py": "import lib\nclass Mine(lib.View):\n    def __init__(self): super().__init__()"
    }
    assert [f.message for f in check_files(tmp_path, files, releases).findings] == []


@pytest.mark.parametrize(
    ("use", "severity"), [("await self.stop()", "breaking"), ("await either(self.stop)", "risky")]
)
def test_a_plain_override_of_an_async_method_breaks_only_if_it_is_called(tmp_path, use, severity):
    new = f"class Cog:\n    async def stop(self): ...\n    async def run(self, either): {use}"
    releases = [snapshot_of("class Cog:\n    def stop(self): ..."), snapshot_of(new, version="2.0")]
    files = {"a.py": "import lib\nclass Mine(lib.Cog):\n    def stop(self): ..."}
    assert [f.severity for f in check_files(tmp_path, files, releases).findings] == [severity]


@pytest.mark.parametrize(
    ("note", "deprecated"),
    [
        ("3.1 skip", {(3, "skip")}),
        ("3.1 size and skip: they have no effect", {(3, "skip"), (4, "size")}),
        ("3.1 Obsolete", {(2, None), (3, None), (4, None)}),
        ("3.1 size of the result is better had from `measure`", {(2, None), (3, None), (4, None)}),
    ],
)
def test_a_note_that_lists_parameters_deprecates_only_those(tmp_path, note, deprecated):
    release = snapshot_of(
        f'def make(size=0, skip=0):\n    """A.\n\n    .. deprecated:: {note}\n    """'
    )
    files = {"a.py": "import lib\nlib.make()\nlib.make(skip=1)\nlib.make(2)"}
    found = check_files(tmp_path, files, [release]).findings
    assert {(f.line, f.parameter) for f in found if f.kind == "deprecated"} == deprecated
