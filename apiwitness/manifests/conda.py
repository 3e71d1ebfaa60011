"""Tell which of conda's packages stand for a package on an index."""

import platform
import re
import sys
from typing import NamedTuple

from .origins import FROM_FOLDER, Unfollowed

FILE = re.compile(r"\S*/([^/\s]+)/[\w-]+/([^/\s]+)-([^-/]+)-([^-/]+?)\.(?:conda|tar\.bz2)(?:#\S*)?")
# conda's builds of Python packages carry the Python in their build string.
PYTHON_BUILD = re.compile(r"(?:^|[_\d])py(?:pi|h|\d|_)")
PUBLIC_CHANNELS = ("", "pypi", "conda-forge", "defaults", "main", "anaconda", "bioconda", "free")
FROM_CHANNEL = Unfollowed("installed from a conda channel that need not match any index")
SAME_NAMES = "conda's packages are taken for those of the same name on the index."


class CondaPackage(NamedTuple):
    """A conda package. Its build is empty where the file does not give it."""

    name: str
    version: str
    build: str
    channel: str = ""

    @classmethod
    def at(cls, url: str) -> "CondaPackage | None":
        """The package whose file has that address."""
        file = FILE.fullmatch(re.sub(r"/label/[^/]+", "", url.strip()[:1000]))
        return cls(file[2], file[3], file[4], file[1]) if file else None

    @property
    def is_for_python(self) -> bool:
        """Whether it is a Python package rather than a library or a program."""
        return self.build in ("", "<pip>", "dev_0") or bool(PYTHON_BUILD.search(self.build))

    @property
    def origin(self) -> Unfollowed | None:
        """None if it can be taken for a package on the public index."""
        if self.channel == "<develop>" or self.build == "dev_0":
            return FROM_FOLDER
        channel = self.channel.partition("/label/")[0].rstrip("/").rpartition("/")[2]
        return None if channel in PUBLIC_CHANNELS else FROM_CHANNEL


def own_platform() -> str:
    """conda's name for this machine, such as `linux-64`."""
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return f"{system}-{'64' if machine in ('x86_64', 'amd64') else machine}"
