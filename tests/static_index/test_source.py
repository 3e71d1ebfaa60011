"""What the static witness reads from source alone."""

import json
import textwrap

import pytest

from static_index.linking import link
from static_index.summaries import summarise_files


@pytest.fixture
def read(tmp_path):
    """Index the package `lib`, given its `__init__` and, by name, its other modules."""

    def index(init, **others):
        modules = {"lib": {"source": "__init__.py", "package": True}}
        modules.update({f"lib.{name}": {"source": f"{name}.py"} for name in others})
        for name, text in {"__init__": init, **others}.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        (tmp_path / "cache").mkdir(exist_ok=True)
        return json.loads(json.dumps(link(summarise_files(tmp_path, modules, tmp_path / "cache"))))

    return index


def definition(testimony, name):
    return next(found for found in testimony["definitions"] if found["name"] == name)


@pytest.mark.parametrize(
    ("source", "conditions"),
    [
        ("x = 1\nx = 2", [None]),
        ("if flag:\n  x = 1\nelse:\n  x = 2", ["conditional", "conditional"]),
        ("try:\n  x = 1\nexcept OSError:\n  pass", ["conditional"]),
        ("if typing.TYPE_CHECKING:\n  x = 1", ["type-checking"]),
        ("def set_up():\n  global x\n  x = 1", ["conditional"]),
        ("x, y = pair", [None]),
        ("x = 1\ndel x", []),
        ("if __name__ == '__main__':\n  x = 1", []),
        ("y = [x for x in ()]", []),
    ],
)
def test_a_binding_says_when_it_holds(read, source, conditions):
    name = read(source)["modules"]["lib"]["names"].get("x", {"candidates": []})
    assert [candidate.get("when") for candidate in name["candidates"]] == conditions


def test_imports_are_followed_through_stars_aliases_and_cycles(read):
    testimony = read(
        "from .a import *\nfrom os import path",
        a="from .b import make as build, loop\n__all__ = ['build', 'loop']\nhidden = 1",
        b="from .a import loop\ndef make(): ...",
    )
    names = testimony["modules"]["lib"]["names"]
    assert sorted(names) == ["build", "loop", "path"]
    made = testimony["definitions"][names["build"]["candidates"][0]["definition"]]
    assert (made["module"], made["name"]) == ("lib.b", "make")
    assert names["path"]["candidates"] == [{"foreign": "os.path"}]


@pytest.mark.parametrize(
    ("source", "exports"),
    [
        ("__all__ = ['b'] + ['a']", ["a", "b"]),
        ("from . import other\n__all__ = [*other.__all__, 'a']", ["a", "o"]),
        ("__all__ = ['a']\n__all__.extend(dir())", None),
    ],
)
def test_exports_are_given_only_when_the_source_shows_them_all(read, source, exports):
    assert read(source, other="__all__ = ['o']")["modules"]["lib"]["exports"] == exports


@pytest.mark.parametrize(
    ("default", "known"),
    [
        ("2 * SIZE", {"value": "8"}),
        ("{'b': 1, 'a': ()}", {"value": "{'a': (), 'b': 1}"}),
        ("NOW", {"formula": "time()"}),
        ("9 ** 9 ** 9", {}),
    ],
)
def test_a_default_is_worked_out_without_running_it(read, default, known):
    testimony = read(f"from .c import *\ndef f(a={default}): ...", c="SIZE = 4\nNOW = time()")
    (parameter,) = definition(testimony, "f")["parameters"]
    assert {key: parameter[key] for key in ("value", "formula") if key in parameter} == known


@pytest.mark.parametrize(
    ("body", "reads", "always", "opaque"),
    [
        ("return kw.pop('a'), kw['b'], 'c' in kw", ["a", "b", "c"], [], False),
        ("kw['a'] = 1; g(**kw)", [], [True], False),
        ("flag and g(**kw)", [], [False], False),
        ("print(kw)", [], [], True),
    ],
)
def test_what_becomes_of_keywords(read, body, reads, always, opaque):
    use = definition(read(f"def g(): ...\ndef f(**kw): {body}"), "f")["keywords"]
    assert (use["reads"], [forward["always"] for forward in use["forwards"]]) == (reads, always)
    assert use["opaque"] is opaque


def test_instance_attributes_and_their_classes(read):
    testimony = read("""
        class Pool: ...
        class Client:
            def __init__(self, pool: "Pool | None"):
                self.pool = pool or Pool()
                self.__key = 1
            def close(self):
                setattr(self, "closed", True)
    """)
    client = definition(testimony, "Client")
    assert sorted(client["assigned"]) == ["_Client__key", "closed", "pool"]
    pool = client["assigned"]["pool"]["instance_of"]["definition"]
    assert testimony["definitions"][pool]["name"] == "Pool"
    assert "assigns_unknown" not in client


@pytest.mark.parametrize(
    ("source", "notice"),
    [
        ("@deprecated('Use g.')\ndef f(): ...", "Use g."),
        ("def f(): warnings.warn('Use g.', DeprecationWarning)", "Use g."),
        ("def f():\n  '''Do.\n\n  .. deprecated:: 2.0\n     Use g.\n  '''", "2.0 Use g."),
        ("def f(): warnings.warn('Slow.', RuntimeWarning)", None),
        ("def f(a):\n  if a: return\n  warn('Pass a.', DeprecationWarning)", None),
    ],
)
def test_deprecation(read, source, notice):
    assert definition(read(source), "f").get("deprecated") == notice


def test_a_file_that_does_not_parse_spoils_no_other(read):
    modules = read("def f(): ...", bad="def (:")["modules"]
    assert (modules["lib.bad"]["error"], list(modules["lib"]["names"])) == (
        "the source does not parse",
        ["f"],
    )


def test_a_cached_summary_gives_the_same_testimony(read, tmp_path):
    source = "class A:\n  def f(self, a=1, **k): self.x = A()"
    assert read(source) == read(source)
    assert len(list((tmp_path / "cache").iterdir())) == 1


@pytest.mark.parametrize(
    ("note", "is_whole"),
    [
        ("Use `median` instead.", True),
        ("`mode` is deprecated, and will be removed.", True),
        ("This alias has been deprecated.", True),
        ("The legacy function will be removed in 2.0.", True),
        ("Support for non-numeric arrays has been deprecated.", False),
        ("Calling `mode` with an empty list is deprecated.", False),
        ("Negative sizes are no longer allowed.", False),
        ("The `axis` keyword does nothing.", False),
    ],
)
def test_a_note_about_one_input_does_not_deprecate_the_function(read, note, is_whole):
    source = f"def mode():\n  '''Do.\n\n  .. deprecated:: 1.9.0\n     {note}\n  '''"
    assert ("deprecated" in definition(read(source), "mode")) is is_whole
