"""The witnesses share no code with the join, so only this holds them to its types."""

import types
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from reconcile.join import LiveTestimony, SourceTestimony
from tests.support.oddities import EXPIRED, FILES
from tests.support.successors import POINTING
from tests.support.witnesses import hear

MORE = '''
    """A module that is on its way out."""
    import functools, warnings, pydantic, os.path as path, typing as typing
    if not typing: from ._native import fast
    warnings.warn("use another", DeprecationWarning)
    LIMIT = object()
    ALSO_LIMIT = LIMIT
    @typing.overload
    def declared(a): ...
    def _target(size=1): ...
    def passing(old=None, limit=LIMIT, **options):
        if old is not None:
            warnings.warn("old is old", DeprecationWarning)
        options.get("depth")
        _target(**options)
    async def _work(): ...
    def start(): return _work()
    def __getattr__(name):
        if name == "former":
            warnings.warn("former is deprecated", DeprecationWarning)
            return start
        raise AttributeError(name)
    class Column:
        def __get__(self, instance, owner): ...
    class Lazy:
        def __getattr__(self, name): ...
        def __call__(self): ...
    class Table(Column):
        __slots__ = ("rows",)
        locals()["made"] = 1
        first = Column()
        class Meta: ...
        def __init__(self, column: Column, **options):
            self.column: Column = column
            """The only one."""
            self.__dict__.update({})
            super().__init__(**options)
        def copy(self, **options):
            self.copy(**options)
            return self
        @property
        def size(self): ...
        def gone(self):
            """.. deprecated:: 1.0"""
    class Strict(pydantic.BaseModel):
        size: int = pydantic.Field(1, deprecated="unused")
    class Registry:
        @classmethod
        def add(cls, name): setattr(cls, name, 1)
        def old(self): raise TypeError("removed")
    def fill(column: Column, name): setattr(column, name, 1)
    Either = typing.Union[Column, Lazy]
    lazy = Lazy()
    bound = Column().__get__
    class _Odd(property):
        fget = property(lambda self: 1 / 0)
    class Unreadable:
        odd = _Odd()
'''


def keys_of(value, kind, where):
    """Check a value strictly against a type, and give the typed keys that it has."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        hints = get_type_hints(kind)
        assert type(value) is dict and kind.__required_keys__ <= value.keys() <= hints.keys(), where
        inner = (keys_of(item, hints[key], f"{where}.{key}") for key, item in value.items())
        return {(kind, key) for key in value}.union(*inner)
    if origin in (Union, types.UnionType):
        (other,) = set(arguments) - {type(None)}
        return set() if value is None else keys_of(value, other, where)
    if origin is Literal:
        assert value in arguments, where
        return set()
    assert type(value) is (origin or kind), where
    items = value.items() if origin is dict else enumerate(value) if origin is list else ()
    return set().union(*(keys_of(item, arguments[-1], f"{where}[{at}]") for at, item in items))


@pytest.fixture(scope="module")
def hearing():
    more = {"lib/more.py": MORE, "lib/compiled.py": EXPIRED, "lib/pointing.py": POINTING}
    return hear({**FILES, **more})


@pytest.mark.parametrize(("side", "kind"), [("source", SourceTestimony), ("live", LiveTestimony)])
def test_testimony_has_the_declared_keys_and_types_and_no_others(hearing, side, kind):
    seen = keys_of(getattr(hearing, side), kind, side)
    declared = {(owner, key) for owner, _ in seen for key in owner.__annotations__}
    # `also_loaded` asks for another dump in place of testimony, and `hear` has acted on it.
    assert {key for _, key in declared - seen} <= {"position", "also_loaded"}


@pytest.mark.parametrize(
    "module",
    [{"invented": 1}, {"open": 1}, {"all": [1]}, {"failure": {"type": ""}}, {"lazy": None}],
)
def test_the_check_is_strict(module):
    testimony = {"modules": {"lib": module}, "objects": [], "virtual_modules": []}
    with pytest.raises(AssertionError, match=r"modules\[lib\]"):
        keys_of(testimony, LiveTestimony, "live")
