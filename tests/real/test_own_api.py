"""apiwitness holds itself to its promise: a program written against one release keeps working.

`python -m tests.real.test_own_api` writes the committed snapshot again, unless that would hide a break.
"""

import gzip
import hashlib
import json
import re
import tempfile
from pathlib import Path

import pytest

from apiwitness import models
from apiwitness.cli.app import app
from apiwitness.findings.headline import CAN_BREAK
from apiwitness.support.snapshot_files import read_snapshot
from reconcile.changes.compare import compare
from reconcile.serialization import canonical
from tests.support.project import ROOT, Project

pytestmark = pytest.mark.real
PROMISED = Path(__file__).with_name("promised.json.gz")
OPTIONS = ("--as-of", "2026-12-25T12:00Z", "--python", "3.11")
HOME = "apiwitness.models"


def load(document):
    digest = hashlib.sha256(canonical(document["api"])).hexdigest()
    return read_snapshot(PROMISED, json.dumps({**document, "digest": digest}).encode()).api


def named(api):
    """`Project`, the nox helper, the models, the configuration and the commands."""
    home = api.symbols[HOME]
    paths = ["apiwitness.Project", "apiwitness.nox.register_sessions"]
    paths += [f"{HOME}.{name}" for name in (*home.members, *home.names) if name[0] != "_"]
    paths += [key for key in api.keys_by_name["Config"] if key.startswith("apiwitness.")]
    return [api.resolve(path).symbol for path in paths] + commands(api)


def commands(api):
    functions = (api.symbols[key] for key in api.symbols if key.startswith("apiwitness.cli."))
    return [f for f in functions if f"Example: apiwitness {f.key.split('.')[-1]}" in (f.doc or "")]


def promised_symbols(api):
    """What is named, and each class that it takes or returns, however deep."""
    found, waiting = {}, named(api)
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
        members = (api.symbols[f"{symbol.key}.{name}"] for name in symbol.members)
        waiting += filter(is_for_programs, members)
    return found


def is_for_programs(member):
    """Programs read results and never build them, so a model's `of` is ours alone."""
    return not re.fullmatch(r"of|_(?!_init__).*", member.key.rpartition(".")[2])


def promise(document):
    """An API of only what is promised, all in one module, so that moving it changes nothing."""
    api, stored = load(document), document["api"]["symbols"]
    found = promised_symbols(api)
    tops = [key for key in found if key.rpartition(".")[0] not in found]
    names = {
        key: key.rpartition(".")[2]
        for key in tops
        if key.partition(".")[0] in api.package.roots and found[key].kind != "module"
    }
    assert len(set(names.values())) == len(names)
    symbols = {key: {**stored[key], "aliases": [], "incidental": []} for key in found}
    for key, symbol in symbols.items():
        symbol["public"] = True
        symbol["members"] = [name for name in found[key].members if f"{key}.{name}" in found]
    for command in commands(api):  # a flag has no position
        flags = stored[command.key]["parameters"]
        symbols[command.key]["parameters"] = [{**flag, "kind": "keyword_only"} for flag in flags]
    old_places = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, names))})\b")
    symbols = json.loads(old_places.sub(lambda key: f"{HOME}.{names[key[0]]}", json.dumps(symbols)))
    for key, members in (("apiwitness", []), (HOME, sorted(names.values()))):
        module = {"key": key, "kind": "module", "status": "verified", "public": True}
        symbols[key] = {**module, "members": members}
    package = {**document["api"]["package"], "roots": ["apiwitness"]}
    return load({**document, "api": {"package": package, "symbols": symbols}})


def breaks(before, now):
    """Doubtful ones too: a command's flags are a declared signature, which leaves doubt."""
    old, new = promise(before), promise(now)
    assert [key for key, symbol in new.symbols.items() if symbol.status == "unverified"] == []
    return [
        (change.path.removeprefix(f"{HOME}."), change.message)
        for change in compare(old, new).changes
        if change.kind in CAN_BREAK and not is_new_key(change, new)
    ]


def is_new_key(change, api):
    """Programs read our JSON's dictionaries, and a further key does them no harm."""
    is_new = change.message.endswith("is new and required")
    return is_new and api.resolve(change.path).symbol.model == "typeddict"


def committed():
    return json.loads(gzip.decompress(PROMISED.read_bytes()))


def take_snapshot(folder):
    project = Project(folder, real=True)
    project.ask("diff", PROMISED, ROOT, *OPTIONS)
    (taken,) = project.cache.glob("local/*/*/*/py*.json")
    return taken.read_bytes()


@pytest.fixture(scope="module")
def now(tmp_path_factory):
    return json.loads(take_snapshot(tmp_path_factory.mktemp("own")))


def test_nothing_that_was_promised_has_broken(now):
    names = [*models.__all__, *(command.callback.__name__ for command in app.registered_commands)]
    held = promise(committed()).symbols[HOME].members
    assert {*names, "Project", "register_sessions", "Config", "PackageConfig"} <= set(held)
    assert breaks(committed(), now) == []


def test_a_lost_argument_flag_or_key_would_be_noticed(now):
    richer = committed()
    symbols, api = richer["api"]["symbols"], load(richer)
    keys = {symbol.key.rpartition(".")[2]: symbol.key for symbol in named(api)}
    unpromised = "apiwitness.support.files.decode"
    for function in ("apiwitness.Project.run", keys["diff"], keys["register_sessions"], unpromised):
        symbols[function]["parameters"].append({"name": "once", "kind": "keyword_only"})
    for model, field in ((keys["ReleaseReport"], "verdict"), (keys["Config"], "packages")):
        symbols[model]["members"].append("once")
        symbols[f"{model}.once"] = {**symbols[f"{model}.{field}"], "key": f"{model}.once"}
    assert {path for path, _ in breaks(richer, now)} == {
        "Project.run",
        "diff",
        "register_sessions",
        "ReleaseReport.once",
        "Config.once",
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        taken = take_snapshot(Path(folder))
    if found := breaks(committed(), json.loads(taken)):
        raise SystemExit(f"These would break programs: {found}")
    PROMISED.write_bytes(gzip.compress(taken, mtime=0))
