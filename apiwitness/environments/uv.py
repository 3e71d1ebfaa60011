"""Run uv, with none of the settings that would make its answers depend on the machine."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..support import processes
from ..support.redaction import scrub, without_urls
from ..indexes.configured import Sources

# The user's other UV_ variables would change what gets resolved.
KEPT_VARIABLES = re.compile(
    r"UV_(CACHE_DIR|NO_CACHE|LINK_MODE|NATIVE_TLS|SYSTEM_CERTS|KEYRING_PROVIDER|INSECURE_HOST"
    r"|INDEX_STRATEGY|HTTP_\w+|CONCURRENT_\w+|CREDENTIALS_DIR)"
)
MACHINE_TROUBLE = re.compile(
    r"(?i)failed to fetch|hash mismatch|error sending request|timed out|network connectivity"
    r"|HTTP status|request failed|no space left|network was disabled"
    r"|could not be queried|end of file before|size mismatch|failed to (extract|download `)"
)
LONGEST_ERROR = 700
LONGEST_LOG = 16 << 20


class InstallError(Exception):
    """A release could not be resolved, installed or read."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.transient = bool(MACHINE_TROUBLE.search(message))
        """The network or the machine is at fault, not the release."""


@functools.cache
def uv_program() -> str:
    """The uv that was installed with apiwitness."""
    from uv import find_uv_bin

    return find_uv_bin()


def uv_environment(sources: Sources) -> dict[str, str]:
    """The environment variables that make uv use these sources, and nothing else."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if KEPT_VARIABLES.fullmatch(name)
        or not name.startswith(("UV_", "RUST_LOG", "NOX", "VIRTUAL_ENV", "CONDA_PREFIX"))
    }
    places = {
        "UV_DEFAULT_INDEX": sources.index_url,
        "UV_INDEX": " ".join(sources.extra_index_urls),
        "UV_FIND_LINKS": ",".join(_as_url(link) for link in sources.find_links),
        "UV_OFFLINE": "1" if sources.offline else None,
    }
    fixed = {
        "UV_NO_CONFIG": "1",
        "UV_NO_PROGRESS": "1",
        "UV_NO_WRAP": "1",
        "NO_COLOR": "1",
        "UV_PYTHON_DOWNLOADS": "never",
    }
    return {
        **sources.uv_settings,
        **kept,
        **fixed,
        **{name: value for name, value in places.items() if value},
    }


def _as_url(link: str) -> str:
    # As a URL, a folder's commas and spaces cannot be taken for separators.
    return link if "://" in link else Path(link).as_uri()


def run_uv(
    arguments: Sequence[str], sources: Sources, folder: Path, seconds: float, logged: str = ""
) -> str:
    """`logged` names the parts of uv whose log is wanted in the output."""
    variables = {**uv_environment(sources), **({"RUST_LOG": logged} if logged else {})}
    finished = processes.run(
        [uv_program(), *arguments], seconds=seconds, cwd=folder, env=variables, kept=LONGEST_LOG
    )
    if finished.timed_out:
        raise InstallError(
            f"uv timed out after {seconds:g} s. Raise limits.release_seconds if it needs longer."
        )
    if finished.code:
        raise InstallError(_summarise(finished.output, folder))
    return finished.output


def _summarise(output: str, folder: Path) -> str:
    output = re.sub(r"(?m)^DEBUG .*", "", output)
    start = re.search(r"(?m)^\s*(error:|×)", output)
    text = re.sub(
        r"(?m)^\s*(error:|×|[╰├]─▶|│|cause:|Caused by:)",
        "",
        output[start.start() if start else 0 :],
    )
    lines = [line.strip().rstrip(":") for line in text.splitlines() if line.strip()]
    text = " ".join(line if line.endswith((".", ",")) else f"{line}." for line in lines)
    text = scrub(without_urls(text), {str(folder.parent): "<cache>", str(Path.home()): "~"})
    return text if len(text) <= LONGEST_ERROR else text[:LONGEST_ERROR] + "…"
