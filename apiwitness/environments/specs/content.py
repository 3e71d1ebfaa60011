"""Tell what kind of spec a file holds, by its content alone, and read it."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...manifests.models import MALFORMED
from ...manifests.requirement_files import Opener
from ...snapshots.store.folder import read_snapshot
from ...support.errors import InputError
from ...support.files import decode
from ...support.redaction import ESCAPE
from ..interpreters import own_interpreter
from .conda import read_conda_json, read_conda_list, read_environment_file
from .lists import NOT_A_REQUIREMENT, read_columns, read_json_list, read_requirements
from .locks import full_version, read_lock
from .logs import read_log
from .models import EnvironmentSpec

KINDS = (
    "a virtual environment, a freeze, requirements or lock file, a snapshot, a CI log, "
    "or a time such as 2026-08-27T12:00Z"
)
MAMBA_JSON = re.compile(r'\s*+\{\s*+"(log_history|packages)"')
DECLARATION = re.compile(r"(?m)^\[(project|tool\.poetry[\w.]*+|packages|options)\]")


class Reader(NamedTuple):
    """What the reading of a file depends on, beside its content."""

    opener: Opener
    """For the files that it includes, or that lie beside it."""
    python: str | None
    """The one that the user asked for."""
    wanted: Collection[str]
    """The packages that the user asked about."""
    own: Collection[str]
    """The names of the user's project."""


def read_content(content: bytes, path: Path, reader: Reader) -> EnvironmentSpec:
    """The spec in a file's bytes."""
    if content.startswith(b"\x1f\x8b"):
        return _read_provenance(path, content)
    text = plain_text(content, path)
    python = full_version(reader.python) if reader.python else own_interpreter().version
    try:
        if spec := read_lock(text, path, reader.python, reader.opener):
            return spec
        if MAMBA_JSON.match(text):
            return read_conda_json(json.loads(text)["packages"])
        if re.match(r'\s*+\{\s*+"', text):
            return _read_provenance(path, content)
        return (
            _read_json(text)
            or read_log(text, path, reader.wanted, reader.own)
            or read_environment_file(text, path, python, reader.opener)
            or read_conda_list(text)
            or read_columns(text)
            or _read_lines(content, text, path, python, reader.opener)
        )
    except MALFORMED as error:
        if spec := read_log(text, path, reader.wanted, reader.own):  # a step printed the file
            return spec
        cause = f": {str(error).splitlines()[0][:200]}" if isinstance(error, ValueError) else ""
        raise InputError(
            f"{path} looks like a lock file or a package list, but is malformed{cause}. "
            "Make it again."
        ) from error


def plain_text(content: bytes, path: Path) -> str:
    """A file's text, without a terminal's colours. It may be a log, so a stray byte is no fault."""
    if content.startswith(b"PK\x03\x04"):
        raise InputError(
            f"{path} is a zip archive. Unpack it, and give the log of the job that matters."
        )
    return ESCAPE.sub("", decode(content, path, "replace")).replace("\xa0", " ")


def _read_json(text: str) -> EnvironmentSpec | None:
    if not re.match(r"\s*+\[\s*+\{", text):
        return None
    # pip puts its notices after the list, and PowerShell may catch them too.
    entries = json.JSONDecoder().raw_decode(text.lstrip())[0]
    return read_conda_json(entries) if "build_string" in entries[0] else read_json_list(entries)


def _read_lines(
    content: bytes, text: str, path: Path, python: str, opener: Opener
) -> EnvironmentSpec:
    if DECLARATION.search(text):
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
