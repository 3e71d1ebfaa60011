"""apiwitness holds itself to its promise: a program written against one release keeps working.

`python -m tests.real.test_own_api` writes the committed snapshot again, unless that would hide a break.
"""

import gzip
import hashlib
import json
import pkgutil
import re
import tempfile
import typing
from pathlib import Path

import pytest

from apiwitness import models
from apiwitness.cli.app import app
from apiwitness.findings.headline import CAN_BREAK
from apiwitness.support.snapshot_files import read_snapshot
from reconcile.serialization import canonical
from tests.support.project import ROOT, Project

pytestmark = pytest.mark.real
PROMISED = Path(__file__).with_name("promised.json.gz")
OPTIONS = ("--as-of", "2026-12-25T12:00Z", "--python", "3.11")
NAMED = [
    "apiwitness.Project",
    "apiwitness.nox.register_sessions",
    *(f"apiwitness.models.{name}" for name in models.__all__),
    *(
        f"{command.callback.__module__}.{command.callback.__name__}"
        for command in app.registered_commands
    ),
    "apiwitness.manifests.config.models.Config",
    "apiwitness.lookup.answers",
]


def promised_paths(api):
    """What is named, and each class that it takes or returns, however deep."""
    found = {}
    waiting = [api.resolve(path).symbol for path in NAMED]
    for symbol in waiting:
        if symbol is None or symbol.key in found:
            continue
        found[symbol.key] = symbol
        annotations = " ".join(
            filter(None, [symbol.annotation, *(p.annotation for p in symbol.parameters or ())])
        )
        mentioned = [
            api.resolve(f"{symbol.defined_in}.{word}").symbol
            for word in re.findall(r"\w+", annotations)
        ]
        waiting += [other for other in mentioned if other and other.kind == "class"]
        waiting += [api.symbols.get(key) for key in symbol.ancestors]
        waiting += [
            api.symbols[f"{symbol.key}.{name}"] for name in symbol.members if name[0] != "_"
        ]
    return {symbol.path for symbol in found.values()}


def breaks(project, snapshot):
    """Doubtful ones too: a command's flags are a declared signature, which leaves doubt."""
    result = project.ask("diff", snapshot, ROOT, *OPTIONS).json
    paths = promised_paths(read_snapshot(snapshot).api)
    within = paths | {path.rsplit(".", up)[0] for path in paths for up in range(1, 5)}
    assert not within.intersection(gap["path"] for gap in result["not_checked"])
    return [
        (change["path"], change["message"])
        for change in result["changes"]
        if change["kind"] in CAN_BREAK and within.intersection([change["path"], *change["also"]])
        if not is_new_key(change)
    ]


def is_new_key(change):
    """Programs read our JSON's dictionaries, and a further key does them no harm."""
    is_new = change["message"].endswith("is new and required")
    return is_new and typing.is_typeddict(pkgutil.resolve_name(change["path"]))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("own"), real=True)


def test_nothing_that_was_promised_has_broken(own):
    api = read_snapshot(PROMISED).api
    assert [path for path in NAMED if api.resolve(path).presence != "present"] == []
    assert breaks(own, PROMISED) == []


def test_a_lost_argument_flag_or_json_key_would_be_noticed(own, tmp_path):
    snapshot = json.loads(gzip.decompress(PROMISED.read_bytes()))
    symbols, row = snapshot["api"]["symbols"], "apiwitness.models.ReleaseReport"
    for function in (
        "apiwitness.Project.run",
        "apiwitness.cli.commands.diff",
        "apiwitness.support.files.decode",
    ):
        symbols[function]["parameters"].append({"name": "once", "kind": "keyword_only"})
    symbols[row]["members"].append("once")
    symbols[f"{row}.once"] = {**symbols[f"{row}.verdict"], "key": f"{row}.once"}
    snapshot["digest"] = hashlib.sha256(canonical(snapshot["api"])).hexdigest()
    (tmp_path / "richer.json").write_text(json.dumps(snapshot))
    assert {path for path, _ in breaks(own, tmp_path / "richer.json")} == {
        "apiwitness.Project.run",
        "apiwitness.cli.commands.diff",
        f"{row}.once",
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), real=True)
        if found := breaks(project, PROMISED):
            raise SystemExit(f"These would break programs: {found}")
        (taken,) = project.cache.glob("local/*/*/*/py*.json")
        PROMISED.write_bytes(gzip.compress(taken.read_bytes(), mtime=0))
