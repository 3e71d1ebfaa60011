"""Where packages come from, and how an index is asked."""

from .configured import find_sources
from .for_uv import uv_configuration, uv_project, uv_variables
from .pages import IndexFault, Link, search, version_of
from .sources import PackageIndex, Sources

__all__ = [
    "IndexFault",
    "Link",
    "PackageIndex",
    "Sources",
    "find_sources",
    "search",
    "uv_configuration",
    "uv_project",
    "uv_variables",
    "version_of",
]
