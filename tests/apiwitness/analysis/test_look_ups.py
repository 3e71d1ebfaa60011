"""What a snapshot cannot settle is looked up in the running release."""

import subprocess
import sys
from pathlib import Path

import pytest

from apiwitness.analysis.binding.open_names import (
    follow_reexports,
    look_up_code,
    read_answers,
    worth_asking,
)
from apiwitness.analysis.examining import CodebaseExaminer
from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.analysis.problems import Examined, gather_findings
from tests.support.checking import marked_findings, marks_in, write_files
from tests.support.witnesses import snapshot_of

pytestmark = pytest.mark.reads_only
LIBRARY = """
FIELDS = {{"Text": str{extra}}}
def attach(size, target):
    for name, value in FIELDS.items(): setattr(target, name, value)
def prepare(thing): attach(0, target=thing)
def update(thing): vars(thing).update(FIELDS)
def show(thing): print(thing)
class Plugin:
    def __init__(self): prepare(self)
    {old}def close(self): ...
class Bound:
    def __init__(self, app): prepare(self)
    def open(self): ...
class Later:
    def start(self): update(self)
class Plain:
    def __init__(self, app): show(self)
    def open(self): ...
    {old}def close(self): ...
class Table:
    def __getattr__(self, name): raise AttributeError(name)
    {old}def close(self): ...
class Proxy:
    inner = None
    def __getattr__(self, name): return getattr(self.inner, name)
    {old}def close(self): ...
"""
USES = """
import lib
lib.Plugin().Text()
lib.Plugin().Number()  # missing-name 2.0
lib.Plugin().close()  # missing-name 2.0
lib.Bound(1).Text()
lib.Later().Text
lib.Plain(1).Text()  # missing-name 1.0 2.0
lib.Plain(1).close()  # missing-name 2.0
lib.Table().close()  # missing-name 2.0
lib.Proxy().close()  # missing-name? 2.0
"""
LAYER = """
import importlib, sys, types
class Moves(types.ModuleType):
    __path__ = []
    def __getattr__(self, name):
        if name not in ("parts", "Parser"): raise AttributeError(name)
        return importlib.import_module("real") if name == "parts" else self.parts.Parser
moves = sys.modules["layer.moves"] = Moves("layer.moves")
def own(): ...
"""
THROUGH_THE_LAYER = """
import layer
from layer.moves import Parser, parts
Parser().unescape()  # missing-name 2.0
parts.Parser().feed(), layer.moves.parts.old  # missing-name 2.0
try:
    from layer.moves.parts import old
except ImportError:
    pass
parser = Parser()
if hasattr(parser, "reset"):
    parser.reset(), parts.old
class Mine(Parser):
    def go(self):
        self.unescape()  # missing-name 2.0
"""


def probe_in(folder, files):
    """A way to run probes beside these modules."""
    write_files(folder, files)

    def run(code):
        body, _, call = code.rpartition("\n")
        command = [sys.executable, "-c", f"{body}\nprint({call}, end='')"]
        return subprocess.check_output(command, cwd=folder, text=True)

    return run


def codebase_of(folder, text):
    write_files(folder / "project", {"a.py": text})
    return read_codebase([Path()], folder / "project", folder / "project")


def found_in(codebase, releases, answers):
    examiner = CodebaseExaminer(codebase, frozenset(releases[0].record.roots))
    examined = [(release.record.version, Examined()) for release in releases]
    open_names = []
    for release, (_, problems), said in zip(releases, examined, answers, strict=True):
        examiner.examine(release, problems, looked_up=said)
        open_names.append(worth_asking(examiner.open_names, releases[0].api))
    examiner.conclude()
    examiner.findings = gather_findings(examined)
    return marked_findings(examiner, "a.py"), open_names


def test_a_member_is_missing_only_if_the_running_class_does_not_supply_it(tmp_path):
    texts = {
        "1.0": LIBRARY.format(old="", extra=', "Number": int'),
        "2.0": LIBRARY.format(old="# ", extra=""),
    }
    releases = [snapshot_of(text, version=version) for version, text in texts.items()]
    codebase = codebase_of(tmp_path, USES)
    _, asked = found_in(codebase, releases, [{}, {}])
    answers = [
        read_answers(names, probe_in(tmp_path / version, {"lib.py": text})(look_up_code(names)))
        for names, (version, text) in zip(asked, texts.items(), strict=True)
    ]
    assert found_in(codebase, releases, answers)[0] == marks_in(USES)


def test_a_use_through_a_layer_is_put_to_the_package_behind_it(tmp_path):
    new = "class Parser:\n    def feed(self): ...\n"
    old = f"{new}    def unescape(self): ...\n    def reset(self): ...\ndef old(): ..."
    releases = [snapshot_of({"real.py": t}, "real", v) for v, t in (("1.0", old), ("2.0", new))]
    layer = snapshot_of({"layer.py": LAYER}, "layer").api
    codebase = codebase_of(tmp_path, THROUGH_THE_LAYER)
    follow_reexports(codebase, layer, probe_in(tmp_path, {"layer.py": LAYER, "real.py": new}))
    assert found_in(codebase, releases, [{}, {}])[0] == marks_in(THROUGH_THE_LAYER)
    assert set().union(*codebase.libraries_by_file.values()) == {"layer"}
    described = codebase_of(tmp_path, "import layer\nlayer.own(), layer.sys.path.append(1)")
    follow_reexports(described, layer, pytest.fail)


def test_a_command_looks_a_member_up_in_the_sandbox(project):
    project.wheel("lib", "1.0", LIBRARY.format(old="", extra=""))
    project.write("a.py", "import lib\nlib.Plugin().Text()\nlib.Plain(1).Text()")
    findings = project.ask("check", "a.py", "--against", "lib").package["findings"]
    assert [(f["path"], f["severity"]) for f in findings] == [("lib.Plain.Text", "breaking")]
