"""Fetch an index's page with the credentials and certificates that uv would use."""

import base64
import contextlib
import functools
import json
import os
import re
import shutil
import ssl
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from ..support import processes
from ..support.parallel import stop_if_asked
from .indexes import PackageIndex, Sources
from .uv import uv_program

CONNECT_SECONDS = 10
READ_SECONDS = 15
HELPER_SECONDS = 60
LONGEST_RETRY_AFTER = 20
LARGEST_PAGE = 256 << 20
ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, */*;q=0.1"
# Some hosts hide a page that needs credentials, rather than refuse it.
NEEDS_CREDENTIALS = (401, 403, 404)


class Page(NamedTuple):
    """An index's answer to one request."""

    status: int
    is_json: bool
    content: bytes


def fetch(url: str, index: PackageIndex, sources: Sources) -> Page:
    """Ask with each of the credentials that there are, until some are accepted."""
    with requests.Session() as session:  # which reads .netrc and the proxy variables
        adapter = _Adapter(sources)
        for scheme in ("http://", "https://"):
            session.mount(scheme, adapter)
        for authorization in _authorizations(index, sources):
            page = _get(session, url, authorization)
            if page.status not in NEEDS_CREDENTIALS:
                break
    return page


def _get(session: requests.Session, url: str, authorization: str) -> Page:
    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = authorization
        return request

    with session.get(
        url,
        headers={"Accept": ACCEPT},
        auth=sign if authorization else None,
        timeout=(CONNECT_SECONDS, READ_SECONDS),
        stream=True,
    ) as response:
        content = bytearray()
        while chunk := response.raw.read1(1 << 20, decode_content=True):
            content += chunk
            stop_if_asked()
            if len(content) > LARGEST_PAGE:
                raise ValueError("the page is too large")
        is_json = "json" in response.headers.get("Content-Type", "")
        return Page(response.status_code, is_json, bytes(content))


def _authorizations(index: PackageIndex, sources: Sources) -> Iterator[str]:
    """In uv's order: the URL's, .netrc's (the empty one), `uv auth login`'s, and the keyring's."""
    user, password = index.credentials
    yield _basic(user, password) if user or password else ""
    if password or not index.url or index.authenticate == "never":
        return
    command = [uv_program(), "auth", "helper", "--quiet", "--protocol", "bazel", "get"]
    question = json.dumps({"uri": index.url.rstrip("/") + "/"}).encode()
    with contextlib.suppress(ValueError, KeyError, TypeError):
        said = _ask([*command, "--preview-features", "auth-helper"], sources, question)
        yield from json.loads(said)["headers"]["Authorization"]
    if sources.uv_settings.get("UV_KEYRING_PROVIDER") == "subprocess":
        yield from _from_keyring(index, sources)


def _from_keyring(index: PackageIndex, sources: Sources) -> Iterator[str]:
    """Without a user name, uv asks only for an index that always authenticates."""
    program, user = shutil.which("keyring"), index.credentials[0]
    if program is None or not (user or index.authenticate == "always"):
        return
    parts = urlsplit(index.address)
    for service in (index.address, parts.netloc, f"{parts.scheme}://{parts.netloc}"):
        lines = _ask([program, "get", service, *([user] if user else ["--mode", "creds"])], sources)
        match [user, *lines.splitlines()] if user else lines.splitlines():
            case [name, password, *_]:
                yield _basic(name, password)


def _ask(command: list[str], sources: Sources, question: bytes = b"") -> str:
    """A helper's standard output; nothing if it fails."""
    variables = {**os.environ, **sources.uv_settings}
    with contextlib.suppress(OSError):
        return processes.answer_of(command, question, HELPER_SECONDS, variables) or ""
    return ""


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class _BoundedRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), LONGEST_RETRY_AFTER)


class _Adapter(HTTPAdapter):
    """Retries, and takes the proxies and authorities of the system, uv and pip."""

    def __init__(self, sources: Sources) -> None:
        retry = _BoundedRetry(
            total=3,
            connect=1,
            read=1,
            backoff_factor=0.3,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        super().__init__(max_retries=retry)
        self._settings = settings = sources.uv_settings
        self._authorities = sources.authorities
        self._client_certificate = settings.get("SSL_CLIENT_CERT")
        hosts = settings.get("UV_INSECURE_HOST", "").split()
        self._insecure = {host.rpartition("://")[2].rstrip("/") for host in hosts}

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify and host["scheme"] == "https":
            trusted = (os.environ.get(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
            options["ssl_context"] = _context(self._authorities, *trusted, self._client_certificate)
        return host, options

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> Any:
        parts = urlsplit(request.url or "")
        if self._insecure.intersection(("*", parts.hostname, parts.netloc)):
            options["verify"] = False
            # The user asked for this, and uv does not warn either.
            warnings.filterwarnings(
                "ignore", rf".*host '{re.escape(parts.hostname or '')}'", InsecureRequestWarning
            )
        if proxy := self._settings.get(f"{parts.scheme.upper()}_PROXY"):
            direct = self._settings.get("NO_PROXY") or getproxies().get("no", "")
            is_direct = proxy_bypass_environment(parts.netloc, {"no": direct})
            options["proxies"] = {} if is_direct else {parts.scheme: proxy}
        options["cert"] = self._client_certificate
        return super().send(request, *arguments, **options)


@functools.cache
def _context(authorities: tuple[str, ...], *_variables: str | None) -> ssl.SSLContext:
    """One for each value of the variables that OpenSSL reads, since loading one is slow."""
    context = ssl.create_default_context()
    # As pip does, since many companies' authorities lack what Python 3.13 began to ask for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for place in authorities:
        with contextlib.suppress(OSError):  # a certificate that needed it is then not trusted
            context.load_verify_locations(*((None, place) if os.path.isdir(place) else (place,)))
    return context
