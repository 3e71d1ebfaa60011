"""What the live witness sees of single objects."""

import contextlib
import dataclasses
import enum
import functools
import types
import typing

import pytest

from introspect.alterations import Alterations
from introspect.failures import describe_failure
from introspect.lazy import LazyNames
from introspect.objects import Catalogue
from introspect.values import plain_text


def describe(value):
    catalogue = Catalogue([__name__], Alterations([]))
    return catalogue.objects[catalogue.refer(value)]


def names(description):
    return [parameter["name"] for parameter in description["parameters"]]


def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def altering(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        kwargs.pop("old", None)
        return function(*args, **kwargs)

    return wrapper


def narrowing(function):
    return functools.wraps(function)(lambda url: function(url, 1))


async def fetch(url, retries=3): ...


@pytest.mark.parametrize(
    ("function", "parameters", "loose", "call"),
    [
        (fetch, ["url", "retries"], False, "coroutine"),
        (passing(fetch), ["url", "retries"], False, "coroutine"),
        (altering(fetch), ["url", "retries"], True, "coroutine"),
        (narrowing(fetch), ["url"], False, "unknown"),
        (functools.partial(fetch, "here"), ["retries"], False, "coroutine"),
        (contextlib.contextmanager(lambda path: (yield)), ["path"], False, "context-manager"),
    ],
)
def test_a_function_has_the_parameters_that_callers_meet(function, parameters, loose, call):
    seen = describe(function)
    assert (names(seen), seen.get("loose", False), seen["call"]) == (parameters, loose, call)


class Colour(enum.Enum):
    RED = 1


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": {2, 1}, "a": (None,)}, "{'a': (None,), 'b': {1, 2}}"),
        (Colour.RED, "Colour.RED"),
        ([object()], None),
        (type("Secret", (str,), {})("key"), None),
        ("x" * 300, None),
    ],
)
def test_only_plain_values_are_spelled(value, text):
    assert plain_text(value) == text


def test_looking_runs_none_of_an_objects_code():
    touched = []

    class Proxy:
        def __getattribute__(self, name):
            touched.append(name)

        def __repr__(self):
            touched.append("repr")

    assert (describe(Proxy())["kind"], touched) == ("attribute", [])


def test_each_kind_of_member():
    class Shape:
        __slots__ = ("width",)
        sides = 4
        area = property(lambda self: 0)
        unit = classmethod(lambda cls: 0)
        check = staticmethod(lambda size: 0)

        def draw(self, pen): ...

    members = describe(Shape)["members"]
    assert {name: member["kind"] for name, member in members.items()} == {
        "width": "attribute",
        "sides": "attribute",
        "area": "property",
        "unit": "classmethod",
        "check": "staticmethod",
        "draw": "method",
    }
    assert (names(members["draw"]), members["area"]["read_only"]) == (["pen"], True)


def test_a_fields_type_is_spelled_one_way():
    @dataclasses.dataclass
    class Row:
        first: typing.Optional[typing.List[int]]  # noqa: UP006, UP045
        second: "None | list[int]" = None  # noqa: RUF036

    seen = describe(Row)
    assert [seen["members"][name]["types"] for name in names(seen)] == [["None", "list[int]"]] * 2


@pytest.mark.parametrize(
    ("hook", "served", "is_open"),
    [
        ("return TABLE[name]", ["listed"], False),
        ("return 1", [], True),
        ("if name.startswith('get'): return 1\n  raise AttributeError(name)", ["get"], True),
    ],
)
def test_a_modules_hook_is_asked_for_what_it_may_know(hook, served, is_open):
    module = types.ModuleType("lib")
    exec(f"TABLE = {{'listed': 1}}\ndef __getattr__(name):\n  {hook}", vars(module))
    answers = LazyNames({"lib": module}).ask(module)
    assert (sorted(answers.values), answers.open) == (served, is_open)


def test_a_failure_names_the_module_behind_a_friendlier_message():
    error = ImportError("Install the extra.")
    error.__cause__ = ModuleNotFoundError(name="engine")
    failure = describe_failure(error)
    assert (failure["message"], failure["missing"]) == ("Install the extra.", "engine")
