"""What a virtual environment holds, by the names of its folders, so that no code runs.

Look-ups come through here, so it imports nothing that is slow.
"""

from __future__ import annotations

import os

ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".pixi/envs/default")
# The name under which the standard library is a package.
PYTHON = "python"


def canonical_name(name: str) -> str:
    """A package's name as indexes spell it."""
    return "-".join(
        filter(None, name.strip().lower().replace("_", "-").replace(".", "-").split("-"))
    )


def site_folders(environment: str | os.PathLike[str]) -> list[str]:
    """An environment's `site-packages` folders, on any platform."""
    libraries = [entry for entry in entries_of(environment) if entry.name.lower().startswith("lib")]
    parents = [*libraries, *(python for library in libraries for python in entries_of(library))]
    sites = (os.path.join(parent, "site-packages") for parent in parents)
    return sorted({os.path.realpath(site) for site in sites if os.path.isdir(site)})


def metadata_folders(environment: str | os.PathLike[str]) -> list[tuple[str, str, str]]:
    """The name, the version as written, and the metadata folder of each installed package."""
    found = []
    for site in site_folders(environment):
        for entry in entries_of(site):
            stem, _, suffix = entry.name.rpartition(".")
            if suffix in ("dist-info", "egg-info"):
                name, version, *_ = f"{stem}-".split("-")
                found.append((canonical_name(name), version, entry.path))
    return found


def entries_of(folder: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
    """A folder's entries by name; none if it cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
