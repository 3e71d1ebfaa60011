"""Ask indexes which files they have of a package."""

import functools
import json
import re
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    parse_sdist_filename,
    parse_wheel_filename,
)

from ..manifests.config.models import parse_time
from ..support.errors import CouldNotFindOut, InputError
from ..support.files import local_path
from ..support.parallel import within
from ..support.redaction import bare_urls
from .indexes import PackageIndex, Sources
from .uv import UNTRUSTED

PAGE_SECONDS = 120
DISTRIBUTION = re.compile(r"(?i).+\.(whl|tar\.\w+|tgz|zip|egg|exe)")
# What a page that lists no file has, if it is an index's and not a proxy's.
EMPTY_PAGE = re.compile(rb"(?i)pypi:repository-version|links for |(index of|listing for) /")
RETRY = "Check the address and the network, or use --offline to work from what is stored."
NO_INDEX = (
    "did not answer as a package index does. Check the address, which usually ends in /simple, "
    "and whether a proxy answered in its place."
)


class IndexFault(CouldNotFindOut):
    """An index did not say whether it has a package."""

    def __init__(self, message: str, index: PackageIndex, status: int | None) -> None:
        super().__init__(message)
        self.index = index
        self.status = status


class Link(NamedTuple):
    """A file, as a page lists it."""

    filename: str
    requires_python: str | None = None
    yanked: bool = False
    uploaded: datetime | None = None


def links_at(index: PackageIndex, name: str, sources: Sources, seconds: float) -> list[Link] | None:
    """The package's files there, or all files of a flat index. None if it has no such package."""
    if index.url and (path := local_path(index.url)):
        if not path.exists():
            kind = "--find-links" if index.flat else "The index"
            raise InputError(f"{kind} {path} does not exist. Give a folder of wheels, or a URL.")
        page = path if index.flat else path / name / "index.html"
        if page.is_dir() or DISTRIBUTION.fullmatch(page.name):
            return [
                Link(file.name) for file in (sorted(page.iterdir()) if page.is_dir() else [page])
            ]
        return _from_html(page.read_bytes()) if page.exists() else None
    from urllib3.exceptions import HTTPError

    from .index_access import fetch

    url = index.address if index.flat else f"{index.address.rstrip('/')}/{name}/"
    status = None
    try:
        answer = within(min(seconds, PAGE_SECONDS), lambda: fetch(url, index, sources))
        if not index.flat and answer.status in (404, *index.ignored_codes):
            return None
        if answer.status < 300:
            links = _from_json(answer.content) if answer.is_json else _from_html(answer.content)
            if links or answer.is_json or EMPTY_PAGE.search(answer.content):
                return links
        status = answer.status
        trouble = _refusal(status)
    except (OSError, HTTPError, ValueError, KeyError, TypeError, RecursionError) as error:
        trouble = _trouble(error)
    raise IndexFault(
        f"Cannot list the releases of {name}: the index at {bare_urls(index.address)} {trouble}",
        index,
        status,
    )


def _from_json(content: bytes) -> list[Link]:
    return [
        Link(
            str(file["filename"]),
            file.get("requires-python"),
            bool(file.get("yanked")),
            _time(file.get("upload-time")),
        )
        for file in json.loads(content)["files"]
    ]


def _from_html(content: bytes) -> list[Link]:
    from pypi_simple import RepositoryPage

    links = (
        Link(
            unquote(urlsplit(link.url).path.rpartition("/")[2]),
            link.get_str_attrib("data-requires-python"),
            "data-yanked" in link.attrs,
            _time(link.get_str_attrib("data-upload-time")),
        )
        for link in RepositoryPage.from_html(content).links
    )
    return [link for link in links if DISTRIBUTION.fullmatch(link.filename)]


def _time(text: str | None) -> datetime | None:
    return parse_time(text) if text else None


def _refusal(status: int) -> str:
    if status < 400:
        return NO_INDEX
    advice = "Check your credentials." if status in (401, 403, 407) else "Try again later."
    return f"answered {status}. {advice}"


def _trouble(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return UNTRUSTED
    if "ProxyError" in str(error):
        return "cannot be reached through the proxy. Check the proxy's address and credentials."
    if isinstance(error, TimeoutError) or "timed out" in str(error):
        return f"did not answer in time. {RETRY}"
    if isinstance(error, ValueError | KeyError | TypeError | RecursionError):
        return NO_INDEX
    return f"is unreachable. {RETRY}"


def search(name: str, sources: Sources, seconds: float) -> list[tuple[PackageIndex, Link]]:
    """A package's files, from where uv would take them."""
    own = sources.index_of(name)
    merges = sources.uv_settings.get("UV_INDEX_STRATEGY", "").startswith("unsafe")
    found: list[tuple[PackageIndex, Link]] = []
    is_found = False
    for index in sources.places_of(name):
        is_added = not own and index in sources.find_links
        if (is_found and not (merges or is_added)) or (sources.offline and index.is_remote):
            continue
        links = links_at(index, name, sources, seconds)
        own_links = [link for link in links or () if version_of(link.filename, name)]
        found += [(index, link) for link in own_links]
        is_found = is_found or (bool(own_links) if index.flat else links is not None)
    return found


@functools.lru_cache(maxsize=20_000)  # each of a page's files is asked about twice
def version_of(filename: str, name: str) -> str | None:
    """A file's version; None unless it is a wheel or source archive of that package."""
    try:
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        project, version = parse(filename)[:2]
    except (InvalidWheelFilename, InvalidSdistFilename):
        return None
    return str(version) if project == name else None
