"""pytest's configuration, and the plugins that its options and keys belong to."""

import contextlib
import re
from pathlib import Path

from ...support.files import read_toml
from ..models import Table, table_at
from ..references import read_setup_cfg
from .recipes import UNREADABLE

PYTEST = r"(?<![^\s;&|(@])(?:pytest|py\.test)(?![^\s;&|)])"
PLUGIN = re.compile(r"[a-zA-Z]([\w-]*[a-z\d])?((>=?|<=?|[=!]=)\d+(\.\d+)*(,(?=.)|$))*", re.A)
# In the order in which pytest looks.
FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
# pytest stops at an option whose plugin is missing, and a key without its plugin does nothing.
PLUGINS = {
    "pytest-asyncio": r"--asyncio-mode|asyncio_\w+",
    "pytest-benchmark": r"--benchmark-[\w-]+",
    "pytest-cov": r"--cov(-[\w-]+)?|--no-cov",
    "pytest-django": r"--ds|--(reuse|create)-db|--no-?migrations|django_\w+",
    "pytest-env": r"env",
    "pytest-html": r"--html",
    "pytest-randomly": r"--randomly-[\w-]+",
    "pytest-rerunfailures": r"--reruns|reruns",
    "pytest-socket": r"--disable-socket|--allow-hosts",
    "pytest-timeout": r"--timeout|timeout",
    "pytest-xdist": r"-n(\d*|auto|logical)|--numprocesses|--dist",
}


def pytest_configuration(folder: Path) -> Table | None:
    """Its keys in lower case, each with its value as text; None if the project has none."""
    for name, section in FILES.items():
        with contextlib.suppress(*UNREADABLE):
            if not (path := folder / name).is_file():
                continue
            if path.suffix == ".toml":
                table = table_at(read_toml(path), *section.split("."))
                table = table.get("ini_options", table)
            else:
                parser = read_setup_cfg(path)
                table = dict(parser[section]) if section in parser else {}
            if table or "pytest" in name:
                return {
                    key.lower(): " ".join(map(str, value)) if type(value) is list else str(value)
                    for key, value in table.items()
                }
    return None


def tools_for(script: str, folder: Path) -> list[str]:
    """What a script needs in order to start: pytest with the plugins that it or the project's
    configuration asks for, and coverage."""
    tools = ["coverage[toml]"] if re.search(r"(?<![\w./-])coverage run\b", script) else []
    if not (calls := [found[1] for found in re.finditer(rf"{PYTEST}([^\n;&|]*)", script)]):
        return tools
    configured = pytest_configuration(folder) or {}
    options = re.findall(r"(?<!\S)-[\w-]+", " ".join([*calls, configured.get("addopts", "")]))
    used = [*options, *configured]
    plugins = [name for name, own in PLUGINS.items() if any(re.fullmatch(own, w) for w in used)]
    required = filter(PLUGIN.fullmatch, configured.get("required_plugins", "").split())
    return [*tools, "pytest", *plugins, *required]
