"""What became of a name that is gone or deprecated. `repair` works it out, and this keeps it."""

from __future__ import annotations

import os
import time

from ..support.folders import checksum
from .cached import read_cached, write_cached
from .catalogue import Catalogue
from .indexes import Indexes, code_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .answers import Fate
    from .catalogue import Stored

# A look back that found nothing may have been cut off from the index.
FRUITLESS_SECONDS = 24 * 3600


class Fates:
    """The fates of names, as of one release."""

    def __init__(self, catalogue: Catalogue, indexes: Indexes, release: Stored) -> None:
        self._catalogue = catalogue
        self._indexes = indexes
        self._release = release
        self._fruitless = os.path.join(indexes.folder, f"fruitless-{release['digest'][:24]}")

    @property
    def was_looked_back_from(self) -> bool:
        """Whether earlier releases were lately installed in vain, so that they are stored now."""
        return _is_recent(read_cached(self._fruitless))

    def of(self, path: str, looks_back: bool) -> Fate:
        """From the stored releases; if it `looks_back`, also from others that it installs."""
        found = read_cached(self._file(path, looks_back))
        if not (found.get("is_settled") or _is_recent(found)):
            file, slot = self._file(path, looks_back), self._release["slot"]
            order = {"kind": "fate", "file": file, "slot": slot, "path": path}
            self._indexes.build([{**order, "looks_back": looks_back}])
            found = read_cached(file)
            self._indexes.notes += found.get("notes", [])
            if looks_back:
                self._catalogue.renew()
                write_cached(self._file(path, looks_back), found)
                if not found["is_settled"]:
                    write_cached(self._fruitless, found)
        fate: Fate = found["fate"]
        return fate

    def _file(self, path: str, looks_back: bool) -> str:
        digests = [one["digest"] for one in self._catalogue.releases(self._release["name"])]
        question = path, looks_back, self._release["digest"], digests
        key = checksum(ascii(question) + code_stamp(["apiwitness/repair"]))
        return os.path.join(self._indexes.folder, f"fate-{key}")


def _is_recent(found: dict[str, Any]) -> bool:
    return bool(time.time() - found.get("time", 0) < FRUITLESS_SECONDS)
