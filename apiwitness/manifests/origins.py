"""Where a project, or the spec of an environment, says that its packages come from."""

import fnmatch
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..support.redaction import USER_INFO

Tool = Literal["", "uv", "poetry"]
# The origins that a snapshot records by name. Any other is a hash.
PUBLIC = "public"
# Folders of wheels that an option names. Which folder says little: each file's hash is checked.
FILES = "files"


@dataclass(frozen=True)
class Index:
    """A package index, or a flat folder or page of files."""

    url: str = field(repr=False)
    """A URL or an absolute path, with variables expanded. It may hold credentials."""
    name: str = ""
    flat: bool = False
    explicit: bool = False
    """Asked only for the packages that are assigned to it."""
    default: bool = False
    """Takes the place of the public index."""
    tool: Tool = ""
    """Whose environment variables hold its credentials. Other tools keep them in the URL."""

    @property
    def credential_variables(self) -> tuple[str, str] | None:
        """The names of the variables for its user name and its password."""
        if not (self.name and self.tool):
            return None
        prefix = "UV_INDEX_" if self.tool == "uv" else "POETRY_HTTP_BASIC_"
        prefix += re.sub(r"[^A-Z0-9]", "_", self.name.upper())
        return f"{prefix}_USERNAME", f"{prefix}_PASSWORD"

    @property
    def address(self) -> str:
        """The URL without credentials, which is the same however the index was written down."""
        return USER_INFO.sub("", self.url).rstrip("/")

    @property
    def is_public(self) -> bool:
        """Whether it is the default index of pip and uv, for which a mirror may stand in."""
        host = self.address.partition("://")[2].partition("/")[0].lower()
        # The public index once lived under the language's own domain, and Pipfiles still say so.
        return "pypi" in host and (host.endswith(".python.org") or f"//{host}/" in public_url())


@dataclass(frozen=True)
class Unfollowed:
    """The source of a package that must never be looked up by its name."""

    why: str
    """Completes "it is …", as in "installed from a repository"."""
    location: str = field(default="", repr=False)
    """An absolute path, or a URL as pip takes it after `name @`. Empty if it is not known."""
    unless_host: str = ""
    """An index on this host, if one is configured, is where it came from after all."""
    asked: str = field(default="", repr=False)
    """Where `location` has the commit that a lock chose, the same URL with the tag or branch."""

    def at(self, location: str) -> "Unfollowed":
        """The same kind of source, at that location."""
        return replace(self, location=location)


Origin = Index | Unfollowed

FROM_FOLDER = Unfollowed("installed from a folder or a file")
FROM_URL = Unfollowed("installed from a URL")
FROM_REPOSITORY = Unfollowed("installed from a repository")
FROM_WORKSPACE = Unfollowed("a member of the workspace")
OWN_PROJECT = Unfollowed("the project itself")


@dataclass
class Origins:
    """The indexes to search, and the packages that have a source of their own."""

    indexes: list[Index] = field(default_factory=list)
    """In order of priority. The public index is left out: it comes last, unless one is default."""
    find_links: list[str] = field(default_factory=list, repr=False)
    no_index: bool = False
    by_package: dict[str, Origin] = field(default_factory=dict)
    """By canonical name."""
    by_pattern: dict[str, Origin] = field(default_factory=dict)
    """By a shell-style pattern of canonical names, for packages that `by_package` lacks."""

    def of(self, name: str) -> Origin | None:
        """The package's own source, or None if it is searched for in the indexes."""
        matching = (o for key, o in self.by_pattern.items() if fnmatch.fnmatchcase(name, key))
        return self.by_package.get(name) or next(matching, None)

    def add_indexes(self, indexes: Iterable[Index]) -> None:
        """Append those that are new. Only the first default one stays default."""
        known = {(index.address, index.explicit) for index in self.indexes}
        has_default = any(index.default for index in self.indexes)
        for index in indexes:
            if not index.is_public and (index.address, index.explicit) not in known:
                known.add((index.address, index.explicit))
                self.indexes.append(replace(index, default=False) if has_default else index)
                has_default = has_default or index.default

    def over(self, other: "Origins") -> "Origins":
        """Both together, with these first.

        A lock file or a log records a bare address, so an index takes its name and credentials
        from wherever else it is declared.
        """
        declared = {
            index.address: index
            for index in (*other.indexes, *self.indexes)
            if index.name or "@" in index.url
        }

        def completed(index: Index) -> Index:
            fuller = declared.get(index.address, index)
            return replace(fuller, explicit=index.explicit, default=index.default)

        both = Origins(
            find_links=list(dict.fromkeys([*self.find_links, *other.find_links])),
            no_index=self.no_index or other.no_index,
            by_package={
                name: completed(origin) if isinstance(origin, Index) else origin
                for name, origin in (other.by_package | self.by_package).items()
            },
            by_pattern=self.by_pattern | other.by_pattern | self.by_pattern,
        )
        both.add_indexes(map(completed, (*self.indexes, *other.indexes)))
        return both


def public_url() -> str:
    """The address of the default index of pip and uv."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to import, and seldom needed

    return PYPI_SIMPLE_ENDPOINT


def anchored(place: str, folder: Path) -> str:
    """A URL as it is, or a path made absolute from the folder of the file that gives it."""
    place = place.strip()
    return place if "://" in place else os.path.abspath(folder / os.path.expanduser(place))


def undefined_index(name: object) -> Unfollowed:
    """The origin of a package that is assigned to an index which nothing defines."""
    return Unfollowed(f"assigned to the index '{name}', which the project does not define")
