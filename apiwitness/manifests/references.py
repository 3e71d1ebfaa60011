"""Tell which package a path, URL or repository stands for, without fetching or building it."""

import configparser
import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from packaging.utils import canonicalize_name

from ..support.errors import InputError
from ..support.files import read_python, read_text, read_toml
from .models import MALFORMED, Table, table_at
from .origins import FROM_FOLDER, FROM_REPOSITORY, FROM_URL, Unfollowed, anchored
from .setup_script import setup_arguments

EDITABLE = re.compile(r"(?:-e|--editable)[\s=]*+")
NAMED = re.compile(r"([A-Za-z0-9][\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+@\s*+(?![\w.-]++:[^/\\])(\S.*)")
EGG = re.compile(r"[#&]egg=([\w.-]+)")
ARCHIVE = re.compile(r"\.(whl|zip|tar\.gz|tar\.bz2|tgz)$")
LOCATION = re.compile(r"[.~/\\]|\$\{|[\w+]++:|git@|[\w.-]++[/\\]")
REPOSITORY = re.compile(r"(git|hg|svn|bzr)[+:@]")
FILE_SCHEME = re.compile(r"^file:(//)?(/?\$\{PROJECT_ROOT\}/?|/(?=\w:))?")
PLACES = ("url", "path", "file", "directory", "editable", "virtual")
REVISIONS = ("revision", "rev", "ref", "tag", "branch")


class Reference(NamedTuple):
    """A requirement that gives a place in place of a version."""

    name: str | None
    origin: Unfollowed
    marker: str = ""


def direct_reference(line: str, folder: Path) -> Reference | None:
    """The line as a reference, or None if it is for an index. Paths start from the folder."""
    editable = EDITABLE.match(line)
    text, *marker = re.split(r";\s|\s;", line[editable.end() :] if editable else line, maxsplit=1)
    text = text.strip().strip("\"'")
    if named := NAMED.fullmatch(text):
        return Reference(canonicalize_name(named[1]), origin_of(named[2], folder), "".join(marker))
    if not (editable or LOCATION.match(text) or ARCHIVE.search(text)):
        return None
    origin = origin_of(text.partition("[")[0], folder)
    name = _name_at(text.partition("[")[0], origin)
    return Reference(canonicalize_name(name) if name else None, origin, "".join(marker))


def origin_of(place: str, folder: Path) -> Unfollowed:
    """What kind of place that is, and where. Paths start from the folder."""
    if REPOSITORY.match(place):
        return FROM_REPOSITORY.at(place)
    if "://" in place and not place.startswith("file:"):
        return FROM_URL.at(place)
    if place.startswith("file:"):
        place = unquote(FILE_SCHEME.sub("", place))
    return FROM_FOLDER.at(anchored(place.partition("#")[0], folder))


def origin_in(entry: Table, folder: Path) -> Unfollowed | None:
    """The place that a table gives, with the keys that uv, Poetry, PDM and Pipenv all use."""
    inner = f"#subdirectory={entry['subdirectory']}" if entry.get("subdirectory") else ""
    for system in ("git", "hg", "svn", "bzr"):
        if system in entry:
            url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", entry[system].removeprefix(f"{system}+"))
            revisions = [f"@{entry[key]}" for key in REVISIONS if entry.get(key)] or [""]
            locked, asked = (f"{system}+{url}{revisions[at]}{inner}" for at in (0, -1))
            return replace(FROM_REPOSITORY, location=locked, asked=asked)
    place = next((entry[key] for key in PLACES if isinstance(entry.get(key), str)), None)
    return None if place is None else origin_of(place + inner, folder)


def locked_repository(url: str, folder: Path) -> Unfollowed | None:
    """A git URL as uv locks it: what was asked for in the query, and the commit after `#`."""
    parts = urlsplit(url)
    place = {"git": parts._replace(query="", fragment="").geturl(), "revision": parts.fragment}
    return origin_in({**dict(parse_qsl(parts.query)), **place, "branch": None}, folder)


def with_variables(url: str, expand: Callable[[str], str]) -> str:
    """A URL with its variables expanded, and quoted where they hold a user name or a password."""
    parts = re.fullmatch(r"([^/]*://)([^/]*)(@.*)", url)
    if parts is None:
        return expand(url)
    words = (word.strip("'") for word in parts[2].split(":", 1))
    user_info = ":".join(quote(expand(w), safe="") if "$" in w else w for w in words)
    return parts[1] + user_info + expand(parts[3])


def _name_at(location: str, origin: Unfollowed) -> str | None:
    if egg := EGG.search(location):
        return re.split(r"-\d", egg[1])[0]
    address, _, fragment = location.replace("\\", "/").partition("#")
    path = unquote(address.partition("?")[0]).rstrip("/")
    if origin.why == FROM_FOLDER.why and not ARCHIVE.search(path):
        return project_name(Path(origin.location))
    # A repository or an archive is nearly always named for its package. If this one is not,
    # the harm is one more name that is not looked up.
    if "subdirectory=" in fragment:
        path = fragment.partition("subdirectory=")[2].partition("&")[0].rstrip("/")
    elif "://" in path:
        path = path.split("/", 3)[-1].partition("@")[0].partition("/archive/")[0]
    last = ARCHIVE.sub("", path.rpartition("/")[2].partition("@")[0]).removesuffix(".git")
    return re.split(r"-v?\d", last)[0] or None


def project_name(folder: Path) -> str | None:
    """The name that the project in a folder gives itself."""
    with contextlib.suppress(InputError, OSError, SyntaxError, configparser.Error, *MALFORMED):
        name = None
        if (folder / "pyproject.toml").is_file():
            data = read_toml(folder / "pyproject.toml")
            name = (table_at(data, "tool", "poetry") | table_at(data, "project")).get("name")
        if not name and (folder / "setup.cfg").is_file():
            name = read_setup_cfg(folder / "setup.cfg").get("metadata", "name", fallback=None)
        if not name and (folder / "setup.py").is_file():
            name = (setup_arguments(read_python(folder / "setup.py")) or {}).get("name")
        return canonicalize_name(name, validate=True) if isinstance(name, str) else None
    return None


def read_setup_cfg(path: Path, text: str | None = None) -> configparser.ConfigParser:
    """The sections of an INI file or its text, with `install-requires` as `install_requires`."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=", ":"))
    parser.optionxform = lambda optionstr: optionstr.lower().replace("-", "_")  # type: ignore[method-assign]
    parser.read_string(text or read_text(path), path.name)
    return parser
