"""PDM's sources and development groups."""

import fnmatch
import os
import re
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from ...support.files import read_toml
from ..models import Manifest, Table, table_at
from ..origins import Index, Unfollowed, anchored, public_url, undefined_index
from ..references import with_variables
from .pip import add_lines

EXCLUDED = Unfollowed("excluded from every source of the project")


def read_pdm(found: Manifest, data: Table, file: Path) -> None:
    """Add `[tool.pdm]`, and the sources in the pdm.toml beside it."""
    pdm = table_at(data, "tool", "pdm")
    for group, lines in table_at(pdm, "dev-dependencies").items():
        add_lines(found, lines, "development", file, canonicalize_name(group))
    with found.reading(file, "PDM's list of sources"):
        sources = _sources(pdm, file.parent)
        for source in (source for source in sources if "url" not in source):
            name = source["name"]
            found.cannot_read(file, f"the source '{name}'", "the project does not give its URL")
            patterns = source.get("include_packages", [])
            found.origins.by_pattern |= dict.fromkeys(patterns, undefined_index(name))
        indexes = [(_index(source, file.parent), source) for source in sources if "url" in source]
        found.origins.add_indexes(index for index, _ in indexes)
        for index, source in indexes:
            for pattern in source.get("include_packages", []):
                found.origins.by_pattern.setdefault(pattern, index)
        for pattern in (p for _, source in indexes for p in source.get("exclude_packages", [])):
            others = [
                index
                for index, source in indexes
                if not any(fnmatch.fnmatch(pattern, p) for p in source.get("exclude_packages", []))
            ]
            others.sort(key=lambda index: index.is_public)
            found.origins.by_pattern.setdefault(pattern, others[0] if others else EXCLUDED)


def _sources(pdm: Table, folder: Path) -> list[Table]:
    sources = {source["name"]: source for source in pdm.get("source", [])}
    own = folder / "pdm.toml"
    stored = table_at(read_toml(own), "pypi") if own.is_file() else {}
    named = {name: value for name, value in stored.items() if isinstance(value, dict)}
    for name, source in (named | ({"pypi": stored} if "url" in stored else {})).items():
        sources[name] = {"name": name, **source, **sources.get(name, {})}
    if not sources:
        return []
    public = {"name": "pypi", "url": public_url()}
    # PDM asks the public index first, unless a source takes its name.
    if "pypi" not in sources:
        return [public, *sources.values()]
    return list((sources | {"pypi": public | sources["pypi"]}).values())


def _index(source: Table, folder: Path) -> Index:
    url = source["url"].replace("file:///${PROJECT_ROOT}", folder.as_uri())
    url = with_variables(url, lambda text: re.sub(r"\$\{(.+?)\}", _variable, text))
    if "username" in source and "@" not in url:
        user, password = (quote(source.get(key, ""), safe="") for key in ("username", "password"))
        url = url.replace("://", f"://{user}:{password}@", 1)
    is_flat = source.get("type") == "find_links"
    return Index(anchored(url, folder), source["name"], is_flat, default=source["name"] == "pypi")


def _variable(match: re.Match[str]) -> str:
    return os.environ.get(match[1], "")
