"""Where each package comes from, by the options, the project, and uv's and pip's own settings."""

import configparser
import contextlib
import fnmatch
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from reconcile.symbols import Frozen

from ..manifests.config.settings import Settings
from ..manifests.models import table_at
from ..manifests.origins import FILES, PUBLIC, Index, Origins, Unfollowed, anchored, public_url
from ..manifests.project import declared_origins
from ..manifests.tools.uv import index_from, workspace_of
from ..support.errors import InputError
from ..support.files import read_text, read_toml
from ..support.redaction import bare_urls

# Settings of uv that say how to reach an index. Those that would change a resolution stay out.
CARRIED = {
    "cache-dir": "UV_CACHE_DIR",
    "native-tls": "UV_NATIVE_TLS",
    "system-certs": "UV_SYSTEM_CERTS",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "link-mode": "UV_LINK_MODE",
    "index-strategy": "UV_INDEX_STRATEGY",
    "allow-insecure-host": "UV_INSECURE_HOST",
    "trusted-host": "UV_INSECURE_HOST",
}
# pip's settings of that kind, which count where uv has none.
FROM_PIP = {
    "cert": "PIP_CERT",
    "client-cert": "SSL_CLIENT_CERT",
    "trusted-host": "UV_INSECURE_HOST",
}
# Files of certificate authorities that pip reads and uv does not.
PIP_AUTHORITIES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# uv runs in folders of our own, from which a relative path would lead nowhere.
PATHS = (
    *("UV_CACHE_DIR", "UV_CREDENTIALS_DIR", "NETRC"),
    *("SSL_CERT_FILE", "SSL_CLIENT_CERT", *PIP_AUTHORITIES),
)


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
    """The variables that say how to reach an index."""

    @property
    def authorities(self) -> tuple[str, ...]:
        """The files and folders of certificates that pip is told to trust."""
        named = (self.uv_settings.get(name, "") for name in PIP_AUTHORITIES)
        return tuple(filter(os.path.exists, dict.fromkeys(named)))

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


class UvConfiguration:
    """uv's variables and files, as uv would find them in a project: the nearest first."""

    def __init__(self, project: Path) -> None:
        self._tables = [
            (table, file.parent) for file in _uv_files(project) for table in _tables_of(file)
        ]
        self._pip = _pip_settings()
        self._entries = [
            (entry, index_from(entry, folder))
            for table, folder in self._tables
            for entry in _listed(table.get("index"))
            if isinstance(entry, dict) and "url" in entry
        ]

    def default_index(self) -> Index | None:
        """The index that takes the public one's place: uv's, else pip's."""
        named = [*_from_variable("UV_DEFAULT_INDEX"), *_from_variable("UV_INDEX_URL")]
        named += [index for _, index in self._entries if index.default and not index.explicit]
        named += [*self._places("index-url"), *_from_variable("PIP_INDEX_URL")]
        return named[0] if named else Index(url) if (url := self._pip.get("index-url")) else None

    def further_indexes(self) -> list[Index]:
        """The indexes that are asked before the default one."""
        return [
            *_from_variable("UV_INDEX"),
            *_from_variable("UV_EXTRA_INDEX_URL"),
            *(index for _, index in self._entries if not index.default and not index.explicit),
            *self._places("extra-index-url"),
        ]

    def find_links(self) -> list[Index]:
        """The folders and pages whose files are added to the indexes'."""
        return [*_from_variable("UV_FIND_LINKS", ","), *self._places("find-links")]

    def options_of(self, index: Index) -> dict[str, Any]:
        """The `[[index]]` table for that address, if there is one."""
        return next((entry for entry, own in self._entries if own.address == index.address), {})

    def has(self, key: str) -> bool:
        """Whether any file has that setting."""
        return any(key in table for table, _ in self._tables)

    def is_set(self, key: str) -> bool:
        """Whether a switch is on, by its variable or else by the nearest file."""
        variable = os.environ.get("UV_" + key.upper().replace("-", "_"))
        if variable:
            return variable.lower() in ("1", "true", "yes", "on")
        return next((table[key] is True for table, _ in self._tables if key in table), False)

    def variables(self) -> dict[str, str]:
        """The settings that say how to reach an index, as uv's variables."""
        found = {
            name: os.path.abspath(os.path.expanduser(text)) if name in PATHS else text
            for key, name in FROM_PIP.items()
            if (text := " ".join(self._pip.get(key, "").strip().splitlines()))
        }
        for table, folder in reversed(self._tables):
            for key in CARRIED.keys() & table.keys():
                value = table[key]
                words = (
                    [str(value).lower()] if isinstance(value, bool) else map(str, _listed(value))
                )
                text = " ".join(words)
                found[CARRIED[key]] = anchored(text, folder) if CARRIED[key] in PATHS else text
        for name in (*CARRIED.values(), *PATHS):
            if text := os.environ.get(name, ""):
                found[name] = os.path.abspath(text) if name in PATHS else text
        return found | self._proxies()

    def _proxies(self) -> dict[str, str]:
        """Those of uv's files come before the usual variables, and pip's after them."""
        own = {key: value for table, _ in reversed(self._tables) for key, value in table.items()}
        found = {}
        for scheme in ("http", "https"):
            names = [f"{scheme}_proxy", "all_proxy"]
            is_set = any(os.environ.get(name) or os.environ.get(name.upper()) for name in names)
            if proxy := own.get(f"{scheme}-proxy") or (not is_set and self._pip.get("proxy")):
                found[names[0].upper()] = str(proxy)
        if found and "no-proxy" in own:
            found["NO_PROXY"] = ",".join(map(str, _listed(own["no-proxy"])))
        return found

    def _places(self, key: str) -> list[Index]:
        return [
            Index(anchored(str(place), folder))
            for table, folder in self._tables
            for place in _listed(table.get(key))
        ]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _from_variable(variable: str, separator: str | None = None) -> Iterator[Index]:
    for text in filter(None, os.environ.get(variable, "").split(separator)):
        name, sign, url = text.partition("=")
        is_named = bool(sign) and "/" not in name
        place = anchored(url if is_named else text, Path.cwd())
        yield Index(place, name=name if is_named else "", tool="uv")


def _uv_files(project: Path) -> list[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen).absolute()] if Path(chosen).is_file() else []
    if os.environ.get("UV_NO_CONFIG"):
        return []
    files: list[Path] = []
    root = workspace_of(project).root
    for folder in dict.fromkeys((project, root, *root.parents)):
        if files and folder != root:  # uv looks further up only until it finds some
            break
        there = filter(Path.is_file, (folder / "uv.toml", folder / "pyproject.toml"))
        files += [file for file in there if any(_tables_of(file))]
    return [*files, *filter(Path.is_file, (home / "uv/uv.toml" for home in _config_homes()))]


def _tables_of(file: Path) -> list[dict[str, Any]]:
    table: Any = read_toml(file)
    if file.name == "pyproject.toml":
        table = table_at(table, "tool", "uv")
    return [table_at(table, "pip"), table]


def _config_homes() -> list[Path]:
    """From the user's own to the machine's."""
    if sys.platform == "win32":
        return [Path(os.environ[name]) for name in ("APPDATA", "PROGRAMDATA") if name in os.environ]
    shared = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    return [
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"),
        *map(Path, shared),
        Path("/etc"),
    ]


def _pip_settings() -> dict[str, str]:
    """By the names of pip's options: its variables, else the nearest of its files."""
    found: dict[str, str] = {}
    for path in reversed(_pip_files()):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with contextlib.suppress(configparser.Error, InputError):
            parser.read_string(read_text(path))
        for section in filter(parser.has_section, ("global", "install")):
            found |= {key.replace("_", "-"): text for key, text in parser[section].items() if text}
    for name, text in os.environ.items():
        if name.startswith("PIP_") and text:
            found[name.removeprefix("PIP_").lower().replace("_", "-")] = text
    return found


def _pip_files() -> list[Path]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    user, *shared = (home / "pip" / name for home in _config_homes())
    macos = Path.home() / "Library/Application Support/pip" / name
    paths = [
        Path(sys.prefix, name),
        user,
        macos,
        Path.home() / ".pip" / name,
        Path("/etc", name),
        *shared,
    ]
    return [path for path in ([Path(chosen), *paths] if chosen else paths) if os.path.isfile(path)]


def find_sources(settings: Settings) -> Sources:
    """The sources that apply in a project.

    No option or variable can send a package to another index than the one that the project names:
    the project's come first, and the machine's default only stands in for the public index.
    """
    options, uv = settings.options, UvConfiguration(settings.project)
    origins = declared_origins(settings.manifest)
    origins = settings.origins.over(origins) if settings.origins else origins
    default = Index(options.index_url) if options.index_url else uv.default_index()
    no_index = options.no_index or origins.no_index or uv.is_set("no-index")
    searched = [] if no_index else _searched(origins, default, settings, uv)
    links = [
        *(_place(Index(link, flat=True), uv) for link in options.find_links),
        *(_place(Index(link, flat=True), uv, declared=True) for link in origins.find_links),
        *(_place(Index(link.url, flat=True), uv) for link in uv.find_links()),
    ]
    assigned, unfollowed = {}, {}
    for name, origin in (origins.by_pattern | origins.by_package).items():
        if isinstance(origin, Unfollowed):
            unfollowed[name] = origin.why
        elif not options.no_index:
            index = default if default and origin.is_public else origin
            assigned[name] = _known(_place(index, uv, declared=not origin.is_public), searched)
    return Sources(
        searched=tuple(searched),
        find_links=tuple(_each_once(links)),
        assigned=assigned,
        unfollowed=unfollowed,
        offline=options.offline or uv.is_set("offline"),
        allow_builds=options.allow_builds,
        uv_settings=uv.variables(),
    )


def _searched(
    origins: Origins, default: Index | None, settings: Settings, uv: UvConfiguration
) -> list[PackageIndex]:
    options = settings.options
    own = [index for index in origins.indexes if not index.explicit]
    replacing = [index for index in origins.indexes if index.default]
    places = [
        *(_place(index, uv, declared=True) for index in own if not index.default),
        *(_place(Index(url), uv) for url in options.extra_index_urls),
        *(_place(index, uv) for index in ([] if options.index_url else uv.further_indexes())),
        *(_place(index, uv, declared=True) for index in own if index.default),
    ]
    if options.index_url or not replacing:
        places.append(_place(default, uv) if default else PackageIndex())
    return _each_once(places)


def _place(index: Index, uv: UvConfiguration, declared: bool = False) -> PackageIndex:
    options = uv.options_of(index)
    codes = options.get("ignore-error-codes")
    url = index.url if "://" in index.url else Path(index.url).as_uri()
    if "@" not in url and index.credential_variables:
        user, password = (quote(os.environ.get(v, ""), safe="") for v in index.credential_variables)
        url = url.replace("://", f"://{user}:{password}@", 1) if user or password else url
    return PackageIndex(
        url="" if url.startswith("https:") and index.is_public and not index.flat else url,
        flat=index.flat,
        declared=declared,
        ignored_codes=tuple(c for c in codes if isinstance(c, int))
        if isinstance(codes, list)
        else (),
        authenticate=str(options.get("authenticate", "auto")),
    )


def _each_once(places: Iterable[PackageIndex]) -> list[PackageIndex]:
    """An address that is named twice keeps its first place, and whichever has credentials."""
    first: dict[str, PackageIndex] = {}
    for place in places:
        first[_key(place)] = _known(first.get(_key(place), place), [place])
    return list(first.values())


def _known(place: PackageIndex, others: Iterable[PackageIndex]) -> PackageIndex:
    """The place with the credentials that another mention of it has."""
    twins = (other for other in (place, *others) if _key(other) == _key(place))
    fuller = next((twin for twin in twins if any(twin.credentials)), place)
    return place.model_copy(update={"url": fuller.url})


def _key(place: PackageIndex) -> str:
    return place.url and place.address.rstrip("/")
