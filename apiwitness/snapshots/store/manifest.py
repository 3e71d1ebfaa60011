"""A published site's manifest: its files, its snapshots, and the verdicts on its releases."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import Field, ValidationError, model_validator

from reconcile.serialization import canonical
from reconcile.symbols import Frozen

from ...support.files import decode
from .folder import NAME, RELATIVE_PATH, SHA256, SnapshotSummary
from .runs import Parameters, Row

FORMAT = 1
LARGEST_MANIFEST = 128 << 20
LARGEST_FILE = 512 << 20
NOT_WHOLE = "it does not match its own digest"


class BadManifest(ValueError):
    """A manifest that cannot be used. The message says why."""


class NewerManifest(ValueError):
    """A manifest in a format that a later apiwitness wrote."""


class File(Frozen):
    """One file of a site."""

    path: Annotated[str, RELATIVE_PATH]
    """From the manifest's folder, which it cannot leave."""
    sha256: Annotated[str, SHA256]
    size: int = Field(ge=0)


class Published(SnapshotSummary):
    """One snapshot on a site."""

    file: Annotated[str, RELATIVE_PATH]
    """The snapshot, compressed with gzip."""
    expanded: int = Field(ge=0)
    """Its size once decompressed."""
    superseded: bool = False
    """A later snapshot of the same slot has another API."""


class SitePackage(Frozen):
    """One package on a site: its verdicts and its snapshots."""

    name: Annotated[str, NAME]
    parameters: Parameters | None = None
    """Those of the run that gave the verdicts. None if there was no run."""
    asked: bool = False
    window: str | None = None
    releases: tuple[Row, ...] = ()
    snapshots: tuple[Published, ...] = ()


class Manifest(Frozen):
    """All that a site holds."""

    format: int = FORMAT
    digest: Annotated[str, SHA256]
    """Of the rest of this document, as JSON with sorted keys, no spaces and ASCII escapes."""
    files: tuple[File, ...]
    """Every file of the site but this one."""
    packages: tuple[SitePackage, ...]

    @model_validator(mode="after")
    def _snapshots_are_listed(self) -> "Manifest":
        paths = {file.path for file in self.files}
        for package in self.packages:
            for snapshot in package.snapshots:
                if snapshot.file not in paths:
                    raise ValueError(f"it gives no SHA-256 for {snapshot.file}")
                if snapshot.slot.split("/")[:-1] != [package.name, snapshot.version]:
                    raise ValueError(f"it files {snapshot.file} under another release")
        return self


def encode_manifest(files: list[File], packages: list[SitePackage]) -> bytes:
    """A manifest's bytes, with its own digest in them."""
    manifest = Manifest(digest="0" * 64, files=tuple(files), packages=tuple(packages))
    document = manifest.model_dump(mode="json")
    return json.dumps({**document, "digest": _digest(document)}, indent=1).encode() + b"\n"


def decode_manifest(content: bytes) -> tuple[Manifest, bool]:
    """The manifest, and whether it matches its own digest."""
    try:
        document = json.loads(decode(content, errors="replace"))
    except (ValueError, RecursionError) as error:
        raise BadManifest("it is not valid JSON") from error
    if not isinstance(document, dict):
        raise BadManifest("it is not a JSON object")
    version = document.get("format")
    is_whole = document.get("digest") == _digest(document)
    if isinstance(version, int) and version > FORMAT and is_whole:
        raise NewerManifest(f"it has format {version}, and this apiwitness reads up to {FORMAT}")
    try:
        return Manifest.model_validate(document), is_whole
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "string_pattern_mismatch" and place.endswith(
            ("path", "file", "slot")
        ):
            raise BadManifest(
                f"the path '{str(problem['input'])[:200]}' does not stay in the site's folder"
            ) from error
        said = problem["msg"].removeprefix("Value error, ")
        raise BadManifest(
            f"it does not fit its schema ({place}: {said})" if place else said
        ) from error


def decode_whole_manifest(content: bytes) -> Manifest:
    """A manifest that matches its own digest."""
    manifest, is_whole = decode_manifest(content)
    if not is_whole:
        raise BadManifest(NOT_WHOLE)
    return manifest


def _digest(document: dict[str, Any]) -> str:
    rest = {key: value for key, value in document.items() if key != "digest"}
    return hashlib.sha256(canonical(rest)).hexdigest()
