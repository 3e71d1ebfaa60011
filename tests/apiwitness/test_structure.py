"""What holds the code together, beyond what import-linter can see."""

import ast
import importlib
import os
import subprocess
import sys

from apiwitness.lookup.cache import code_stamp
from apiwitness.support.own_code import MAKERS
from tests.support.project import ROOT

PACKAGES = ("apiwitness", "reconcile")
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_bytes())
    for name in (*PACKAGES, "introspect", "static_index")
    for path in (ROOT / name).rglob("*.py")
}


def modules_after(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT).split()


def test_the_makers_hash_covers_all_that_the_join_uses():
    used = modules_after("import reconcile.join, reconcile.serialization")
    files = {
        importlib.import_module(name).__file__ for name in used if name.startswith("reconcile.")
    }
    assert len(files) > 10 and all(any(ROOT.glob(pattern)) for pattern in MAKERS)
    assert files - {str(path) for pattern in MAKERS for path in ROOT.glob(pattern)} == set()


def test_the_look_up_index_is_stale_when_the_code_that_fills_it_changes(tmp_path):
    filler = tmp_path / "apiwitness/lookup/indexing/symbols.py"
    filler.parent.mkdir(parents=True)
    filler.touch()
    before = code_stamp(tmp_path)
    assert code_stamp(tmp_path) == before
    os.utime(filler, (1, 1))
    assert code_stamp(tmp_path) != before


def test_a_look_up_loads_nothing_slow():
    loaded = modules_after("import apiwitness.cli.quick")
    assert "apiwitness.lookup" in loaded
    assert {"pydantic", "typer", "apiwitness.project"}.isdisjoint(loaded)


def test_a_command_loads_no_other():
    loaded = modules_after(
        "import apiwitness.cli.app, apiwitness.project, apiwitness.commands.diff"
    )
    assert [name for name in loaded if "apiwitness.commands." in name] == [
        "apiwitness.commands.diff"
    ]


def test_every_public_definition_says_what_it_is():
    silent = [
        f"{path}: {node.name}"
        for path, tree in SOURCES.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
        if node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert not silent, "\n".join(silent)
