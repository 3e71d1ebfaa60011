"""Find the project that a folder belongs to.

Look-ups come through here, so it imports nothing that is not loaded already.
"""

import os
import stat

# A folder with one of these can be built into a wheel.
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
MANIFESTS = ("apiwitness.toml", "pyproject.toml", "setup.cfg", "Pipfile", "pixi.toml")
# A requirements file in one of these serves the project above it.
SIDE_FOLDERS = ("doc", "docs", "test", "tests", "requirements", "ci", "benchmarks", "scripts")


def find_project(folder: str | os.PathLike[str]) -> str:
    """The nearest folder at or above this one that declares a project, else the folder itself.

    The search ends at the top of a repository. It never climbs into the home folder, or into one
    that all users write to, where a file need not be about this project at all.
    """
    start = current = os.path.abspath(folder)
    home = os.path.expanduser("~")
    while not _declares_project(current):
        parent = os.path.dirname(current)
        is_top = os.path.lexists(os.path.join(current, ".git"))
        if is_top or parent in (current, home) or current == home or _is_shared(parent):
            return start
        current = parent
    return current


def _declares_project(folder: str) -> bool:
    def has(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    if any(map(has, MANIFESTS)):
        return True
    if has("setup.py") and not has("__init__.py"):  # in a package, it is an ordinary module
        return True
    return os.path.basename(folder) not in SIDE_FOLDERS and (
        has("requirements.txt")
        or has(".venv")
        or has("requirements.in")
        or (has("requirements") and not has("requirements/__init__.py"))
    )


def _is_shared(folder: str) -> bool:
    try:
        return bool(os.stat(folder).st_mode & stat.S_ISVTX)
    except OSError:
        return True
