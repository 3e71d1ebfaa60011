"""What the project around a look-up says: its configuration, and what its environment holds."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..config.models import Config

CONFIG_FILES = ("apiwitness.toml", "pyproject.toml")


def canonical_name(name: str) -> str:
    return "-".join(
        filter(None, name.strip().lower().replace("_", "-").replace(".", "-").split("-"))
    )


def config_with(word: str, path: str | None) -> tuple[Config, str] | None:
    """The configuration and its folder.

    Reading it is slow, so only if a line starts with the word.
    """
    path, lines = _glance(path)
    if path is None or (os.path.isfile(path) and not any(line.startswith(word) for line in lines)):
        return None
    from pathlib import Path

    from ..config.loading import load_config

    return load_config(Path(path)), os.path.dirname(os.path.abspath(path))


def configured_packages(path: str | None) -> list[str]:
    """From a glance at the file, which is enough for choosing a default."""
    names = (re.match(r"""requirement\s*=\s*["']\s*([\w.-]+)""", line) for line in _glance(path)[1])
    return [canonical_name(name[1]) for name in names if name]


def _glance(path: str | None) -> tuple[str | None, list[str]]:
    """The configuration's path, and the ASCII of its lines in lower case."""
    path = path or next((name for name in CONFIG_FILES if os.path.isfile(name)), None)
    if path is None or not os.path.isfile(path):
        return path, []
    with open(path, "rb") as stream:
        text = stream.read(1 << 22).replace(b"\0", b"").decode("ascii", "ignore").lower()
    is_ours = "tool.apiwitness" in text or not path.endswith("pyproject.toml")
    return path, [line.strip() for line in text.splitlines()] if is_ours else []


def installed_release(package: str) -> str | None:
    for environment in filter(None, (".venv", "venv", os.environ.get("VIRTUAL_ENV"))):
        library = os.path.join(environment, "lib")
        for python in ("", *_names(library)):
            for name in _names(os.path.join(library, python, "site-packages")):
                project, _, version = name.removesuffix(".dist-info").partition("-")
                if name.endswith(".dist-info") and canonical_name(project) == package:
                    return version
    return None


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
