"""Real snapshots of a few source files: both witnesses and the join, with nothing installed.

The files may import whatever the interpreter that runs them has, such as pydantic.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from apiwitness.environments.distribution import read_distribution
from apiwitness.snapshots.partial import Scope
from reconcile.join import join
from reconcile.outlines import modules_along
from reconcile.partial import PartialApi
from reconcile.serialization import (
    count_symbols,
    decode_snapshot,
    digest_of,
    encode_api,
    encode_snapshot,
)
from reconcile.snapshot import Pin, Provenance, Record, Snapshot
from reconcile.symbols import Package

from .wheels import build_wheel

ROOT = Path(__file__).resolve().parents[2]
OWN_MINOR = "{}.{}".format(*sys.version_info)
IN_PART = bool(os.environ.get("TEST_PARTIAL_SNAPSHOTS"))
"""Then `api_of` gives partial APIs, `check_files` checks on partial snapshots too, and commands
take partial snapshots of even the smallest release."""
_TAKERS = {}


class Hearing(NamedTuple):
    """The join's input."""

    package: Package
    source: dict
    live: dict


def hear(files, name="lib", version="1.0", interpreter=None, reach=None, **metadata):
    """What the witnesses say. `files` and `metadata` are as for `build_wheel`.

    With a `reach`, they see only the modules that those paths lead to.
    """
    python, minor = interpreter or (sys.executable, OWN_MINOR)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with zipfile.ZipFile(build_wheel(folder, name, version, files, **metadata)) as wheel:
            wheel.extractall(folder / "site")
        release = read_distribution(name, version, minor, [folder / "site"])
        scope, live = Scope(release, reach, whole_kb=0), {"also_loaded": ()}
        while "also_loaded" in live:
            scope.add(live["also_loaded"])
            part = scope.part
            live = _run(
                [python, "-I"],
                "introspect",
                folder,
                task="dump",
                modules=part.importable,
                own_modules=list(release.modules),
                left_out=list(part.package.unexamined),
                fatal={},
                setup=f"import site; site.addsitedir({str(part.site)!r})",
                journal=str(folder / "journal"),
                limits={"memory_mb": 4096, "seconds": 60, "refuse_network": True},
            )
        is_newer = int(minor.partition(".")[2]) > sys.version_info.minor
        source = _run(
            [python if is_newer else sys.executable, "-I", "-S"],
            "static_index",
            folder,
            root=str(part.site),
            modules=part.modules,
            cache=temporary,
        )
    return Hearing(part.package, source, live)


def api_of(files, name="lib", version="1.0", **options):
    """The API of a release that has these files."""
    if IN_PART:
        return partial_api(_taker(files, name, version, options), ())
    return join(*hear(files, name, version, **options))


def _taker(files, name, version, options):
    return functools.cache(lambda reach: join(*hear(files, name, version, reach=reach, **options)))


def partial_api(take, paths):
    """It starts with what the paths reach, and is never taken whole unless it has to be."""
    reach = set(paths)

    def widen(modules):
        reach.update(modules)
        return take(frozenset(reach))

    return PartialApi(widen(()), widen)


def in_part(snapshot, paths):
    """A new partial snapshot of a release from `snapshot_of`; any other as it is."""
    take = _TAKERS.get(snapshot.record.digest)
    if take is None:
        return snapshot
    modules = {
        key.removesuffix("/") for key, s in snapshot.api.symbols.items() if s.kind == "module"
    }
    reached = (module for path in paths for module in modules_along(path, modules))
    return Snapshot(snapshot.record, partial_api(take, reached))


def snapshot_bytes(files, name="lib", version="1.0", **options):
    """The content of the file in which a store would keep that release."""
    api = join(*hear(files, name, version, **options))
    encoded = encode_api(api)
    record = Record(
        name=name,
        version=version,
        digest=digest_of(encoded),
        state="ok",
        resolution="",
        roots=api.package.roots,
        symbols=count_symbols(api),
        provenance=Provenance(
            release=Pin(name=name, version=version),
            python=api.package.python,
            platform=sys.platform,
            cutoff=datetime(2026, 1, 1, tzinfo=UTC),
            isolation="process",
            maker="",
        ),
    )
    return encode_snapshot(record, encoded)


def snapshot_of(files, name="lib", version="1.0", **options):
    """That release's snapshot, as read back from its bytes."""
    snapshot = decode_snapshot(snapshot_bytes(files, name, version, **options))
    _TAKERS[snapshot.record.digest] = _taker(files, name, version, options)
    return snapshot


def _run(command, witness, folder, **request):
    result, request_file = folder / f"{witness}.json", folder / "request.json"
    request_file.write_text(json.dumps({**request, "result": str(result)}))
    script = ROOT / witness / "__main__.py"
    done = subprocess.run([*command, script, request_file], cwd=folder, capture_output=True)
    assert result.exists(), done.stderr.decode()
    return json.loads(result.read_bytes())
