"""pylock.toml, with its default groups and no extras, as its standard says.

`packaging.pylock` refuses a whole lock for one package that has no file for this platform, or
for another Python than the running one. Such a lock can still be compared, so it is read here.
"""

import os
import re

from ..models import Table
from ..origins import FROM_URL, Index, Origin, Unfollowed, anchored
from ..pythons import applies
from ..references import origin_in
from .models import Context, Locked, LockFile, LockFormat, check_version, split

# How the public index names its files, and so do its mirrors.
PUBLIC_FILE = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/|/packages/(source|[\w.]+)/\w/")


def _read(data: Table, context: Context) -> LockFile:
    check_version(data["lock-version"], range(1, 2))
    packages = [(_locked(p, context), p.get("marker")) for p in data.get("packages", [])]
    groups, python = data.get("default-groups", []), context.python
    lock = split((package, applies(marker, python, (), groups)) for package, marker in packages)
    choices = {f"extra '{extra}'": ([extra], groups) for extra in data.get("extras", [])}
    choices |= {f"group '{g}'": ([], [*groups, g]) for g in data.get("dependency-groups", [])}
    for choice, chosen in choices.items():
        lock.pass_over(choice, (p for p, marker in packages if applies(marker, python, *chosen)))
    environments = data.get("environments", [])
    if environments and not any(applies(marker, context.python) for marker in environments):
        lock.notes.append(f"It was not made for this platform with Python {context.python}.")
    return lock


def _locked(package: Table, context: Context) -> Locked:
    files = [*package.get("wheels", []), *filter(None, [package.get("sdist")])]
    hashes = [file.get("hashes", {}).get("sha256", "") for file in files]
    return Locked(package["name"], package.get("version"), _origin(package, files, context), hashes)


def _origin(package: Table, files: list[Table], context: Context) -> Origin | None:
    if vcs := package.get("vcs"):
        keys = {vcs["type"]: vcs.get("url") or vcs["path"], "rev": vcs.get("commit-id")}
        keys["ref"] = vcs.get("requested-revision")
        return origin_in({"subdirectory": vcs.get("subdirectory"), **keys}, context.folder)
    if "directory" in package or "archive" in package:
        return origin_in(package.get("directory") or package["archive"], context.folder) or FROM_URL
    if "index" in package:
        return Index(anchored(package["index"], context.folder), explicit=True)
    place = next((file.get("url") or file.get("path") for file in files), None)
    if not place or PUBLIC_FILE.search(place):
        return None
    if "://" not in place or place.startswith("file:"):
        return Index(os.path.dirname(anchored(place, context.folder)), flat=True, explicit=True)
    host = Index(place).address.split("/")[2]
    return Unfollowed(
        "locked to a file on a server whose index the lock does not name", place, host
    )


FORMAT = LockFormat(
    "pylock.toml",
    sign=r"""^[ \t]*+["']?lock-version["']?[ \t]*+=""",
    recognises=lambda data: "lock-version" in data,
    pythons=lambda data: data.get("requires-python"),
    read=_read,
)
