"""What the type checker adds, on two small wheels. Our own inference loses all of these values."""

import json
import textwrap

import pytest

from tests.support import cases
from tests.support.checking import marks_in, notebook, write_files

pytestmark = pytest.mark.reads_only
COMMON = """
from typing import Literal, overload
from dataclasses import dataclass
from lib.parts import Twin as _Twin
def clients() -> "list[Client]": return [Client()]
def rows() -> "list[Row]": return [Row()]
def twins() -> "list[_Twin]": return [_Twin()]
def kinds() -> "list[type[Client]]": return [Client]
def shapes() -> "list[Shape]": return [Circle()]
def either(plain) -> "list[Client | Circle]": return [Client() if plain else Circle()]
def untyped():
    made = Client()
    return made
class Twin:
    def left(self): ...
class Field:
    def __get__(self, instance, owner): return "text"
"""
OLD = {
    "lib/__init__.py": COMMON
    + """
class Client:
    def send(self, data, retries=0): ...
    def fetch(self, url, timeout=None): ...
    def put(self, key, value): ...
    def close(self): ...
    def split(self): ...
    def flush(self): ...
    async def ping(self) -> None: ...
    def save(self) -> None: ...
    def stays(self): ...
    @classmethod
    def default(cls): ...
    def __enter__(self): return self
    def __exit__(self, *error): ...
    def __iter__(self): return iter([1])
    def __call__(self): ...
class Row:
    def __getitem__(self, key): ...
class Shape:
    def radius(self): ...
class Circle(Shape):
    def close(self): ...
def token() -> bytes: return b"t"
def streams() -> tuple[int, int, int]: return 1, 2, 3
def wait(time: str): return time.upper()
def mode(name: Literal["fast", "slow"]): ...
def loose(value): ...
def maybe() -> Client: return Client()
def described(): return eval("__import__('io').StringIO()")
def scale(by: float): ...
""",
    "lib/parts.py": "class Twin:\n    def right(self): ...\n",
    "lib/stubbed.py": "class Array:\n    def tostring(self): ...\n    def hidden(self): ...\ndef arrays(): return [Array()]\n",
    "lib/stubbed.pyi": "class Array:\n    def hidden(self): ...\ndef arrays() -> list[Array]: ...\n",
}
NEW = {
    "lib/__init__.py": COMMON
    + """
class Client:
    def send(self, data): ...
    def fetch(self, url, timeout): ...
    def put(self, key, *, value=None): ...
    def ping(self) -> None: ...
    async def save(self) -> None: ...
    def stays(self): ...
    def arrives(self): ...
    def comes(self): ...
class Row: ...
class Shape: ...
class Circle(Shape):
    def radius(self): ...
    def close(self): ...
def token() -> str: return "t"
def streams() -> tuple[int, int]: return 1, 2
def wait(time: float): return time + 1
def mode(name: Literal["fast"]): assert name == "fast"
def loose(value: int): ...
def maybe() -> Client | None: return Client()
def described() -> Row: return eval("__import__('io').StringIO()")
def scale(by: int): ...
""",
    "lib/parts.py": "class Twin: ...\n",
    "lib/stubbed.py": "class Array:\n    def hidden(self): ...\ndef arrays(): return [Array()]\n",
    "lib/stubbed.pyi": "class Array: ...\ndef arrays() -> list[Array]: ...\n",
}
PRELUDE = "import asyncio, lib, lib.stubbed\nclient = next(iter(lib.clients()))\n"
BROKEN = {
    "member": "client.close()  # missing-name 2.0",
    "common_name": "client.split()  # missing-name 2.0",
    "keyword": "client.send(1, retries=2)  # unknown-keyword 2.0",
    "required": "client.fetch('/')  # missing-argument 2.0",
    "positional": "client.put(1, 2)  # too-many-positionals 2.0",
    "several_lines": "client.send(  # unknown-keyword 2.0\n    'é',\n    retries=2,\n)",
    "wide_characters": "print('é😀'); client.close()  # missing-name 2.0",
    "on_the_class": "for kind in lib.kinds(): kind.default()  # missing-name 2.0",
    "entered": "with client: ...  # wrong-protocol 2.0",
    "iterated": "for item in client: ...  # wrong-protocol 2.0",
    "indexed": "for row in lib.rows(): row[0]  # wrong-protocol 2.0",
    "called": "client()  # not-callable 2.0",
    "awaited": "async def go():\n    await client.ping()  # needless-await 2.0\nasyncio.run(go())",
    "return_without_annotation": "lib.untyped().flush()  # missing-name 2.0",
    "two_classes_of_a_name": "for twin in lib.twins(): twin.right()  # missing-name 2.0",
    "stub_dropped_it_earlier": "for a in lib.stubbed.arrays(): a.tostring()  # missing-name 2.0",
    "subclass": "class Mine(lib.Client): ...\nfor mine in list[Mine]([Mine()]): mine.close()  # missing-name 2.0",
    "checkers_own_comments": "client.close()  # type: ignore  # ty: ignore  # missing-name 2.0",
    "script_header": "# /// script\n# dependencies = []\n# ///\nclient.close()  # missing-name 2.0",
    "one_of_two_classes": "for one in lib.either(True): one.close()  # missing-name? 2.0",
    "other_type": "lib.token().decode()  # changed-type? 2.0",
    "other_type_in_a_variable": "text = lib.token()\nprint(text.decode())  # changed-type? 2.0",
    "other_type_in_a_sum": "b'Bearer ' + lib.token()  # changed-type? 2.0",
    "other_type_passed_on": "import base64\nbase64.b64encode(s=lib.token())  # changed-type? 2.0",
    "shorter_tuple": "a, b, c = lib.streams()  # changed-type? 2.0",
    "index_past_the_end": "lib.streams()[2]  # changed-type? 2.0",
    "argument": "lib.wait('5s')  # wrong-argument-type? 2.0",
    "choice": "lib.mode(name='slow')  # wrong-argument-type? 2.0",
}
FINE = {
    "unchanged": "client.stays()",
    "annotation_added": "lib.loose('text')",
    "splatted": "options = dict(value='text')\nlib.loose(**options)",
    "none_added": "lib.maybe().stays()",
    "wrong_annotation_added": "lib.described().getvalue()",
    "narrower_number": "lib.scale(0.5)",
    "only_the_stub_lacks_it": "for array in lib.stubbed.arrays(): array.hidden()",
    "descriptor": "class Form:\n    name = lib.Field()\nForm().name.upper()",
    "own_class_of_that_name": "class Row:\n    def __init__(self): vars(self).update(close=1)\nRow().close",
    "caught": "try:\n    client.close()\nexcept AttributeError:\n    client.arrives()",
    "caught_call": "try:\n    client.send(1, retries=2)\nexcept TypeError:\n    client.send(1)",
    "caught_type": "try:\n    text = lib.token().decode()\nexcept AttributeError:\n    text = lib.token()",
    "probed": "if getattr(client, 'arrives', None):\n    client.arrives()\nelse:\n    client.close()",
    "left_early": "def go():\n    if 'arrives' in dir(client):\n        return\n    client.close()\ngo()",
    "flag": "NEW = hasattr(lib.Client, 'arrives')\nif not NEW:\n    client.close()\nNEW or client.flush()",
    "isinstance": "text = lib.token()\nif isinstance(text, bytes):\n    text.decode()",
}
UNRUN = {
    "arrives": "client.comes()  # missing-name 1.0",
    "not_awaited": "client.save()  # missing-await 2.0",
    "ignored": "client.close()  # apiwitness: ignore\nlib.token().decode()  # apiwitness: ignore[changed-type]",
    "catch_all": "try:\n    client.close()  # missing-name? 2.0\nexcept Exception:\n    pass",
    "a_subclass_has_it": "for shape in lib.shapes(): shape.radius()  # missing-name? 2.0",
    "on_no_release": "client.made_up()",
    "found_by_our_own_inference": "lib.Client().close()  # missing-name 2.0\nlib.Client().send(  # unknown-keyword 2.0\n1, retries=2)",
}
SNIPPETS = {**BROKEN, **FINE, **UNRUN}
FILES = {
    **{f"{name}.py": f"{PRELUDE}{text}\n" for name, text in SNIPPETS.items()},
    "tests/test_patch.py": "def test_excuses_no_other_file(thing): thing.decode = thing.close = 1",
    "src/app/__init__.py": "",
    "src/app/pool.py": "import lib\nPOOL = sorted(lib.clients(), key=id)\n",
    "dist/use.py": "from app.pool import POOL\nfor one in POOL: one.close()\n",
    "guide.md": "Text.\n\n```python\n>>> import lib\n>>> for one in lib.clients():\n```\n\n- A list\n  ```python\n  for one in lib.clients():\n      one.split()\n  ```\n",
    "book.ipynb": json.dumps(
        notebook(("code", "%pip install lib\nimport lib"), ("code", "lib.token().decode()")),
        indent=1,
    ),
    "ty.toml": '[rules]\nall = "ignore"\n[src]\nexclude = ["*"]\n',
}


@pytest.fixture(scope="module")
def report(shared_project):
    shared_project.wheel("lib", "1.0", OLD)
    shared_project.wheel("lib", "2.0", NEW)
    write_files(shared_project.folder, FILES)
    shared_project.write("wide.py", f"{PRELUDE}client.split()\r\n".encode("utf-8-sig"))
    return shared_project.ask("check", ".", "dist", "--against", "lib").package


def findings_in(report, file):
    return [finding for finding in report["findings"] if finding["file"] == file]


@pytest.mark.parametrize("name", SNIPPETS)
def test_each_marked_line_has_its_finding_once_and_no_other_line_has_any(report, name):
    found = [
        (finding["line"], finding["kind"], finding["severity"], release)
        for finding in findings_in(report, f"{name}.py")
        for release in finding["releases"]
    ]
    assert sorted(found) == sorted(marks_in(FILES[f"{name}.py"]))


def test_the_interpreter_agrees(tmp_path):
    trial = f"""
        for name, text in { ({name: FILES[f"{name}.py"] for name in (*BROKEN, *FINE)})!r}.items():
            try:
                exec(text, {{}})
            except Exception:
                print("failed", name)
    """
    failed = []
    for side, files in (("old", OLD), ("new", NEW)):
        write_files(tmp_path / side, files)
        done = cases.run(textwrap.dedent(trial), tmp_path / side)
        assert done.returncode == 0, done.stderr
        failed.append([line[7:] for line in done.stdout.splitlines() if line[:7] == "failed "])
    assert failed == [[], list(BROKEN)]


def test_grounds_say_whose_finding_it_is(report):
    assert {f["grounds"] for name in BROKEN for f in findings_in(report, f"{name}.py")} == {
        "checker"
    }
    assert {f["grounds"] for f in findings_in(report, "found_by_our_own_inference.py")} == {
        "direct"
    }


def test_a_changed_type_names_both_types_and_where_the_value_is_from(report):
    (finding,) = findings_in(report, "other_type_in_a_variable.py")
    assert (finding["path"], finding["message"], finding["hint"]) == (
        "lib.token",
        "`text` is of type `str`, which has no `decode`",
        "On lib 1.0 it is `bytes`.",
    )


@pytest.mark.parametrize(
    ("file", "source", "cell"),
    [
        ("dist/use.py", "for one in POOL: one.close()", None),
        ("guide.md", "one.split()", None),
        ("book.ipynb", "lib.token().decode()", 2),
        ("wide.py", "client.split()", None),
    ],
)
def test_other_modules_documents_notebooks_and_encodings_are_covered(report, file, source, cell):
    found = [(f["source"], f["cell"], f["releases"]) for f in findings_in(report, file)]
    assert found == [(source, cell, ["2.0"])]


def test_a_module_that_was_not_asked_for_still_gives_its_types(report, shared_project):
    found = shared_project.ask("check", "dist/use.py", "--against", "lib").package["findings"]
    assert [(f["file"], f["line"], f["grounds"]) for f in found] == [("dist/use.py", 2, "checker")]
