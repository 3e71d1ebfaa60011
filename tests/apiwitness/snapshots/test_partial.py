"""A partial snapshot gives the answers of a whole one, and stays out of the store."""

import marshal
import os
import subprocess
import sys
import time
from importlib.util import MAGIC_NUMBER

import pytest

from apiwitness.snapshots.store.folder import Store
from apiwitness.support.parallel import TimeBudget, stop_if_asked
from reconcile.outlines import Unexamined, imported_by
from reconcile.partial import PartialApi
from tests.support.checking import check_files
from tests.support.project import ROOT
from tests.support.witnesses import in_part, snapshot_of

pytestmark = pytest.mark.reads_only


def compiled(source):
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(source, "<compiled>", "exec"))


KEPT = {
    "lib/__init__.py": """
        import importlib
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from .styles import Style
        importlib.import_module("lib.by_" + "name")
        class Client:
            def style(self) -> "Style": ...
        class Record:
            def save(self): ...
        class Options:
            def reset(self): ...
        options = Options()
        class Handler:
            def handle(self, event, retry=False): ...
        def __dir__(): return ["far"]
        def __getattr__(name):
            if name == "far":
                return importlib.import_module("lib.far")
            raise AttributeError(name)
    """,
    "lib/by_name.py": "",
    "lib/far.py": "def reach(): ...",
    "lib/idle.py": "def rest(): ...",
    "lib/filling.py": """
        from . import Record
        def fill(record: Record, key): setattr(record, key, 1)
    """,
    "lib/overriding.py": "from . import options\ndef force(key): setattr(options, key, 1)",
    "lib/special.py": """
        from . import Handler as Base
        class Middle(Base): ...
    """,
    "lib/more_special.py": """
        from .special import Middle
        class Closing(Middle):
            def close(self): ...
    """,
    "lib/deep/__init__.py": "",
    "lib/engines.py": "from .deep.motor import Engine\n__all__ = ['Engine']",
    "lib/setting.py": "def connect(client): client.session = 1",
}
OLD = KEPT | {
    "lib/styles.py": "class Style:\n    def render(self): ...",
    "lib/tools.py": "def escape(text): 'Make it safe.'\ndef keep(): ...",
    "lib/tables.py": "class Table:\n    def iterrows(self): ...\n    def dropna(self): ...",
    "lib/loop.py": "def spin(handler): handler.handle(1)",
    "lib/rows.py": "class Row:\n    def flatten(self): ...",
    "lib/deep/motor.py": "class Engine:\n    def crank(self): ...",
    "lib/text.py": "def shorten(text): ...",
}
NEW = KEPT | {
    "lib/styles.py": "class Style: ...",
    "lib/tools.py": "def keep(): ...",
    "lib/markup.py": "def escape(text): 'Make it safe.'",
    "lib/tables.py": "class Table:\n    def dropna(self): ...",
    "lib/loop.py": "def spin(handler): handler.handle(1, retry=True)",
    "lib/rows.py": "class Row: ...",
    # Bytecode alone stands in for a compiled module: no text shows what is in it.
    "lib/fast/__init__.py": "",
    "lib/fast/_rows.pyc": compiled("class Row:\n    def flatten(self): ..."),
    "lib/deep/motor.py": "class Engine: ...",
    "lib/text.py": "",
    "lib/_words.py": "def shorten(text): ...",
    "lib/words.py": "from ._words import *",
}
USES = {
    "lib.Client().style().render()": ["lib.styles.Style.render"],
    "lib.Client().session": [],
    "lib.Record().anything": [],
    "lib.options.anything": [],
    "lib.far.reach()": [],
    "from lib.tools import escape": ["lib.tools.escape"],
    "lib.Client()\ndef f(table): table.iterrows(), table.dropna()": ["lib.tables.Table.iterrows"],
    "lib.Client()\ndef f(row): row.flatten()": [],
    "lib.Client()\ndef f(engine): engine.crank()": ["lib.engines.Engine.crank"],
    "from lib.text import shorten": ["lib.text.shorten"],
    "def f(handler: lib.Handler): handler.close()": [],
    "class Mine(lib.Handler):\n    def handle(self, event): ...": ["lib.Handler.handle"],
}


@pytest.fixture(scope="module")
def releases():
    return snapshot_of(OLD, version="1.0"), snapshot_of(NEW, version="2.0")


@pytest.mark.parametrize("use", USES)
def test_what_only_a_module_that_is_not_imported_shows_is_found_all_the_same(
    use, releases, tmp_path
):
    files, parts = {"use.py": f"import lib\n{use}"}, [in_part(one, ["lib"]) for one in releases]
    whole, partial = (check_files(tmp_path, files, each).findings for each in (releases, parts))
    assert partial == whole
    assert [f.path for f in whole if f.releases == ("2.0",)] == USES[use]
    assert all("lib.idle" in part.api.package.unexamined for part in parts)


def test_a_search_for_a_class_or_a_subclass_examines_only_those_that_may_be_one(releases):
    api = in_part(releases[1], ["lib"]).api
    handler, before = api.resolve("lib.Handler").symbol, set(api.left_out.texts)
    assert api.defined_as("dropna") == api.in_subclasses(handler, "dropna") == []
    assert set(api.left_out.texts) == before
    assert [m.path for m in api.in_subclasses(handler, "close")] == [
        "lib.more_special.Closing.close"
    ]
    assert before - set(api.left_out.texts) == {"lib.special", "lib.more_special"}


def test_what_is_imported_outside_functions_or_loaded_is_examined_from_the_start(releases):
    examined = in_part(releases[0], ["lib"]).api.examined.symbols.values()
    modules = {symbol.key for symbol in examined if symbol.kind == "module"}
    assert modules == {"lib", "lib.by_name", "lib.styles"}


def test_a_snapshot_that_cannot_widen_calls_nothing_absent_that_the_rest_may_supply(releases):
    api = PartialApi(in_part(releases[1], ["lib"]).api.examined)
    for path in ("lib.idle", "lib.idle.rest", "lib.Client.session", "lib.Record.anything"):
        assert (api.resolve(path).presence, api.resolve(path).doubt) == ("unknown", "not-examined")
    assert api.resolve("lib.Handler.never").presence == "absent"


def test_only_a_module_that_could_give_a_better_path_is_examined_for_it():
    files = {
        "lib/__init__.py": "from ._core import Engine",
        "lib/_core.py": "class Engine:\n    def start(self): ...",
        "lib/everything.py": "from lib import *",
    }
    api = in_part(snapshot_of(files), ["lib"]).api
    api.examine_owner("lib.Engine.start")
    assert set(api.left_out.texts) == {"lib.everything"}


def test_a_module_is_not_taken_to_be_filled_by_code_that_only_calls_into_it():
    text = "def fill(key):\n    pattern = re.compile(key)\n    setattr(pattern, key, 1)"
    left_out = Unexamined({"filler": text})
    assert left_out.supplying("gone", ["re"]) == set()
    assert left_out.supplying("gone", ["compile"]) == {"filler"}


def test_a_module_that_only_speaks_of_setting_an_attribute_does_not_supply_it():
    manual = "HELP = ('Write x.gone = 1, ' 'or setattr(Thing, key, 1).')"
    assert Unexamined({"manual": manual}).supplying("gone", ["Thing", ""]) == set()


def test_imports_are_read_outside_functions_whatever_the_strings_hold():
    text = (
        "QUOTE = '\"\"\"'  # it's\ntry: import a.b, c as d\nexcept ImportError:\n"
        '    from .. import (\n        e,  # (f)\n        g)\ndef h(\n):\n    """\nimport i\n"""\n'
        "    import j\nclass K:\n    from .l import *\nif __name__ == '__main__':\n    import m\n"
    )
    paths = set(imported_by("p.q.r", False, text))
    assert paths >= {"a.b", "c", "p.e", "p.g", "p.q.l.*"}
    assert paths.isdisjoint({"i", "j", "m", "p.f"})


def test_a_module_that_only_uses_a_name_is_not_examined_for_it():
    texts = {
        "defines": "class A:\n    Field = 1",
        "hands_on": "from x import Field",
        "renames": "from x import y as Field\nField()",
        "uses": "from x import Field\nclass A(Field): ...",
        "inside": "def f():\n    Field = 1",
    }
    assert Unexamined(texts).binding("Field") == {"defines", "hands_on", "renames"}
    assert Unexamined(texts).binding("Field", at_top=True) == {"hands_on", "renames"}


def test_work_is_stopped_when_its_budget_runs_out_and_no_more_is_started():
    def endless():
        while True:
            stop_if_asked()
            time.sleep(0.01)

    budget, started = TimeBudget(0.05), []
    for work in (endless, lambda: started.append(1)):
        with pytest.raises(TimeoutError):
            budget.spend(work)
    assert not started


@pytest.mark.slow
def test_a_fix_reaches_a_module_that_was_left_out_and_no_partial_snapshot_is_stored(project):
    for version, files in {"1.0": OLD, "1.5": OLD, "2.0": NEW}.items():
        project.wheel("lib", version, files)
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    project.write("app.py", "from lib.tools import escape\nescape('<')\n")

    def upgrade(whole_kb):
        project.write("apiwitness.toml", f"limits.whole_kb = {whole_kb}")
        return project.ask("upgrade", "--from", "old.txt", "--to", "new.txt", "--diff").json

    partial = upgrade(0)
    cached = [r for f in project.cache.glob("partial/*") for r in Store(f).records().values()]
    assert {record.version for record in cached if record.unexamined} == {"1.0", "1.5", "2.0"}
    assert Store(project.store).records() == {}
    assert partial["findings"][0]["replacement"] == "lib.markup.escape"
    assert upgrade(0) == partial
    assert upgrade(300) == partial
    assert [record.unexamined for record in Store(project.store).records().values()] == [()]


@pytest.mark.slow
def test_the_other_tests_cases_have_the_same_findings_on_partial_snapshots():
    """See `IN_PART`."""
    others = ["tests/apiwitness", "tests/test_docs.py", f"--ignore={__file__}", "-m", "not real"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n", "2", *others],
        cwd=ROOT,
        env={**os.environ, "TEST_PARTIAL_SNAPSHOTS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
