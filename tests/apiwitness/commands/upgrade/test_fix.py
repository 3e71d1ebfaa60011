"""`apiwitness upgrade --fix` and `--diff`, from the evidence to the files."""

import json
import shutil
import subprocess

import pytest

from tests.support.index import Index

OLD = """
def prod(x): return x * 2
product = prod
def plot(x, size=0): return x + size
def vanishing(): ...
def trim(text): return text.strip()
"""
LATER = """
import warnings
def prod(x): return x * 2
product = prod
def plot(x, size=0): return x + size
def vanishing(): ...
def strip(text): return text.strip()
def trim(text):
    warnings.warn("trim is deprecated; use strip instead", DeprecationWarning)
    return strip(text)
"""
NEW = """
def prod(x): return x * 2
def plot(x, colour=0, size=0): return x + size
def strip(text): return text
"""
USE = "import lib\r\nassert lib.product(2) == 4  # four\r\nassert lib.plot(1, 2) == 3\r\n"
FIXED = USE.replace("product", "prod").replace("1, 2", "1, size=2")


@pytest.fixture(scope="module")
def served(shared_project):
    index = Index(shared_project.base / "served")
    for year, (version, code) in enumerate({"1.0": OLD, "1.1": LATER, "2.0": NEW}.items(), 2020):
        index.add("lib", version, code, f"{year}-01-01T00:00:00Z")
    shared_project.use_index(index)
    yield index
    index.close()


@pytest.fixture
def user(shared_project, served):
    shutil.rmtree(shared_project.folder)
    shared_project.write("old.txt", "lib==1.0")
    shared_project.write("new.txt", "lib==2.0")
    return shared_project


def upgrade(user, *options):
    return user.cli("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker", *options)


def states(result):
    return [(f["line"], f["replacement"], f["fixed"]) for f in result.json["findings"]]


def test_fix_writes_what_diff_shows_and_then_nothing_is_left(user):
    path = user.write("use.py", USE.encode())
    shown = upgrade(user, "--diff")
    assert (shown.code, path.read_bytes().decode()) == (1, USE)
    result = upgrade(user, "--fix", "--format", "json")
    assert states(result) == [(2, "lib.prod", True), (3, "size", True)]
    assert (result.code, result.json["verdict"], result.json["pins"]) == (0, "compatible", [])
    assert (result.json["fixes"]["needs"], path.read_bytes().decode()) == ([], FIXED)
    again = upgrade(user, "--fix", "--format", "json")
    assert (again.code, states(again), again.json["fixes"]["files"]) == (0, [], [])
    path.write_bytes(USE.encode())
    subprocess.run(["git", "apply"], input=shown.out.encode(), cwd=user.folder, check=True)
    assert path.read_bytes().decode() == FIXED


def test_it_names_the_bound_that_a_fix_needs_and_exits_1_for_what_is_left(user):
    path = user.write("use.py", "import lib\nlib.trim('a')\nlib.vanishing()\n")
    result = upgrade(user, "--fix")
    assert (result.code, path.read_text()) == (1, "import lib\nlib.strip('a')\nlib.vanishing()\n")
    assert "was fixed in 1 place. It still breaks in 1 place." in result.words
    assert "The fixed code needs lib>=1.1" in result.words


def test_sarif_and_markdown_suggest_the_edits(user):
    path = user.write("use.py", "import lib\né = lib.product(2)\n")
    (result,) = json.loads(upgrade(user, "--format", "sarif").out)["runs"][0]["results"]
    assert result["fixes"][0]["artifactChanges"] == [
        {
            "artifactLocation": {"uri": "use.py"},
            "replacements": [
                {
                    "deletedRegion": {
                        "startLine": 2,
                        "startColumn": 9,
                        "endLine": 2,
                        "endColumn": 16,
                    },
                    "insertedContent": {"text": "prod"},
                }
            ],
        }
    ]
    comment = upgrade(user, "--format", "markdown").out
    assert comment.endswith("-é = lib.product(2)\n+é = lib.prod(2)\n```\n")
    assert "product" in path.read_text()


def test_the_command_runs_on_a_fixed_copy_first(user):
    path = user.write("use.py", USE.encode())
    result = upgrade(user, "--fix", "--command", "python use.py")
    assert "passes before, and exits 1 after. With the fixes, it passes." in result.words
    assert (result.code, path.read_bytes().decode()) == (0, FIXED)


def test_fixes_that_make_the_command_fail_are_not_written(user):
    text = "import lib\nif not hasattr(int, 'real'):\n    lib.product(1)\n"
    text += "assert 'lib.' + 'prod(' not in open(__file__).read()\n"
    path = user.write("use.py", text)
    result = upgrade(user, "--fix", "--command", "python use.py")
    assert "not written, since python use.py passes only without them" in result.words
    assert (result.code, path.read_text()) == (1, text)


def test_the_diff_has_a_files_own_bytes_and_what_is_left_alone_stays_breaking(user):
    content = b"# coding: latin-1\nimport lib\n\f\nlib.product('\xe9')"
    path = user.write("caf\u00e9\n.py", content)
    user.write("vendor/use.py", content)
    command = user.command("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker")
    options = {"cwd": user.folder, "env": {**user.env, "PYTHONIOENCODING": "ascii"}}
    shown = subprocess.run([*command, "--diff"], capture_output=True, **options).stdout
    subprocess.run(["git", "apply"], input=shown, cwd=user.folder, check=True)
    assert path.read_bytes() == content.replace(b"product", b"prod")
    path.write_bytes(content)
    result = upgrade(user, "--fix")
    assert (result.code, path.read_bytes()) == (1, content.replace(b"product", b"prod"))
    assert "Left alone ---------- - vendor/use.py: vendor holds vendored code." in result.words
    assert (user.folder / "vendor/use.py").read_bytes() == content


@pytest.mark.parametrize(("default", "is_fixed"), [("2", True), ("3", False)])
def test_a_subclass_of_another_packages_class_is_replaced_if_it_adds_nothing(
    project, default, is_fixed
):
    project.wheel(
        "base",
        "1.0",
        "class Text(tuple):\n    def __new__(cls, a, b=2): return super().__new__(cls, (a, b))",
    )
    shim = (
        "import base, warnings\nclass Text(base.Text):\n"
        f"    def __new__(cls, a, b={default}):\n"
        "        warnings.warn(\"'lib.Text' is deprecated. Import 'base.Text' instead.\", DeprecationWarning)\n"
        "        return super().__new__(cls, a, b=b)"
    )
    project.wheel("lib", "1.0", shim, requires=["base"])
    project.wheel("lib", "2.0", "", requires=["base"])
    for name, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        project.write(name, f"lib=={version}\nbase==1.0")
    app = project.write("app.py", "from lib import Text\nprint(Text(1))\n")
    result = project.ask("upgrade", "--from", "old.txt", "--to", "new.txt", "--fix", "--no-checker")
    assert (result.code, "from base import Text" in app.read_text()) == (not is_fixed, is_fixed)
