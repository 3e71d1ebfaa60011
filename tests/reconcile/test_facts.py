"""What a snapshot knows beyond names and signatures, each set against the interpreter."""

import subprocess
import sys
import textwrap

import pytest

from reconcile.changes.compare import compare
from reconcile.symbols import Invocation
from tests.support.oddities import EXPIRED
from tests.support.witnesses import api_of

FILES = {
    "lib.pth": "# a comment\nlib_root\nimport os\n",
    "lib_root/added/__init__.py": "def found(): ...",
    "lib/__init__.py": """
        from . import eager
        def kept(): ...
        def patched(a): ...
        def namesake(): ...
        def set_up():
            global ready
            ready = True
            from . import deferred
        class Plugin: ...
    """,
    "lib/eager.py": "",
    "lib/deferred.py": "",
    "lib/apart.py": "",
    "lib/namesake.py": "",
    "lib/bundle.py": "from . import apart, compat",
    "lib/compat.py": "import lib\nlib.old = lambda: 1\nlib.Plugin.extra = 1\nlib.patched = lambda a, b: 1",
    "lib/computed.py": "import lib\nfor name in ['made']: setattr(lib, name, 1)",
    "lib/starts.py": "import lib\nlib.set_up()",
    "lib/strict.py": "import lib\ndel lib.kept",
    "lib/gone/__init__.py": "raise ImportError('lib.gone is now a project of its own')",
    "lib/gone/part.py": "def thing(): ...",
    "lib/windows.py": "import sys\nif sys.platform != 'no-such-system': raise ImportError('not here')",
    "lib/lazy/__init__.py": """
        import importlib
        EXPIRED = {"Inf": "Use inf."}
        def __getattr__(name):
            if name in EXPIRED:
                raise AttributeError(f"{name} was removed. {EXPIRED[name]}")
            if name == "served":
                return importlib.import_module(f"{__name__}.{name}")
            raise AttributeError(f"nothing called {name} here")
    """,
    "lib/lazy/served.py": "",
    "lib/classy.py": """
        import sys, types
        class _Module(types.ModuleType):
            def method(self, size): ...
            setting = property(lambda self: 1)
        sys.modules[__name__].__class__ = _Module
    """,
    "lib/compiled.py": EXPIRED,
    "lib/context.py": "from .classes import Session\nSession.lend(globals())",
    "lib/registry.py": "def register(name): globals()[name] = 1",
    "lib/table.py": "def _fill():\n  for name in 'ab': globals()[name] = 1\n_fill()",
    "lib/classes.py": """
        import abc, typing
        class Meta(type):
            def __call__(cls, *, name): return super().__call__()
            def __getattr__(cls, name):
                if name == "served": return 1
                raise AttributeError(name)
            def describe(cls): ...
        class Kind(metaclass=Meta): ...
        class Table:
            def __init__(self): self.rows = []
            def __getattr__(self, name): return 1
        class Operations:
            @classmethod
            def register(cls, name): setattr(cls, name, 1)
        class Session:
            @classmethod
            def lend(cls, namespace): cls._borrowed = namespace
            @property
            def content(self): raise AttributeError("Use `chunks`.")
            @property
            def abstract(self): raise NotImplementedError
            @property
            def unready(self): raise RuntimeError("Open it first.")
            def close(self):
                message = f"close() was removed from {self}"
                raise TypeError(message)
        class Relay:
            def names(self): ...
        class Options:
            def check(self): ...
        class Bag: ...
        class Marker: ...
        class Manager(Marker):
            def __init__(self): self.hook = Relay()
            def add(self, name): setattr(self.hook, name, 1)
        def configure(options: Options, **values): vars(options).update(values)
        class Point(typing.NamedTuple): ...
        def move(point: Point, name): setattr(point, name, 1)
        def fill(thing, name): setattr(thing, name, 1)

        class Index: ...
        class Axis:
            def __get__(self, instance, owner): return Index()
        class Named:
            def __set_name__(self, owner, name): ...
        class Cached(property): ...
        class Frame:
            columns = Axis()
            index: Index = Axis()
            declared: Axis
            plain = Index()
            replaced = Index()
            def __init__(self): self.replaced = Table()
        class Hooked:
            def __init_subclass__(cls): ...
        class Abstract(abc.ABC, typing.Generic[typing.AnyStr]): ...
        current: Frame = Table()
        Either = typing.Union[Frame, Index]
        Maybe = typing.Optional[Frame]
        def find() -> Maybe: ...

        class Type:
            def metavar(self, param, ctx): ...
            def convert(self, value, strict=False): ...
            def name(self): ...
            def run(self, *values):
                self.convert(1, strict=True)
                self.convert(*values)
        class Choice(Type):
            def run(self): ...
        class Option:
            def name(self): ...
            def help(self, other):
                self.type.metavar(param=self, ctx=None)
                other.metavar(1, 2, 3)
                other.name()
    """,
}


@pytest.fixture(scope="module")
def api():
    return api_of(FILES)


@pytest.fixture(scope="module")
def works(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for path, source in FILES.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(textwrap.dedent(source))

    def run(code):
        command = [sys.executable, "-S", "-c", code]
        return subprocess.run(command, cwd=site, capture_output=True).returncode == 0

    return run


def cls(api, name):
    return api.symbols[f"lib.classes.{name}"]


@pytest.mark.parametrize(
    ("imported", "path", "presence"),
    [
        ("lib", "lib.eager", "present"),
        ("lib", "lib.apart", "absent"),
        ("lib.apart", "lib.apart", "present"),
        ("lib.bundle", "lib.apart", "present"),
        ("lib", "lib.old", "absent"),
        ("lib.compat", "lib.old", "present"),
        ("lib.bundle", "lib.old", "present"),
        ("lib", "lib.made", "absent"),
        ("lib.computed", "lib.made", "present"),
        ("lib", "lib.Plugin.extra", "unknown"),
        ("lib.compat", "lib.Plugin.extra", "present"),
        ("lib", "lib.kept", "present"),
        ("lib.strict", "lib.kept", "absent"),
        ("lib", "lib.deferred", "unknown"),
        ("lib.starts", "lib.ready", "present"),
        ("lib.lazy", "lib.lazy.served", "present"),
        ("lib.lazy", "lib.lazy.Inf", "absent"),
        ("lib.classy", "lib.classy.method", "present"),
        ("lib.classy", "lib.classy.setting", "present"),
        ("lib.classy", "lib.classy.invented", "absent"),
        ("lib.table", "lib.table.a", "present"),
        ("lib.table", "lib.table.invented", "absent"),
        ("lib.registry", "lib.registry.invented", "unknown"),
        ("lib.context", "lib.context.invented", "unknown"),
    ],
)
def test_what_an_import_gives(api, works, imported, path, presence):
    owner, _, name = path.rpartition(".")
    assert api.after_importing([imported], api.resolve(owner).symbol, name).presence == presence
    assert works(f"import {imported}; {path}") == (presence == "present")


def test_a_name_is_described_as_its_own_module_left_it(api):
    lib = api.symbols["lib"]
    assert [p.name for p in api.after_importing(["lib"], lib, "patched").symbol.parameters] == ["a"]
    patched = api.after_importing(["lib.compat"], lib, "patched")
    assert (patched.presence, patched.symbol) == ("present", None)
    assert api.resolve("lib.namesake").symbol.kind == "function"
    assert api.after_importing(["lib"], lib, "apart").refusal == "it needs `import lib.apart`"


def test_what_only_raises_is_absent_with_its_own_words(api):
    gone = "lib.gone is now a project of its own"
    answers = [
        api.module("lib.gone"),
        api.module("lib.gone.part"),
        api.resolve("lib.gone.part.thing"),
        api.resolve("lib.lazy.Inf"),
        api.resolve("lib.classes.Session.content"),
    ]
    assert [(found.presence, found.refusal) for found in answers] == [
        *[("absent", gone)] * 3,
        ("absent", "Inf was removed. Use inf."),
        ("absent", "Use `chunks`."),
    ]
    assert list(api.symbols["lib.lazy"].refused) == ["Inf"]
    assert api.module("lib.windows").doubt == "unverified"
    assert [cls(api, f"Session.{name}").raises for name in ("close", "unready", "abstract")] == [
        "TypeError: close() was removed from …",
        "RuntimeError: Open it first.",
        None,
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="it takes a copy of the process")
def test_a_compiled_attribute_that_only_raises_is_found_though_another_class_crashes(api):
    assert "itemset was removed" in api.resolve("lib.compiled.Grid.itemset").refusal
    assert api.resolve("lib.compiled.Grid.shape").presence == "present"
    assert api.resolve("lib.compiled.Crashing.itemset").presence == "present"


@pytest.mark.parametrize(
    ("path", "on_class", "on_instance"),
    [
        ("Kind.served", "served", "absent"),
        ("Kind.describe", "present", "absent"),
        ("Frame.mro", "present", "absent"),
        ("Table.from_rows", "absent", "served"),
        ("Table.rows", "declared", "present"),
        ("Session.content", "present", "absent"),
        ("Session.unready", "present", "present"),
        ("Operations.anything", "assigned", "assigned"),
        ("Relay.anything", "absent", "assigned"),
        ("Options.anything", "absent", "assigned"),
        ("Bag.anything", "absent", "assigned"),
        ("Point.anything", "absent", "absent"),
        ("Manager.anything", "absent", "absent"),
    ],
)
def test_a_class_is_asked_apart_from_its_instances(api, works, path, on_class, on_instance):
    owner, name = path.split(".")
    instance = "Kind(name=1)" if owner == "Kind" else f"{owner}()"
    for on, expected, holder in (("class", on_class, owner), ("instance", on_instance, instance)):
        found = api.attribute(cls(api, owner), name, on)
        assert (found.doubt or found.presence) == expected
        if expected == "absent":
            assert works(f"from lib.classes import *; assert not hasattr({holder}, {name!r})")


def test_a_metaclass_gives_the_constructor_its_parameters(api):
    kind = cls(api, "Kind")
    assert ([p.name for p in kind.parameters], kind.loose) == (["name"], False)
    assert (api.builds_itself(kind), api.builds_itself(cls(api, "Frame"))) == (False, True)


@pytest.mark.parametrize(
    ("name", "gives"),
    [
        ("Frame.columns", None),
        ("Frame.index", "Index"),
        ("Frame.declared", None),
        ("Frame.plain", "Index"),
        ("Frame.replaced", None),
        ("current", "Frame"),
        ("find", "Frame"),
    ],
)
def test_the_class_of_a_value(api, name, gives):
    assert api.instance_class(cls(api, name)) == (gives and cls(api, gives))


def test_descriptors_machinery_proxies_and_aliases(api):
    classes = [s for s in api.symbols.values() if s.kind == "class"]
    assert {c.name for c in classes if api.is_descriptor(c)} == {"Axis", "Named", "Cached"}
    assert {c.name for c in classes if api.rewrites_members(c)} >= {"Kind", "Hooked"}
    assert not api.rewrites_members(cls(api, "Abstract"))
    assert [s.name for s in api.symbols.values() if s.proxy] == ["current"]
    assert cls(api, "Either").stands_for == ("lib.classes.Frame", "lib.classes.Index")


def test_what_the_release_passes_to_a_method(api):
    assert api.calls_to(cls(api, "Choice"), "metavar") == [Invocation(keywords=("ctx", "param"))]
    assert api.calls_to(cls(api, "Type"), "convert") == [
        Invocation(callers=("run",), partial=True),
        Invocation(callers=("run",), positional=1, keywords=("strict",)),
    ]
    assert api.calls_to(cls(api, "Choice"), "convert") == []  # its own `run` makes no such call
    assert api.calls_to(cls(api, "Type"), "name") == []  # it may be an Option's


def test_a_path_added_by_a_pth_file(api):
    assert api.package.roots == ("added", "lib")
    assert api.resolve("added.found").symbol.status == "verified"


def test_none_of_this_is_a_conflict_or_differs_between_runs(api):
    assert [s.key for s in api.symbols.values() if s.conflict] == []
    again = api_of(FILES)
    assert (again.package, again.symbols) == (api.package, api.symbols)
    assert compare(api, again).changes == ()


def test_diff_uses_these_facts():
    shared = (
        "def register(name): globals()[name] = 1\nclass Table:\n  def __getattr__(self, n): ...\n"
    )
    old = "  @classmethod\n  def build(cls): ...\ndef f(): ...\nLIMIT = 1"
    old = {
        "lib/__init__.py": shared + old,
        "lib/a/__init__.py": "from . import util",
        "lib/a/util.py": "",
        "lib/extra.py": "",
    }
    new = {
        "lib/__init__.py": shared,
        "lib/a/__init__.py": "",
        "lib/a/util.py": "",
        "lib/extra.py": "raise ImportError",
    }
    assert {(c.kind, c.severity, c.path) for c in compare(api_of(old), api_of(new)).changes} == {
        ("module-removed", "breaking", "lib.extra"),
        ("member-removed", "breaking", "lib.Table.build"),
        ("name-removed", "breaking", "lib.f"),
        ("name-removed", "risky", "lib.LIMIT"),
        ("import-needed", "risky", "lib.a.util"),
    }
