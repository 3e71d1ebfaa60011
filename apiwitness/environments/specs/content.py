"""Tell what kind of spec a file holds, by its content alone, and read it."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from ...manifests.config.settings import Settings
from ...manifests.locks import malformed
from ...manifests.models import MALFORMED
from ...manifests.origins import Unfollowed
from ...manifests.project import own_names
from ...manifests.requirement_files import Opener, open_on_disk
from ...support.errors import InputError
from ...support.files import decode, read_bytes
from ...support.redaction import ESCAPE
from ...support.snapshot_files import read_snapshot
from ..indexes import find_sources
from ..interpreters import own_interpreter
from .conda import read_conda_json, read_conda_list, read_environment_file
from .folders import read_folder
from .lists import NOT_A_REQUIREMENT, read_columns, read_json_list, read_requirements
from .locks import full_version, read_lock
from .logs import read_log
from .models import EnvironmentSpec

LARGEST_SPEC = 512 << 20
KINDS = (
    "a virtual environment, a freeze, requirements or lock file, a snapshot, a CI log, "
    "or a time such as 2026-08-27T12:00Z"
)
MAMBA_JSON = re.compile(r'\s*+\{\s*+"(log_history|packages)"')
MANIFEST = re.compile(r"(?m)^\[(project|tool\.poetry[\w.]*+|packages|options)\]")


def read_path(
    path: Path, settings: Settings, wanted: Collection[str] = (), usual: str | None = None
) -> EnvironmentSpec:
    """The spec of a folder or a file."""
    if path.is_dir():
        return read_folder(path)
    return read_content(read_bytes(path, LARGEST_SPEC), path, settings, wanted, usual)


def read_content(
    content: bytes,
    path: Path,
    settings: Settings,
    wanted: Collection[str] = (),
    usual: str | None = None,
    opener: Opener = open_on_disk,
) -> EnvironmentSpec:
    """The spec in a file's bytes.

    `wanted` are the packages that the user asked about, which choose among a log's installs.
    `usual` is the project's Python, for a file that names none.
    `opener` gives the files that it includes, or that lie beside it.
    """
    if content.startswith(b"\x1f\x8b"):
        return _read_provenance(path, content)
    text = plain_text(content, path)
    chosen, own = next(iter(settings.options.python), None), own_names(settings.project)
    python = full_version(chosen or usual or own_interpreter().minor)
    try:
        if spec := read_lock(text, path, chosen, python, opener):
            _settle_hosts(spec, settings)
            return spec
        if MAMBA_JSON.match(text):
            return read_conda_json(json.loads(text)["packages"])
        if re.match(r'\s*+\{\s*+"', text):
            return _read_provenance(path, content)
        return (
            _read_json(text)
            or read_log(text, path, wanted, own)
            or read_environment_file(text, path, python, opener)
            or read_conda_list(text)
            or read_columns(text)
            or _read_lines(content, text, path, python, opener)
        )
    except MALFORMED as error:
        if spec := read_log(text, path, wanted, own):  # a step printed the file
            return spec
        what = "looks like a lock file or a package list, but is malformed"
        raise malformed(path, what, error) from error


def plain_text(content: bytes, path: Path) -> str:
    """A file's text, without a terminal's colours. It may be a log, so a stray byte is no fault."""
    if content.startswith(b"PK\x03\x04"):
        raise InputError(
            f"{path} is a zip archive. Unpack it, and give the log of the job that matters."
        )
    return ESCAPE.sub("", decode(content, path, "replace")).replace("\xa0", " ")


def _settle_hosts(spec: EnvironmentSpec, settings: Settings) -> None:
    """A file that is locked by its URL alone is followed only if a known index has that host."""
    unsettled = {
        name: origin
        for name, origin in spec.origins.by_package.items()
        if isinstance(origin, Unfollowed) and origin.unless_host
    }
    if not unsettled:
        return
    known = find_sources(settings).everywhere
    for name, origin in unsettled.items():
        del spec.origins.by_package[name]
        if not any(f"//{origin.unless_host}/" in f"{index.address}/" for index in known):
            spec.unfollow(name, spec.pins.get(name), Unfollowed(origin.why, origin.location))


def _read_json(text: str) -> EnvironmentSpec | None:
    if not re.match(r"\s*+\[\s*+\{", text):
        return None
    # pip puts its notices after the list, and PowerShell may catch them too.
    entries = json.JSONDecoder().raw_decode(text.lstrip())[0]
    return read_conda_json(entries) if "build_string" in entries[0] else read_json_list(entries)


def _read_lines(
    content: bytes, text: str, path: Path, python: str, opener: Opener
) -> EnvironmentSpec:
    if MANIFEST.search(text):
        raise InputError(
            f"{path} declares a project, and does not say what was installed. Give its lock "
            "file, or `now` in its folder for what it resolves to today."
        )
    spec = read_requirements(text, path, python, opener)
    nonsense = sum(line.endswith(NOT_A_REQUIREMENT) for line in spec.unusable)
    # In any other text, each lone word would pass for a package.
    if nonsense > len(spec.pins) and nonsense >= len(spec.open_requirements):
        decode(content, path)  # raises if the encoding is the cause
        raise InputError(f"{path} shows no install and lists no packages. Give {KINDS}.")
    return spec


def _read_provenance(path: Path, content: bytes) -> EnvironmentSpec:
    provenance = read_snapshot(path, content).record.provenance
    spec = EnvironmentSpec(
        "a snapshot's provenance", python=provenance.python, requested={provenance.release.name}
    )
    for pin in (provenance.release, *provenance.dependencies):
        spec.pin(pin.name, pin.version)
        spec.hashes[pin.name] = set(pin.hashes)
    return spec
