"""What a snapshot records of the ways from an old name to a new one."""

import pytest

from tests.support.successors import POINTING
from tests.support.witnesses import api_of


@pytest.fixture(scope="module")
def api():
    moved = "import warnings\nwarnings.warn(f'{__name__} has been moved to lib', FutureWarning)"
    return api_of({"lib/__init__.py": POINTING, "lib/old.py": moved})


@pytest.mark.parametrize(
    ("name", "target", "arguments"),
    [
        ("surface", "lib.area", ("width", "height=tall")),
        ("encode", "json.dumps", ("value",)),
        ("extent", "lib.area", ("*args", "**kwargs")),
        ("Shape.size", "self.width", None),
        ("Figure.__init__", "super.__init__", ("*args",)),
        ("doubled", None, None),
        ("paint", None, None),
    ],
)
def test_a_body_that_only_hands_its_arguments_on(api, name, target, arguments):
    found = api.resolve(f"lib.{name}").symbol.delegation
    assert ((found.target, found.arguments) if found else (None, None)) == (target, arguments)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("text", "builtins.str"),
        ("unindent", "textwrap.dedent"),
        ("tau", "math.tau"),
        ("utc", "datetime.timezone.utc"),
        ("Shade.GREY", "lib.Shade.GRAY"),
        ("DEFAULT", "lib.Shade.GRAY"),
        ("UNSET", "lib.MISSING"),
        ("SINGLE", "lib.UNIT"),
        ("UNIT", None),
        ("area", None),
    ],
)
def test_one_object_under_two_paths(api, name, other):
    assert api.resolve(f"lib.{name}").symbol.same_as == other


def test_a_decorator_may_do_more_than_the_body_shows(api):
    assert [api.symbols[f"lib.{n}"].delegation.decorated for n in ("load", "encode")] == [
        True,
        False,
    ]


def test_a_deprecated_function_knows_its_copies(api):
    assert api.symbols["lib.twice"].twins == ("double",)


def test_a_name_without_a_symbol_has_its_origin(api):
    assert api.symbols["lib"].imported["quote"] == "json.dumps"


def test_only_a_keyword_that_is_handed_on_unchanged_has_moved(api):
    assert api.symbols["lib.connect"].keyword_moves == {"wait": "timeout", "tries": "retries"}


@pytest.mark.parametrize(
    ("name", "source", "about", "said"),
    [
        ("surface", "warning", (), {"0": "surface is deprecated. Use area instead."}),
        ("encode", "warning", (), {"name": "encode", "removal": "3", "replacement": "json.dumps"}),
        ("extent", "decorator", (), {"successor": "lib.area"}),
        ("extent", "wrapper", (), {"message": "Deprecated: use area", "successor": "lib.area"}),
        ("paint", "decorator", (), {"old": "colour", "new": "color"}),
        ("paint", "wrapper", (), {"old": "colour", "new": "color"}),
        ("connect", "warning", ("wait",), {"0": "wait is deprecated"}),
        ("connect", "error", ("proxy",), {"0": "proxy was removed"}),
        ("connect", "docstring", ("wait",), "wait: Deprecated, in favour of `timeout`."),
        ("connect", "docstring", (), ".. versionchanged:: 2.0 Renamed from ``dial``."),
        ("amended", "docstring", (), "An alias of `area`."),
        ("old", "warning", (), {"0": "… has been moved to lib"}),
    ],
)
def test_the_releases_own_words(api, name, source, about, said):
    notices = api.resolve(f"lib.{name}").symbol.notices
    assert (source, about, said) in [(n.source, n.about, n.text or n.arguments) for n in notices]
