"""Read uv.lock, poetry.lock and pylock.toml, as they would install on this platform."""

from collections import defaultdict
from typing import Any

from packaging.utils import canonicalize_name

from .models import Listing, applies

Table = dict[str, Any]
NOT_FROM_AN_INDEX = "not from an index"


def read_lock(data: Table, python: str) -> Listing | None:
    if "lock-version" in data:
        return _pylock(data, python)
    if "package" not in data:
        return None
    return _poetry(data, python) if "metadata" in data else _uv(data, python)


def _pylock(data: Table, python: str) -> Listing:
    listing = Listing("a pylock.toml")
    for package in data.get("packages", []):
        if not applies(package.get("marker"), python):
            continue
        if "version" not in package or {"vcs", "directory", "archive"} & package.keys():
            listing.set_aside(package["name"], NOT_FROM_AN_INDEX)
        else:
            files = [*package.get("wheels", []), package.get("sdist", {})]
            _pin(listing, package, [file.get("hashes", {}).get("sha256", "") for file in files])
    return listing


def _poetry(data: Table, python: str) -> Listing:
    listing = Listing("a poetry.lock")
    for package in data["package"]:
        markers = package.get("markers")
        if not any(
            applies(marker, python)
            for marker in (markers.values() if isinstance(markers, dict) else [markers])
        ):
            continue
        if package.get("source", {}).get("type") in ("git", "directory", "file", "url"):
            listing.set_aside(package["name"], NOT_FROM_AN_INDEX)
        else:
            _pin(listing, package, [file.get("hash", "") for file in package.get("files", [])])
    return listing


def _uv(data: Table, python: str) -> Listing:
    """The lock covers every platform, so it is walked from the project, as `uv sync` would."""
    listing = Listing("a uv.lock")
    by_name: defaultdict[str, list[Table]] = defaultdict(list)
    for package in data["package"]:
        by_name[package["name"]].append(package)
    members = data.get("manifest", {}).get("members", ())
    roots = [
        p
        for p in data["package"]
        if p["name"] in members
        or "." in (p.get("source", {}).get(k) for k in ("editable", "virtual"))
    ]
    # Which extras were installed the lock cannot say, so all are taken.
    edges = [
        edge
        for root in roots
        for group in (
            root.get("dependencies", []),
            *root.get("optional-dependencies", {}).values(),
            root.get("dev-dependencies", {}).get("dev", []),
        )
        for edge in group
    ]
    listing.requested = {canonicalize_name(edge["name"]) for edge in edges}
    edges = edges if roots else [{"name": name} for name in by_name]
    seen = {(id(root), "") for root in roots}
    for edge in edges:
        for package in by_name[edge["name"]] if applies(edge.get("marker"), python) else ():
            fits = any(
                applies(marker, python) for marker in package.get("resolution-markers", [None])
            )
            if not fits or edge.get("version", package.get("version")) != package.get("version"):
                continue
            for extra in ("", *edge.get("extra", ())):
                if (id(package), extra) not in seen:
                    seen.add((id(package), extra))
                    edges += (
                        package.get("optional-dependencies", {}).get(extra, [])
                        if extra
                        else package.get("dependencies", [])
                    )
                    if not extra:
                        _add_uv_package(listing, package)
    return listing


def _add_uv_package(listing: Listing, package: Table) -> None:
    if "registry" in package.get("source", {"registry": ""}):
        _pin(
            listing,
            package,
            [
                file.get("hash", "")
                for file in (*package.get("wheels", []), package.get("sdist", {}))
            ],
        )
    else:
        listing.set_aside(package["name"], NOT_FROM_AN_INDEX)


def _pin(listing: Listing, package: Table, hashes: list[str]) -> None:
    listing.pin(package["name"], package["version"])
    digests = {text.removeprefix("sha256:") for text in hashes}
    listing.hashes[canonicalize_name(package["name"])] = {
        digest for digest in digests if len(digest) == 64
    }
