"""Read a distribution's metadata and find its modules, without running any of it."""

import contextlib
import csv
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.parser import BytesHeaderParser
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Literal, TypedDict

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.symbols import Frozen, Package

from ..support.installed import metadata_folders, site_folders
from ..support.redaction import printable
from .uv import InstallError

MOST_MODULES = 50_000
LONGEST_README = 200_000
MODULE_FILE = re.compile(r"(?P<stem>\w+)(?P<suffix>\.pyi?|\.pyc|(?:\.[\w-]+)?\.(?:so|pyd))")
ROLES: dict[str, Literal["source", "stub"]] = {".py": "source", ".pyi": "stub"}
# Importing these runs something, or needs a test suite's tools, and they are nobody's API.
NOT_IMPORTED = re.compile(r"__main__|conftest|tests|test_\w+")
# A module of such a name that holds no test is there for its users' tests.
TEST_HELPER = re.compile(r"test_(util|helper|base|client|support|tool)s?\.py")
A_TEST = re.compile(rb"(?m)^[ \t]*(async )?def test")

CHANGELOG = re.compile(r"(?i)change(log|s)|whatsnew|history|news|release(notes|s|history)")
HOMEPAGE = re.compile(r"(?i)home(page)?|documentation|docs|source(code)?|repository|github")
PLAIN_URL = re.compile(r"https?://[\w./#%~+?=&:-]{1,300}", re.ASCII)


class ModuleFiles(TypedDict, total=False):
    """A module's files, relative to site-packages, and whether it is a package."""

    source: str
    stub: str
    package: bool
    compiled: bool


class Links(Frozen):
    """Where a release says that one can read of it."""

    changelog: str | None = None
    homepage: str | None = None


@dataclass(frozen=True)
class Distribution:
    """An installed release, as its metadata and its list of files show it."""

    package: Package
    site: Path
    modules: dict[str, ModuleFiles]
    importable: list[str]
    """In the order to import them: public first, and parents before their children."""
    links: Links = field(default_factory=Links)

    @property
    def main_roots(self) -> list[str]:
        """The imports whose failure makes the release unusable."""
        roots = [root for root in self.package.roots if root in self.importable]
        named = [root for root in roots if canonicalize_name(root) == self.package.name]
        return named or [root for root in roots if not root.startswith("_")] or roots


def site_packages(environment: Path) -> list[Path]:
    """An environment's `site-packages` folders."""
    return list(map(Path, site_folders(environment)))


def installed_distributions(environment: Path) -> Iterator[tuple[str, str, Path]]:
    """The name, version and metadata folder of each package that has a valid version."""
    for name, version, folder in metadata_folders(environment):
        with contextlib.suppress(InvalidVersion):
            yield name, str(Version(version)), Path(folder)


def installed_versions(environment: Path) -> dict[str, str]:
    """The version of each package in an environment."""
    return {name: version for name, version, _ in installed_distributions(environment)}


def recorded_files(folder: Path) -> list[str]:
    """An installed package's files, relative to site-packages."""
    with (folder / "RECORD").open(encoding="utf-8", errors="replace", newline="") as file:
        return [row[0] for row in csv.reader(file) if row]


def metadata_folder(name: str, sites: list[Path]) -> Path:
    """The `.dist-info` folder of a package that was just installed."""
    for folder in (folder for site in sites for folder in site.glob("*.dist-info")):
        if canonicalize_name(folder.stem.rpartition("-")[0]) == name:
            return folder
    raise InstallError(f"Installing it left no record of {name}. Its wheel is malformed.")


def read_distribution(name: str, version: str, python: str, sites: list[Path]) -> Distribution:
    """One installed package's metadata and modules."""
    folder = metadata_folder(name, sites)
    metadata = PathDistribution(folder).metadata
    files = recorded_files(folder)
    modules, importable = _find_modules(files, name, folder.parent)
    if len(modules) > MOST_MODULES:
        raise InstallError(f"It has {len(modules):,} modules, past the limit of {MOST_MODULES:,}.")
    package = Package(
        name=name,
        version=version,
        python=python,
        roots=tuple(
            sorted(module for module in modules if module.rpartition(".")[0] not in modules)
        ),
        requires_python=next(iter(metadata.get_all("Requires-Python") or ()), None),
        requires=tuple(
            sorted(filter(None, map(_without_url, metadata.get_all("Requires-Dist") or ())))
        ),
        extras=tuple(
            sorted({canonicalize_name(extra) for extra in metadata.get_all("Provides-Extra") or ()})
        ),
        readme=printable(str(metadata.json.get("description", ""))[:LONGEST_README]),
    )
    listed = [line.partition(",")[::2] for line in metadata.get_all("Project-URL") or ()]
    listed += (("homepage", url) for url in metadata.get_all("Home-page") or ())
    links = Links(changelog=_link(CHANGELOG, listed), homepage=_link(HOMEPAGE, listed))
    return Distribution(package, folder.parent, modules, importable, links)


def _link(label: re.Pattern[str], listed: list[tuple[str, str]]) -> str | None:
    urls = (url.strip() for name, url in listed if label.fullmatch(re.sub(r"[\W_]", "", name)))
    return next(filter(PLAIN_URL.fullmatch, urls), None)


def _without_url(line: str) -> str | None:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    requirement.url = None
    return str(requirement)


def _added_paths(files: list[str], site: Path) -> list[str]:
    """The folders that its `.pth` files put on the import path, the deepest first."""
    lines = (
        line.strip().replace("\\", "/")
        for file in files
        if re.fullmatch(r"[^/\\.][^/\\]*\.pth", file) and (site / file).is_file()
        for line in (site / file).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    )
    return sorted((f"{posixpath.normpath(line)}/" for line in lines if line), key=len, reverse=True)


def _find_modules(
    files: list[str], distribution: str, site: Path
) -> tuple[dict[str, ModuleFiles], list[str]]:
    added_paths = _added_paths(files, site)
    modules: dict[str, ModuleFiles] = {}
    runnable: set[str] = set()
    for file in sorted(files):
        path = file.replace("\\", "/")
        top = next(filter(path.startswith, added_paths), "")
        *folders, filename = path.removeprefix(top).split("/")
        match = MODULE_FILE.fullmatch(filename)
        if (
            not match
            or "__pycache__" in folders
            or (match["suffix"] == ".so" and filename.startswith("lib"))
        ):
            continue
        is_package = match["stem"] == "__init__"
        parts = folders if is_package else [*folders, match["stem"]]
        if not parts or not all(part.isidentifier() for part in parts):
            continue
        doubted = folders if folders and _is_test_helper(site / file) else parts
        skipped = (at for at, part in enumerate(doubted) if NOT_IMPORTED.fullmatch(part))
        cut = next(
            (at for at in skipped if at or canonicalize_name(parts[0]) != distribution), None
        )
        if cut is not None:
            if cut:
                modules.setdefault(".".join(parts[: cut + 1]), {})
            continue
        module = modules.setdefault(".".join(parts), {})
        role = ROLES.get(match["suffix"])
        if role and (is_package or role not in module):  # a package wins over a module of its name
            module[role] = file
        if match["suffix"].endswith((".so", ".pyd")):
            module["compiled"] = True
        module["package"] = module.get("package", False) or is_package
        if role != "stub":
            runnable.add(".".join(parts))
    for module in modules.values():
        # Source beside its compiled form is not what runs, so it counts as much as a stub does.
        if module.pop("compiled", False) and "source" in module:
            module["stub"] = module.pop("source")
    # A folder that has only a stub for its `__init__` imports all the same.
    runnable |= {name.rpartition(".")[0] for name in runnable} & modules.keys()
    runnable |= _add_plain_folders(modules)
    order = sorted(runnable, key=lambda name: ("._" in f".{name}", name))
    return dict(sorted(modules.items())), order


def _is_test_helper(file: Path) -> bool:
    is_named = TEST_HELPER.fullmatch(file.name) and file.is_file()
    return bool(is_named and not A_TEST.search(file.read_bytes()))


def _add_plain_folders(modules: dict[str, ModuleFiles]) -> set[str]:
    """Add the folders without `__init__` inside a package. One above it may be a namespace."""
    added = set()
    for name in list(modules):
        parts = name.split(".")
        ancestors = [".".join(parts[:length]) for length in range(1, len(parts))]
        first = next(
            (at for at, ancestor in enumerate(ancestors) if ancestor in modules), len(ancestors)
        )
        for ancestor in ancestors[first:]:
            if ancestor not in modules:
                modules[ancestor] = {"package": True}
                added.add(ancestor)
    return added


def wheel_metadata(wheel: Path, name: str) -> list[str]:
    """Each value of one field, from a wheel that is not installed; none if the file is damaged."""
    with (
        contextlib.suppress(OSError, zipfile.BadZipFile, StopIteration),
        zipfile.ZipFile(wheel) as archive,
    ):
        entry = next(
            n for n in archive.namelist() if n.count("/") == 1 and n.endswith(".dist-info/METADATA")
        )
        with archive.open(entry) as stream:
            return BytesHeaderParser().parsebytes(stream.read(1 << 20)).get_all(name, [])
    return []


def wheel_requires_python(wheel: Path) -> str | None:
    """The Pythons that a wheel says it supports."""
    return next(iter(wheel_metadata(wheel, "Requires-Python")), None)
