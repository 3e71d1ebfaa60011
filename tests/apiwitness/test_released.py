"""Programs written against the first release keep working, wherever its names have moved.

The snapshot beside this file is of that release, and says what each name took and had.
"""

import inspect
import pkgutil
from pathlib import Path

import pytest

from apiwitness.cli.app import app
from apiwitness.store.folder import read_snapshot

HERE = Path(__file__).parent
THEN = read_snapshot(HERE / "first_release.json.gz").api
PATHS = (HERE / "released_paths.txt").read_text().split()


@pytest.mark.parametrize("path", PATHS)
def test_a_released_name_has_and_takes_all_that_it_did(path):
    then, now = THEN.resolve(path).symbol, pkgutil.resolve_name(path)
    fields = {
        name for base in getattr(now, "__mro__", ()) for name in inspect.get_annotations(base)
    }
    assert {name for name in then.members if name[0] != "_"} <= {*dir(now), *fields}
    if then.parameters and not (isinstance(now, type) and issubclass(now, dict | Exception)):
        getattr(now, "model_rebuild", bool)()  # a model has its signature only once it is built
        signature = inspect.signature(now)
        required = [p.name for p in signature.parameters.values() if p.default is p.empty]
        assert set(required) <= {p.name for p in then.parameters if p.required or p.variadic}
        positional = [p.name for p in then.parameters if p.kind == "positional_or_keyword"]
        assert list(signature.parameters)[: len(positional)] == positional
        assert {p.name for p in then.parameters} <= {*signature.parameters, *fields, "with"}


def test_each_command_takes_all_that_it_did():
    now = {
        f"{c.callback.__module__}.{c.callback.__name__}": c.callback
        for c in app.registered_commands
    }
    then = {path: symbol for path in now if (symbol := THEN.resolve(path).symbol)}
    assert len(then) == 16
    for path, symbol in then.items():
        assert {p.name for p in symbol.parameters} <= set(inspect.signature(now[path]).parameters)


def test_the_first_releases_example_runs(project):
    from apiwitness.diff.comparing import Side, diff

    from apiwitness.config.settings import load_settings

    snapshot = str(HERE / "store/formats/snapshot-1.json")
    result = diff(snapshot, snapshot, load_settings(folder=project.folder, cache=project.cache))
    assert (type(result.old), result.changes) == (Side, ())
