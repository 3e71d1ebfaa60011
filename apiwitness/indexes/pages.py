"""Ask indexes which files they have."""

import warnings
from datetime import datetime

import pypi_simple
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ..errors import CouldNotFindOut
from ..support.files import local_path
from ..support.redaction import without_credentials

Listed = tuple[str, str | None, bool, datetime | None]  # name, Requires-Python, yanked, uploaded

CONNECT_SECONDS = 10
READ_SECONDS = 15
LONGEST_RETRY_AFTER = 20


class _BoundedRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), LONGEST_RETRY_AFTER)


def remote_files(name: str, indexes: list[str | None], links: list[str]) -> list[Listed]:
    """As uv does, take the first index that knows the package, and every page of links."""
    retry = _BoundedRetry(
        total=3,
        connect=1,
        read=1,
        backoff_factor=0.3,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
    )
    files: list[Listed] = []
    place = ""
    with requests.Session() as session, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            for index in indexes:
                place = index or pypi_simple.PYPI_SIMPLE_ENDPOINT
                if files := _index_files(name, place, session):
                    break
            for place in links:
                response = session.get(place, timeout=(CONNECT_SECONDS, READ_SECONDS))
                response.raise_for_status()
                files += linked_files(response.content)
        except (OSError, ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
            raise CouldNotFindOut(
                f"Cannot list the releases of {name}: "
                f"the index at {without_credentials(place)} {_trouble(error)}"
            ) from None
    return files


def linked_files(page: bytes) -> list[Listed]:
    """The files that an HTML page links to."""
    return [
        (
            link.url.partition("#")[0].rpartition("/")[2].replace("%2B", "+"),
            link.get_str_attrib("data-requires-python"),
            "data-yanked" in link.attrs,
            None,
        )
        for link in pypi_simple.RepositoryPage.from_html(page).links
    ]


def _index_files(name: str, index: str, session: requests.Session) -> list[Listed]:
    if folder := local_path(index):
        page = folder / name / "index.html"
        return linked_files(page.read_bytes()) if page.exists() or not folder.is_dir() else []
    client = pypi_simple.PyPISimple(
        index, session=session, accept=pypi_simple.ACCEPT_JSON_PREFERRED
    )
    try:
        packages = client.get_project_page(name, timeout=(CONNECT_SECONDS, READ_SECONDS)).packages
    except pypi_simple.NoSuchProjectError:
        return []
    return [
        (file.filename, file.requires_python, file.is_yanked, file.upload_time) for file in packages
    ]


def _trouble(error: Exception) -> str:
    retry = "Check the address and the network, or use --offline to work from what is stored."
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"answered {status}. " + (
            "Check your credentials." if status in (401, 403) else "Try again later."
        )
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that is not trusted. Point REQUESTS_CA_BUNDLE at its authority."
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"did not answer in time. {retry}"
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return f"is unreachable. {retry}"
    return "did not answer as a package index does. Check the address; it usually ends in /simple."
