"""Where each package comes from."""

import fnmatch
import hashlib
from urllib.parse import unquote, urlsplit

from reconcile.symbols import Frozen

from ...manifests.origins import FILES, PUBLIC, public_url
from ...support.redaction import bare_urls


class PackageIndex(Frozen):
    """A package index, or a flat folder or page of files."""

    url: str = ""
    """Empty for the public index. It may hold credentials."""
    flat: bool = False
    declared: bool = False
    """The project names it, and not just this machine's configuration."""
    ignored_codes: tuple[int, ...] = ()
    """HTTP errors that mean only that it lacks a package."""
    authenticate: str = "auto"

    @property
    def address(self) -> str:
        """Its URL, with no user name or password."""
        parts = urlsplit(self.url or public_url())
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def is_remote(self) -> bool:
        """Whether it is asked over a network."""
        return not self.url.startswith("file:")

    @property
    def credentials(self) -> tuple[str, str]:
        """The user name and the password in its URL; either may be empty."""
        parts = urlsplit(self.url)
        return unquote(parts.username or ""), unquote(parts.password or "")


class Sources(Frozen):
    """Where packages come from. It may hold credentials, so it travels only by pipe."""

    searched: tuple[PackageIndex, ...] = (PackageIndex(),)
    """In order: the first that knows a package supplies it."""
    find_links: tuple[PackageIndex, ...] = ()
    """Their files are added to an index's."""
    assigned: dict[str, PackageIndex] = {}
    """By name or pattern, the packages that come from one index and no other."""
    unfollowed: dict[str, str] = {}
    """The packages that no index may be asked for, each with what it is instead."""
    provided: tuple[str, ...] = ()
    """The packages that are installed apart, and so left out of every resolution."""
    offline: bool = False
    allow_builds: bool = False
    uv_settings: dict[str, str] = {}
    """uv's variables that say how to reach an index."""

    @property
    def everywhere(self) -> tuple[PackageIndex, ...]:
        """Every place that any package may come from."""
        return tuple(dict.fromkeys((*self.searched, *self.find_links, *self.assigned.values())))

    def index_of(self, name: str) -> PackageIndex | None:
        """The index that a package is assigned to, if it is."""
        patterns = (key for key in self.assigned if fnmatch.fnmatchcase(name, key))
        return self.assigned.get(name) or self.assigned.get(next(patterns, ""))

    def places_of(self, name: str) -> tuple[PackageIndex, ...]:
        """Where a package is looked for."""
        own = self.index_of(name)
        return (own,) if own else (*self.searched, *self.find_links)

    def is_declared(self, name: str) -> bool:
        """Whether the project itself says where a package comes from."""
        return name in self.unfollowed or any(place.declared for place in self.places_of(name))

    def origin_of(self, name: str) -> str:
        """What tells this package from those of its name elsewhere, and gives no address away."""
        if name in self.unfollowed:
            return "unfollowed"
        places = [
            bare_urls(place.url).rstrip("/") if place.is_remote or place.declared else FILES
            for place in self.places_of(name)
        ]
        if set(places) in ({""}, {FILES}):
            return places[0] or PUBLIC
        return hashlib.sha256(repr(places).encode()).hexdigest()[:12]

    def refusal(self, name: str) -> str:
        """Why a package in `unfollowed` is left unchecked."""
        return (
            f"{name} is {self.unfollowed[name]}, so no index was asked for it, "
            "where a stranger's package may have its name."
        )
