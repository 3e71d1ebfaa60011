"""A package with one of each thing on which the two witnesses differ."""

FILES = {
    "lib/__init__.py": """
        import os
        from typing import TYPE_CHECKING, Any
        from ._core import *
        from .shadow import shadow
        if TYPE_CHECKING:
            from ._heavy import Heavy, Needy
            from ._core import _Private as OnlyTyped
        def __getattr__(name):
            if name == "Heavy":
                from ._heavy import Heavy
                return Heavy
            if name == "Needy":
                import fast_engine
            if name == "Moved":
                raise ImportError("Moved is in another package now")
            raise AttributeError(name)
    """,
    "lib/_heavy.py": "class Heavy: ...\nclass Needy: ...",
    "lib/shadow.py": "def shadow(): ...\ndef beside(): ...",
    "lib/_core.py": '''
        import contextlib, functools, inspect, sys, typing
        __all__ = ["Agent", "plain", "replaced", "session", "pick", "later"]
        def _passing(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        def _replacing(function):
            return lambda key: function(key, None)
        def plain(a, /, b: int = 2, *rest, c, d=inspect.Parameter.empty, **more) -> str:
            """Do little."""
        @_replacing
        def replaced(key, connection): ...
        @contextlib.asynccontextmanager
        async def session(url): yield
        @_passing
        async def later(delay): ...
        @typing.overload
        def pick(x: int) -> int: ...
        @typing.overload
        def pick(x: str) -> str: ...
        def pick(x): ...
        class _Private: ...
        class Agent:
            declared: int
            def __new__(cls, *args, **kwargs): return super().__new__(cls)
            def __init__(self, name, toolkit=None):
                self.toolkit = toolkit
            def hook(self, __context): ...
        Agent.__module__ = "lib"
    ''',
    "lib/platforms.py": """
        import sys
        if sys.platform == "no-such-system":
            def lock(handle): ...
            def only_there(): ...
        else:
            def lock(handle, flags): ...
        scratch = 1
        del scratch
        for name in ("made",):
            globals()[name] = 1
        if __name__ == "__main__":
            class Demo: ...
    """,
    "lib/models.py": """
        import dataclasses, enum, typing, attrs, pydantic
        class Kind(str, enum.Enum):
            START = "start"
            STOP = "stop"
        class Event(pydantic.BaseModel, defer_build=True):
            id: str = ""
        class Start(Event):
            type: typing.Literal[Kind.START] = Kind.START
            reply_id: str = pydantic.Field(alias="replyId")
        class Stop(Event):
            type: typing.Literal[Kind.STOP] = Kind.STOP
        @dataclasses.dataclass
        class Point:
            x: int
            y: int = 0
        @attrs.define
        class Span:
            start: int
        class Pair(typing.NamedTuple):
            left: int
        class Options(typing.TypedDict, total=False):
            depth: int
        class Abort(RuntimeError): ...
    """,
    "lib/lying.py": """
        def greet(name): ...
        def vanishes(): ...
        def _other(name, greeting): ...
        greet.__code__ = _other.__code__
        globals().pop("vanishes")
        text = 1
        "half a pair: \\ud800"
    """,
    "lib/app/__init__.py": "from . import storage\nimport fast_engine",
    "lib/app/storage.py": "class Redis:\n    def __init__(self, host): ...",
    "lib/uses_app.py": "from lib.app.storage import Redis",
    "lib/proxy.py": """
        class _Proxy:
            def __getattribute__(self, name): raise SystemExit(name)
            def __repr__(self): raise SystemExit
        client = _Proxy()
        __all__ = [client, "odd"]
        def odd(): ...
    """,
    "lib/odd.py": """
        import functools, operator, typing
        T = typing.TypeVar("T")
        def _as_value(cls): return 1
        @_as_value
        class Replaced: ...
        if operator:
            item = operator.getitem
        else:
            def item(values, at): ...
        def _partial(function): return functools.partialmethod(function)
        class Bar:
            @_partial
            def __init__(self, total): ...
    """,
    "lib/borrowed.py": "from attrs import Factory\n__all__ = ['Factory']",
    "lib/__main__.py": "raise SystemExit('usage')",
    "lib/broken.py": "def (:",
    "lib/stubbed.py": "def size(a): ...",
    "lib/stubbed.pyi": "def size(a, only_in_stub=...): ...\ndef phantom(): ...",
    "shared_space/part/__init__.py": "def part(): ...",
}

# Classes with attributes that are written in C: each reads an attribute that is not there.
EXPIRED = """
    import ctypes as _c, os as _os
    class Crashing:
        def __init__(self): _os.abort()
    class Grid:
        def __init__(self, size): ...
    class _GetSet(_c.Structure):
        _fields_ = [("name", _c.c_char_p), *((n, _c.c_void_p) for n in "gsd"), ("c", _c.py_object)]
    _read = _c.cast(_c.pythonapi.PyObject_GetAttr, _c.c_void_p)
    _make = _c.PYFUNCTYPE(_c.py_object, _c.py_object, _c.c_void_p)(("PyDescr_NewGetSet", _c.pythonapi))
    _itemset = _GetSet(b"itemset", _read, c="itemset was removed")
    _shape = _GetSet(b"shape", _read, c="shape is not set yet")
    Crashing.itemset = _make(Crashing, _c.addressof(_itemset))
    Grid.itemset = _make(Grid, _c.addressof(_itemset))
    Grid.shape = _make(Grid, _c.addressof(_shape))
"""
