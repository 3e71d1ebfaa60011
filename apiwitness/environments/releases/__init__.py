"""A package's releases, and which of them to try."""

from .choosing import JUST_LISTED, LATELY_LISTED, choose_among, find_releases, stored_offline
from .files import ReleaseFile
from .pythons import python_releases
from .selection import ListedRelease, select_releases

__all__ = [
    "JUST_LISTED",
    "LATELY_LISTED",
    "ListedRelease",
    "ReleaseFile",
    "choose_among",
    "find_releases",
    "python_releases",
    "select_releases",
    "stored_offline",
]
