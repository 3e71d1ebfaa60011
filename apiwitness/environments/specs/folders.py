"""Read a virtual or conda environment, without running any of it."""

import contextlib
import json
import re
from pathlib import Path

from ...manifests.origins import FROM_FOLDER, Unfollowed
from ...manifests.references import origin_in
from ...support.errors import InputError
from ...support.files import read_text
from ..distribution import installed_distributions, site_packages
from .models import EDITABLE, EnvironmentSpec

VERSION_IN_CONFIG = re.compile(r"(?mi)^version(?:_info)?\s*=\s*(\d+\.\d+(?:\.\d+)?)")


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
