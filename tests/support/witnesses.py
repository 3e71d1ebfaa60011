"""Real snapshots of a few source files: both witnesses and the join, with nothing installed.

The files may import whatever the interpreter that runs them has, such as pydantic.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from apiwitness.environments.distribution import read_distribution
from reconcile.join import join
from reconcile.serialization import (
    count_symbols,
    decode_snapshot,
    digest_of,
    encode_api,
    encode_snapshot,
)
from reconcile.snapshot import Pin, Provenance, Record
from reconcile.symbols import Package

from .wheels import build_wheel

ROOT = Path(__file__).resolve().parents[2]
OWN_MINOR = "{}.{}".format(*sys.version_info)


class Hearing(NamedTuple):
    """The join's input."""

    package: Package
    source: dict
    live: dict


def hear(files, name="lib", version="1.0", interpreter=None, **metadata):
    """What the witnesses say. `files` and `metadata` are as for `build_wheel`."""
    python, minor = interpreter or (sys.executable, OWN_MINOR)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with zipfile.ZipFile(build_wheel(folder, name, version, files, **metadata)) as wheel:
            wheel.extractall(folder / "site")
        distribution = read_distribution(name, version, minor, [folder / "site"])
        is_newer = int(minor.partition(".")[2]) > sys.version_info.minor
        source = _run(
            [python if is_newer else sys.executable, "-I", "-S"],
            "static_index",
            folder,
            root=str(distribution.site),
            modules=distribution.modules,
            cache=temporary,
        )
        live = _run(
            [python, "-I"],
            "introspect",
            folder,
            task="dump",
            modules=distribution.importable,
            own_modules=list(distribution.modules),
            fatal={},
            setup=f"import site; site.addsitedir({str(distribution.site)!r})",
            journal=str(folder / "journal"),
            limits={"memory_mb": 4096, "seconds": 60, "refuse_network": True},
        )
    return Hearing(distribution.package, source, live)


def api_of(files, name="lib", version="1.0", **options):
    """The API of a release that has these files."""
    return join(*hear(files, name, version, **options))


def snapshot_bytes(files, name="lib", version="1.0", **options):
    """The content of the file in which a store would keep that release."""
    api = api_of(files, name, version, **options)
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
    return decode_snapshot(snapshot_bytes(files, name, version, **options))


def _run(command, witness, folder, **request):
    result, request_file = folder / f"{witness}.json", folder / "request.json"
    request_file.write_text(json.dumps({**request, "result": str(result)}))
    script = ROOT / witness / "__main__.py"
    done = subprocess.run([*command, script, request_file], cwd=folder, capture_output=True)
    assert result.exists(), done.stderr.decode()
    return json.loads(result.read_bytes())
