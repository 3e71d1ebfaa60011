"""The witnesses on the oldest and the newest Python that a release may run on."""

import pytest

from apiwitness.environments.interpreters import find_interpreter
from tests.support.witnesses import api_of

DEFERRED = """
    import functools, typing
    from dataclasses import dataclass
    if typing.TYPE_CHECKING:
        from decimal import Decimal
    LIMIT: Decimal = 1
    def price(amount: Decimal, old: int = 2) -> Decimal: ...
    def odd(amount: typing.NoSuchName, *, old: 1 / 0 = 2): ...
    half = functools.partial(price, 1)
    class Till:
        total: Decimal
        def __init__(self, amount: Decimal, old=0): ...
        @functools.cache
        def add[T](self, amount: Decimal, old: T = None): ...
    @dataclass
    class Order:
        amount: Decimal
        old: int = 0
    class Pair(typing.NamedTuple):
        amount: Decimal
        old: int = 0
    class Row(typing.TypedDict):
        amount: Decimal
        old: typing.NotRequired[int]
    type Sale = Order | None
    def latest() -> Sale: ...
    def greeting(text=t"{LIMIT}"): ...
"""


def api_on(minor, files):
    if (interpreter := find_interpreter(minor)) is None:
        pytest.skip(f"Python {minor} is not installed")
    return api_of(files, interpreter=(interpreter.path, minor))


@pytest.fixture(scope="module")
def deferred():
    return api_on("3.14", DEFERRED)


@pytest.mark.parametrize("name", ["price", "odd", "Till", "Till.add", "Order", "Pair", "Row"])
def test_an_annotation_that_cannot_be_evaluated_loses_no_parameter(deferred, name):
    symbol = deferred.symbols[f"lib.{name}"]
    assert [(p.name, p.required) for p in symbol.parameters] == [("amount", True), ("old", False)]
    assert not symbol.loose or name == "Row"


def test_deferred_annotations_add_no_symbol_and_no_conflict(deferred):
    assert [key for key, s in deferred.symbols.items() if "annotat" in key or s.conflict] == []
    assert [p.name for p in deferred.symbols["lib.half"].parameters] == ["old"]
    fields = (deferred.symbols[f"lib.Order.{name}"] for name in ("amount", "old"))
    assert [(f.annotation, f.types) for f in fields] == [("Decimal", ("?",)), ("int", ("int",))]


def test_a_type_statement_is_an_alias(deferred):
    assert deferred.symbols["lib.Sale"].stands_for == ("None", "lib.Order")
    assert deferred.symbols["lib.latest"].instance_of == "lib.Order"


def test_the_oldest_python():
    files = {
        "lib/__init__.py": "import typing\nclass A: ...\nMaybe = typing.Optional[A]",
        "lib/more.py": "import lib\nlib.extra = 1",
    }
    api = api_on("3.8", files)
    assert api.symbols["lib.Maybe"].stands_for == ("None", "lib.A")
    assert api.symbols["lib"].altered["extra"].by == ("lib.more",)
