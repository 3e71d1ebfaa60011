"""Find the installed Pythons, once, by absolute path.

Version managers' shims answer only for the active version, and each miss takes seconds, so their
installations are looked for directly.
"""

import functools
import json
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from reconcile.symbols import Frozen
from reconcile.versions import minor_of

from ..manifests.pythons import OLDEST_MINOR, nearest_python
from ..support.processes import answer_of

QUERY = (
    "import json, platform as p, sys; print(json.dumps([p.python_implementation(), "
    "p.python_version(), sys.base_prefix, getattr(sys, 'abiflags', '')]))"
)
NUMBERED = re.compile(r"python3\.(\d+)")


class Interpreter(Frozen):
    """An installed Python."""

    path: str
    version: str
    prefix: str

    @property
    def minor(self) -> str:
        """Its version without the patch number, such as 3.12."""
        return minor_of(self.version)


def own_interpreter() -> Interpreter:
    """The Python that runs apiwitness, outside its virtual environment."""
    path = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    return Interpreter(path=path, version=platform.python_version(), prefix=sys.base_prefix)


@functools.cache
def find_interpreter(minor: str) -> Interpreter | None:
    """An installed CPython of that version, such as 3.12."""
    if minor == own_interpreter().minor:
        return own_interpreter()
    for path in _candidates().get(minor, []):
        try:
            answer = answer_of([path, "-I", "-S", "-c", QUERY], b"", seconds=30)
            implementation, version, prefix, flags = json.loads(answer or "")
        except (OSError, ValueError):
            continue
        # A free-threaded build takes other wheels, which many releases do not have.
        if implementation == "CPython" and version.startswith(f"{minor}.") and "t" not in flags:
            return Interpreter(
                path=os.path.realpath(path), version=version.rstrip("+"), prefix=prefix
            )
    return None


def full_version(python: str) -> str:
    """The installed release of a minor version, since markers may test its last part."""
    found = find_interpreter(minor_of(python))
    return found.version if found else python


def interpreters_by_nearness(first: str | None = None) -> Iterator[Interpreter]:
    """From that minor version, else from the tool's own. The search for others starts on demand."""
    first = first or own_interpreter().minor
    if found := find_interpreter(first):
        yield found
    for minor in by_nearness({*_candidates(), own_interpreter().minor} - {first}, first):
        if found := find_interpreter(minor):
            yield found


def by_nearness(minors: Iterable[str], first: str | None = None) -> list[str]:
    """Versions by their distance from that one, else from our own, the older first."""
    start = int(first[2:]) if first else sys.version_info.minor
    distance = {minor: int(minor[2:]) - start for minor in minors}
    return sorted(distance, key=lambda minor: (abs(distance[minor]), distance[minor]))


def python_within(allowed: str | None) -> str:
    """The nearest installed version that the range allows, else the nearest that it allows."""
    installed = (found.version for found in interpreters_by_nearness())
    fitting = (v for v in installed if SpecifierSet(allowed or "").contains(v, prereleases=True))
    return next(fitting, None) or nearest_python(allowed)


@functools.cache
def _candidates() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    on_path = [Path(entry) for entry in os.get_exec_path() if entry and Path(entry).name != "shims"]
    installations = [
        home for root in _managed_roots() for home in sorted(root.glob("*"), reverse=True)
    ]
    numbered = (
        (path, NUMBERED.fullmatch(path.name.removesuffix(".exe")))
        for folder in (*on_path, *(home / "bin" for home in installations))
        for path in folder.glob("python3.*")
    )
    # Windows has no numbered executables, so there the folder's name tells.
    plain = (
        (home / "python.exe", re.search(r"3\.?(\d{1,2})", home.name))
        for home in (*on_path, *installations)
        if os.path.isfile(home / "python.exe")
    )
    for path, match in (*numbered, *plain):
        if match and int(match[1]) >= OLDEST_MINOR:
            found.setdefault(f"3.{match[1]}", []).append(str(path))
    return found


def _managed_roots() -> list[Path]:
    def folder(variable: str, default: Path) -> Path:
        return Path(os.environ.get(variable) or default)

    home = Path.home()
    data = folder("XDG_DATA_HOME", folder("APPDATA", home / ".local/share"))
    roots = [
        folder("UV_PYTHON_INSTALL_DIR", data / "uv/python"),
        folder("PYENV_ROOT", home / ".pyenv") / "versions",
        folder("PYENV_ROOT", home / ".pyenv") / "pyenv-win/versions",
        folder("ASDF_DATA_DIR", home / ".asdf") / "installs/python",
        folder("MISE_DATA_DIR", data / "mise") / "installs/python",
        folder("LOCALAPPDATA", home) / "Programs/Python",
        Path("/Library/Frameworks/Python.framework/Versions"),
    ]
    # The manager that installed this Python keeps the others beside it, wherever HOME points.
    beside = Path(sys.base_prefix).parent
    return [*roots, beside] if beside.name in ("versions", "python") else roots


def python_in(environment: Path) -> Path:
    """A virtual environment's interpreter."""
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
