"""Read the spec of a folder, or of a file, whose content alone tells what kind it is."""

import contextlib
import json
import re
from collections.abc import Collection
from pathlib import Path

import tomli
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reconcile.versions import minor_of

from ...manifests.config.settings import Settings
from ...manifests.locks import looks_locked, malformed, origins_of, parse_lock
from ...manifests.locks.models import Context
from ...manifests.models import MALFORMED
from ...manifests.origins import FROM_FOLDER, OWN_PROJECT, Unfollowed
from ...manifests.project import own_names
from ...manifests.pythons import allows, only_minor, pinned_python
from ...manifests.references import origin_in
from ...manifests.requirement_files import Opener, open_on_disk
from ...support.errors import InputError
from ...support.files import decode, read_bytes, read_text
from ...support.redaction import ESCAPE
from ...support.snapshot_files import read_snapshot
from ..distribution import installed_distributions, site_packages
from ..indexes import find_sources
from ..interpreters import full_version, own_interpreter, python_within
from .conda import read_conda_json, read_conda_list, read_environment_file
from .lists import NOT_A_REQUIREMENT, read_columns, read_json_list, read_requirements
from .logs import read_log
from .models import EDITABLE, EnvironmentSpec, LeftOut

LARGEST_SPEC = 512 << 20
KINDS = (
    "a virtual environment, a freeze, requirements or lock file, a snapshot, a CI log, "
    "or a time such as 2026-08-27T12:00Z"
)
MAMBA_JSON = re.compile(r'\s*+\{\s*+"(log_history|packages)"')
MANIFEST = re.compile(r"(?m)^\[(project|tool\.poetry[\w.]*+|packages|options)\]")

VERSION_IN_CONFIG = re.compile(r"(?mi)^version(?:_info)?\s*=\s*(\d+\.\d+(?:\.\d+)?)")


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
            return _without_unfollowed(spec, settings, is_lock=True)
        if MAMBA_JSON.match(text):
            return read_conda_json(json.loads(text)["packages"])
        if re.match(r'\s*+\{\s*+"', text):
            return _read_provenance(path, content)
        spec = (
            _read_json(text)
            or read_log(text, path, wanted, own)
            or read_environment_file(text, path, python, opener)
            or read_conda_list(text)
            or read_columns(text)
            or _read_lines(content, text, path, python, opener)
        )
        return _without_unfollowed(spec, settings, is_lock=False)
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


def _without_unfollowed(
    spec: EnvironmentSpec, settings: Settings, is_lock: bool
) -> EnvironmentSpec:
    """No pin sends us to an index for what the project takes from a repository or a folder.

    A list may well mean that copy by its version, while a lock would have said so.
    """
    with contextlib.suppress(InputError):  # the file may be standing in for a broken manifest
        manifest = settings.manifest
        for name in sorted(spec.pins.keys() - manifest.names):
            if isinstance(origin := manifest.origins.of(name), Unfollowed):
                why, version = f"{origin.why} in your project", spec.pins.pop(name)
                if is_lock:
                    spec.leave_out(name, version, why, "source")
                else:
                    spec.unfollow(name, version, Unfollowed(why))
    return spec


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


def read_lock(
    text: str, path: Path, chosen: str | None, usual: str, opener: Opener
) -> EnvironmentSpec | None:
    """`chosen` is the Python that the user asked for, if any, and `usual` the project's."""
    if not looks_locked(text):
        return None
    kind, data = parse_lock(text)
    allowed = kind.pythons(data) or None
    spec = EnvironmentSpec(f"a {kind.file_name}", requires_python=allowed)
    python = _choose_python(spec, chosen, usual, opener(path.with_name(".python-version")))
    try:
        manifest = tomli.loads(opener(path.with_name("pyproject.toml")) or "")
    except tomli.TOMLDecodeError as error:
        raise InputError(f"The pyproject.toml beside {path} is not valid TOML: {error}.") from error
    lock = kind.read(data, Context(python, path.absolute().parent, manifest))
    for package in lock.packages:
        if isinstance(package.origin, Unfollowed) and not package.origin.unless_host:
            if package.origin.why != OWN_PROJECT.why:
                spec.unfollow(package.name, package.version, package.origin)
        elif package.version is None:
            spec.leave_out(package.name, None, "locked without a version")
        else:
            spec.pin(package.name, package.version)
            digests = (text.removeprefix("sha256:") for text in package.hashes)
            spec.hashes[canonicalize_name(package.name)] = {d for d in digests if len(d) == 64}
    spec.origins, spec.requested = origins_of(lock), lock.requested
    spec.notes += lock.notes
    spec.complete = lock.complete
    for (name, version, origin, _), cause, reason in lock.passed:
        direct = origin if isinstance(origin, Unfollowed) and not origin.unless_host else None
        spec.left_out.append(LeftOut(cause, reason, canonicalize_name(name), version, direct))
    return spec


def _choose_python(
    spec: EnvironmentSpec, chosen: str | None, usual: str, pinned: str | None
) -> str:
    """The version for the markers. The spec gets it too, where the lock or the project sets it.

    That is the one in .python-version, else the project's, else the nearest that the lock allows.
    """
    allowed = spec.requires_python
    if chosen:
        if not allows(allowed, chosen):
            spec.notes.append(
                f"It was made for Python {SpecifierSet(allowed or '')}, and read for {chosen}."
            )
        return full_version(chosen)
    if (named := pinned_python(pinned)) and allows(allowed, named):
        spec.python = named
        return full_version(named)
    python = usual if allows(allowed, usual) else python_within(allowed)
    if python != usual or only_minor(allowed):
        spec.python = minor_of(python)
    return python


def read_folder(folder: Path) -> EnvironmentSpec:
    """The packages that are installed in the folder."""
    is_conda = (folder / "conda-meta").is_dir()
    sites = site_packages(folder)
    if not sites:
        inner = next((name for name in (".venv", "venv") if (folder / name).is_dir()), None)
        advice = (
            f"Did you mean {folder / inner}?"
            if inner
            else "Give the folder that has pyvenv.cfg or conda-meta."
        )
        raise InputError(f"{folder} is not a Python environment. {advice}")
    spec = EnvironmentSpec(
        "a conda environment" if is_conda else "a virtual environment",
        python=_python_of(folder, sites),
    )
    for name, version, info in installed_distributions(folder):
        installer = read_text(info / "INSTALLER").strip() if (info / "INSTALLER").is_file() else ""
        # conda's builds keep a note of the folder that they were made in.
        if (info / "direct_url.json").is_file() and installer != "conda":
            spec.unfollow(name, version, _direct_origin(info / "direct_url.json"))
            continue
        spec.pin(name, version)
        if (info / "REQUESTED").exists() and installer != "conda":
            spec.requested.add(name)
    for link in (link for site in sites for link in sorted(site.glob("*.egg-link"))):
        spec.unfollow(link.stem, "", EDITABLE)
    config = folder / "pyvenv.cfg"
    if config.is_file() and re.search(
        r"(?mi)^include-system-site-packages\s*=\s*true", read_text(config)
    ):
        spec.notes.append("It also sees its Python's own packages, which were not read.")
    return spec


def _direct_origin(path: Path) -> Unfollowed:
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(read_text(path))
        vcs = record.get("vcs_info", {})
        place = {vcs.get("vcs", "url"): record["url"], "rev": vcs.get("commit_id")}
        place["ref"] = vcs.get("requested_revision")
        place["subdirectory"] = record.get("subdirectory")
        return origin_in(place, path.parent) or FROM_FOLDER
    return FROM_FOLDER


def _python_of(folder: Path, sites: list[Path]) -> str | None:
    config = folder / "pyvenv.cfg"
    if config.is_file() and (match := VERSION_IN_CONFIG.search(read_text(config))):
        return match[1]
    names = [
        path.name
        for path in (*folder.glob("conda-meta/python-3*.json"), *(site.parent for site in sites))
    ]
    return next((match[0] for name in names if (match := re.search(r"3\.\d+(\.\d+)?", name))), None)
