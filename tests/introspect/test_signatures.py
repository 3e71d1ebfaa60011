"""The parameters that are read from a function's code are those that `inspect` gives."""

import inspect
import itertools

from introspect.signatures import parameters_of

PARTS = (
    ("", "a, /", "a, b=1, /"),
    ("", "c", "c=2, d=3"),
    ("", "*rest", "*, e", "*rest, e=4, f"),
    ("", "**more"),
)


def functions():
    for parts in itertools.product(*PARTS):
        namespace = {}
        try:
            exec(f"def f({', '.join(filter(None, parts))}): local = 1", namespace)
        except SyntaxError:  # one without a default, after one with
            continue
        yield namespace["f"]


def test_every_arrangement_of_parameters_agrees_with_inspect():
    arrangements = list(functions())
    assert len(arrangements) == 64
    for function in arrangements:
        expected = [
            (
                one.name,
                one.kind.name.lower(),
                None if one.default is one.empty else f"{one.default}",
            )
            for one in inspect.signature(function).parameters.values()
        ]
        assert [(p["name"], p["kind"], p.get("value")) for p in parameters_of(function)] == expected


def test_a_declared_signature_wins_over_the_code():
    def function(*arguments): ...

    function.__signature__ = inspect.signature(lambda self, size=1: None)
    assert parameters_of(function, bound=True) == [
        {"name": "size", "kind": "positional_or_keyword", "required": False, "value": "1"}
    ]
