"""Have the project's own tools write its lock files."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...manifests.config.settings import Settings
from ...manifests.editing import is_editable
from ...manifests.locks import looks_locked, parse_lock
from ...manifests.models import table_at
from ...manifests.tools.pip import is_compiled, requirement_files, source_of
from ...manifests.tools.uv import workspace_of
from ...support.errors import InputError
from ...support.transaction import Writes
from .compiled import PIN, Compiled
from .scratch import Locker
from .tools import Pdm, Pipenv, Poetry, Uv

BY_NAME: dict[str, type[Locker]] = {
    "uv.lock": Uv,
    "poetry.lock": Poetry,
    "pdm.lock": Pdm,
    "Pipfile.lock": Pipenv,
}


def find_lockers(settings: Settings) -> list[Locker]:
    """One for each lock file, after those that it depends on. Raises if a tool is missing."""
    manifest = settings.manifest
    root = workspace_of(manifest.folder).root
    if root != manifest.folder and not manifest.is_script:
        raise InputError(
            f"This project shares its lock with the rest of a workspace. Run --apply in {root}."
        )
    own = [
        _locker(path, settings) for path in manifest.locks if path.suffix not in (".txt", ".pip")
    ]
    declaring = {declared.file for declared in manifest.requirements if not declared.is_locked}
    compiled = [
        Compiled(path, settings)
        for path, _ in ([] if manifest.is_script else requirement_files(manifest.folder))
        if source_of(path) != path or (is_compiled(path) and path not in declaring)
    ]
    files = {locker.file for locker in compiled}
    lockers = [*own, *sorted(compiled, key=lambda locker: len(locker.needs & files))]
    for locker in lockers:
        _ = locker.program
        if not is_editable(locker.file, locker.file.parent if manifest.is_script else root):
            raise InputError(
                f"{locker.file.name} is read-only, or a link to a file outside the project. "
                f"{Writes.NONE} Make it writable, or run --apply where it lies."
            )
    return lockers


def _locker(path: Path, settings: Settings) -> Locker:
    if kind := BY_NAME.get(path.name) or (Uv if path.with_suffix("").is_file() else None):
        return kind(path, settings)
    raise InputError(
        f"--apply cannot write {path.name}. {Writes.NONE} Upgrade it with its own tool, and then "
        f"run `apiwitness upgrade --from HEAD:{path.name} --to {path.name} --fix`."
    )


def all_versions(locks: Iterable[str]) -> dict[str, set[Version]]:
    """The releases in the texts of lock files, for all platforms and Pythons."""
    found: defaultdict[str, set[Version]] = defaultdict(set)
    for text in locks:
        pairs = PIN.findall(text)
        if looks_locked(text):
            data = parse_lock(text)[1]
            pairs = [(p["name"], p.get("version", "")) for p in data.get("package", [])]
            for section in (table_at(data, key) for key in data if "_meta" in data):
                pairs += [(n, table_at(section, n).get("version", "").lstrip("=")) for n in section]
        for name, version in pairs:
            with contextlib.suppress(ValueError):
                found[canonicalize_name(name)] |= {Version(version)}
    return {name: versions for name, versions in found.items() if versions}
