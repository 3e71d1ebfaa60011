"""Package indexes, and which releases to try."""

from .choosing import JUST_LISTED, LATELY_LISTED, choose_among, choose_releases, find_releases
from .files import ReleaseFile
from .selection import ListedRelease, select_releases

__all__ = [
    "JUST_LISTED",
    "LATELY_LISTED",
    "ListedRelease",
    "ReleaseFile",
    "choose_among",
    "choose_releases",
    "find_releases",
    "select_releases",
]
