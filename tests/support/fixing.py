"""Fix files against two real snapshots in this process, with replacements that the test gives."""

import functools
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.analysis.flow.references import is_under
from apiwitness.commands.upgrade.fixing import Fixer, Fixing
from apiwitness.findings.engine import Engine
from apiwitness.findings.moves.assessing import Assessment
from apiwitness.findings.sides import Comparison, ImportedPackage, Release, Side
from apiwitness.repair.certainty.steps import Repair
from apiwitness.repair.protected import Protection
from apiwitness.support.progress import Progress

from .checking import write_files
from .witnesses import snapshot_of

KEPT = """
import enum
def keep(x=0): return x
def prod(x): return x * 2
def pair(a, b): return a - b
class Filter(enum.IntEnum):
    SHARP = 7
"""
MOVED = "def escape(x): return x + 1\ndef quote(x): return x + 2\n"
CLIENT = "class Client:\n    def __init__(self, host, {}port=0, {}=0): self.port = port + {}\n"
OLD = {
    "lib/__init__.py": KEPT
    + MOVED
    + "from builtins import float\nfrom . import nested, old\n"
    + """
product, SHARP, EDGE = prod, Filter.SHARP, Filter.SHARP
def total(x): return x + 3
def swapped(b, a): return a - b
def lone(x): return x
def vague(x): return x
def plot(x, y=0, size=0): return x + 10 * y + 100 * size
def drop(x, axis=0, level=0): return x + 10 * axis + 100 * level
def field(missing=0): return missing
class Series:
    def items(self): return 5
    iteritems = items
""",
    "lib/old.py": "def run(): return 9\n" + CLIENT.format("", "wait", "wait"),
    "lib/nested/__init__.py": "from . import tool",
    "lib/nested/tool.py": "def use(): return 4",
}
NEW = {
    "lib/__init__.py": KEPT
    + """
from . import nested
SHARP_EDGE = Filter.SHARP
def summed(x): return x + 3
def plot(x, colour=0, y=0, size=0): return x + 10 * y + 100 * size
def drop(x, *, axis=0, level=0): return x + 10 * axis + 100 * level
def field(default=0): return default
class Series:
    def items(self): return 5
""",
    "lib/new.py": "def run(): return 9\n" + CLIENT.format("*, ", "timeout", "timeout"),
    "lib/nested/__init__.py": "",
    "lib/markup.py": MOVED,
    "tool/__init__.py": "def use(): return 4",
}
REPLACEMENTS = {
    "lib.product": ("lib.prod", "lib"),
    "lib.total": ("lib.summed", "lib"),
    "lib.SHARP": ("lib.Filter.SHARP", "lib"),
    "lib.EDGE": ("lib.SHARP_EDGE", "lib", "lib.Filter.SHARP"),
    "lib.float": ("builtins.float", "builtins"),
    "lib.escape": ("lib.markup.escape", "lib.markup"),
    "lib.quote": ("lib.markup.quote", "lib.markup"),
    "lib.old": ("lib.new", "lib.new"),
    "lib.nested.tool": ("tool", "tool"),
    "lib.Series.iteritems": ("lib.Series.items", "lib"),
    # These three are wrong, as evidence could be.
    "lib.lone": ("lib.pair", "lib"),
    "lib.swapped": ("lib.pair", "lib"),
    "lib.vague": ("lib.never_there", "lib"),
}
KEYWORDS = {"missing": "default", "wait": "timeout"}


@functools.cache
def releases():
    return snapshot_of(OLD, version="1.0"), snapshot_of(NEW, version="2.0")


def with_repair(finding):
    old = next((old for old in REPLACEMENTS if is_under(finding.path, [old])), None)
    if finding.kind == "unknown-keyword":
        told = {"old": finding.path, "new": KEYWORDS[finding.parameter]}
    elif old and finding.kind.startswith("missing-"):
        new, module, *others = REPLACEMENTS[old]
        told = {"old": old, "new": new, "module": module, "others": others}
    else:
        return finding
    repair = Repair(**told, parameter=finding.parameter, evidence="Given.", drop_in=True)
    return finding.model_copy(update={"repair": repair})


class LocalSide(Side):
    """A snapshot in memory, with nothing to install or to ask."""

    def __init__(self, snapshot):
        snapshots = SimpleNamespace(settings=SimpleNamespace(jobs=1))
        super().__init__(snapshot.record.version, snapshots, None)
        outcome = SimpleNamespace(record=snapshot.record, has_api=True, load=lambda: snapshot)
        self.releases["lib"] = Release(snapshot.record.version, outcome)

    def accepted_in(self, name):
        return []

    def probe(self, name, code):
        return ""

    installation = installation_of = requirements_for = None


class LocalAssessor:
    def __init__(self, folder):
        self.folder = folder

    def read(self, drafts=None):
        return read_codebase([Path()], self.folder, self.folder, False, ["lib", "tool"], drafts)

    def assess(self, codebase):
        old, new = map(LocalSide, releases())
        comparison = Comparison([ImportedPackage("lib", ())], [new], old, True, is_exact=True)
        adviser = SimpleNamespace(
            advised=lambda findings, _: list(map(with_repair, findings)), note=lambda _: None
        )
        unpinned = SimpleNamespace(pins={}, progress=Progress())
        pair = SimpleNamespace(baseline=old, target=new, old=unpinned, new=unpinned)
        return Assessment(pair, codebase, Engine(codebase).examine(comparison), adviser)


def fix_files(folder, files, is_whole_project=True):
    """The fixes for these files, after writing them."""
    write_files(folder, files)
    assessor = LocalAssessor(folder)
    unfixed = Fixing(assessor.assess(assessor.read()))
    return Fixer(assessor, is_whole_project, Protection(folder), None).certain(unfixed)


def results_of(program, folder):
    """What a program puts in its list `out`, with the release that is in that folder."""
    module = ModuleType("program")
    module.out = []
    with mock.patch.dict(sys.modules), mock.patch.object(sys, "path", [str(folder), *sys.path]):
        exec(compile(program, "program", "exec"), vars(module))
    return module.out
