"""Run uv, with none of the settings that would make its answers depend on the machine."""

import contextlib
import functools
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from ..support import processes
from ..support.redaction import scrub, without_urls
from ..support.words import shorten
from .indexes import PackageIndex, Sources
from .repositories import without_repository

# The user's other UV_ variables would change what gets resolved.
KEPT_VARIABLES = re.compile(
    r"UV_(NO_CACHE|HTTP_\w+|CONCURRENT_\w+|PREVIEW_FEATURES|\w+_ENDPOINT_URL)"
)
DROPPED_VARIABLES = (
    *("UV_", "RUST_LOG", "NOX", "VIRTUAL_ENV", "CONDA_PREFIX"),
    *("FORCE_COLOR", "CLICOLOR", "PY_COLORS", "PYTHON_COLORS"),
)
MACHINE_TROUBLE = re.compile(
    r"(?i)failed to fetch|hash mismatch|error sending request|timed out|network connectivity"
    r"|HTTP status|request failed|no space left|network was disabled"
    r"|could not be queried|end of file before|size mismatch|failed to (extract|download `)"
    r"|unsupported `content-type`|unexpected (html|json)"
)
SYSTEM_CERTIFICATES = ("UV_SYSTEM_CERTS", "UV_NATIVE_TLS")
CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
UNTRUSTED = "has a certificate that is not trusted. Point SSL_CERT_FILE at its authority."

LONGEST_ERROR = 700
LONGEST_LOG = 16 << 20


class InstallError(Exception):
    """A release could not be resolved, installed or read."""

    def __init__(self, message: str, output: str = "", transient: bool = False) -> None:
        super().__init__(message)
        self.output = output
        """All that uv said. It names URLs, so it is never shown."""
        self.transient = transient or bool(MACHINE_TROUBLE.search(message))
        """The network or the machine is at fault, not the release."""


@functools.cache
def uv_program() -> str:
    """The uv that was installed with apiwitness."""
    from uv import find_uv_bin

    return find_uv_bin()


def uv_environment(sources: Sources) -> dict[str, str]:
    """The environment for uv and nox: ours, without what would change their answers or words."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if KEPT_VARIABLES.fullmatch(name) or not name.startswith(DROPPED_VARIABLES)
    }
    fixed = {"UV_NO_PROGRESS": "1", "UV_NO_WRAP": "1", "NO_COLOR": "1"}
    return {**kept, **uv_variables(sources), **fixed, "UV_PYTHON_DOWNLOADS": "never"}


def run_uv(
    arguments: Sequence[str],
    sources: Sources,
    folder: Path,
    seconds: float,
    logged: str = "",
    adjust: Callable[[Mapping[str, str]], dict[str, str]] = without_repository,
) -> str:
    """Run uv in a folder, and return what it said. `logged` names the parts whose log is wanted,
    and `adjust` has the last word on the environment variables."""
    variables = adjust({**uv_environment(sources), **({"RUST_LOG": logged} if logged else {})})
    with tempfile.TemporaryDirectory(prefix="apiwitness-") as private:
        configuration = Path(private, "uv.toml")
        configuration.write_text(tomli_w.dumps(uv_configuration(sources)), encoding="utf-8")
        if bundle := _certificates(sources):
            variables["SSL_CERT_FILE"] = str(Path(private, "authorities.pem"))
            Path(variables["SSL_CERT_FILE"]).write_bytes(bundle)
        command = [uv_program(), "--config-file", str(configuration), *arguments]
        finished = processes.run(
            command, seconds=seconds, cwd=folder, env=variables, kept=LONGEST_LOG
        )
    if finished.timed_out:
        raise InstallError(
            f"uv timed out after {seconds:g} s. Raise limits.release_seconds if it needs longer."
        )
    if finished.code:
        raise InstallError(_summarise(finished.output, folder), finished.output)
    return finished.output


def _certificates(sources: Sources) -> bytes:
    """All the authorities that listing trusts, if uv would otherwise lack some. By itself it
    knows neither the system's nor pip's, and one file takes the place of its own."""
    settings = sources.uv_settings
    own = settings.get("SSL_CERT_FILE")
    is_told = own or os.environ.get("SSL_CERT_DIR") or any(map(settings.get, SYSTEM_CERTIFICATES))
    is_local = sources.offline or not any(index.is_remote for index in sources.everywhere)
    if is_local or (is_told and set(sources.authorities) <= {own}):
        return b""
    import ssl  # slow to import

    import certifi

    named = (*sources.authorities, own or ssl.get_default_verify_paths().cafile, certifi.where())
    found = []
    for place in map(Path, filter(None, named)):
        for file in sorted(place.glob("*")) if place.is_dir() else [place]:
            with contextlib.suppress(OSError):
                found += CERTIFICATE.findall(file.read_bytes())
    return b"\n".join(dict.fromkeys(found)) + b"\n"


def _summarise(output: str, folder: Path) -> str:
    output = re.sub(r"(?m)^(DEBUG|WARN) .*", "", output)
    start = re.search(r"(?m)^\s*(error:|×)", output)
    text = re.sub(
        r"(?m)^\s*(error:|×|[╰├]─▶|│|cause:|Caused by:)",
        "",
        output[start.start() if start else 0 :],
    )
    lines = [line.strip().rstrip(":") for line in text.splitlines() if line.strip()]
    text = " ".join(line if line.endswith((".", ",")) else f"{line}." for line in lines)
    text = scrub(without_urls(text), {str(folder.parent): "<cache>", str(Path.home()): "~"})
    if "UnknownIssuer" in text:  # uv's hint names an option of its own
        return f"Failed to fetch from a server that {UNTRUSTED}"
    if "building from source is disabled" in text or "--no-build" in text:
        cause = re.sub(r" hint: Wheels are required.*", "", text).replace(
            "--no-build", "wheels only"
        )
        return f"{shorten(cause, LONGEST_ERROR)} --allow-builds builds it from source."
    return shorten(text, LONGEST_ERROR)


def uv_configuration(sources: Sources) -> dict[str, Any]:
    """A uv.toml. It holds no credentials, which `uv_variables` has."""
    names = _names(sources)
    tables = [
        _table(index, name)
        | {"explicit": index not in sources.searched}
        | {"default": sources.searched[-1:] == (index,)}
        for index, name in names.items()
        if index.url or sources.searched[-1:] != (index,)
    ]
    return {"index": tables} if sources.searched else {"no-index": True}


def uv_project(
    sources: Sources, requirements: Iterable[str], names: Iterable[str]
) -> dict[str, Any]:
    """A pyproject.toml, the one file in which uv lets a requirement be assigned to an index."""
    indexes = _names(sources)
    chosen = {name: index for name in names if (index := sources.index_of(name))}
    return {
        "project": {"name": "apiwitness-request", "version": "0", "dependencies": [*requirements]},
        "tool": {
            "uv": {
                "workspace": {"members": []},
                "sources": {name: {"index": indexes[index]} for name, index in chosen.items()},
                "index": [
                    _table(index, indexes[index]) | {"explicit": True}
                    for index in dict.fromkeys(chosen.values())
                ],
            }
        },
    }


def uv_variables(sources: Sources) -> dict[str, str]:
    """The environment variables that go with `uv_configuration`."""
    variables = {
        "UV_FIND_LINKS": ",".join(link.url for link in sources.find_links),
        "UV_OFFLINE": "1" if sources.offline else "",
    }
    for index, name in _names(sources).items():
        for part, value in zip(("USERNAME", "PASSWORD"), index.credentials, strict=True):
            variables[f"UV_INDEX_{name.upper()}_{part}"] = value
    return {**sources.uv_settings, **{name: value for name, value in variables.items() if value}}


def _names(sources: Sources) -> dict[PackageIndex, str]:
    indexes = dict.fromkeys((*sources.searched, *sources.assigned.values()))
    return {index: f"i{at}" for at, index in enumerate(indexes)}


def _table(index: PackageIndex, name: str) -> dict[str, Any]:
    table: dict[str, Any] = {"name": name, "url": index.address}
    table |= {"format": "flat"} if index.flat else {"authenticate": index.authenticate}
    return table | ({"ignore-error-codes": index.ignored_codes} if index.ignored_codes else {})
