"""Users' code and documents: what they ask of libraries, and what each release says to that.

`reading` turns files into syntax trees, `flow` follows values through them to uses of libraries,
and `binding` tries each use on each release's snapshot. Other folders import only from here.
"""

from .code import CodeExaminer
from .examining import CodebaseExaminer
from .flow.codebase import Codebase, read_codebase
from .imports import imported_packages
from .places import shown_path
from .reading.discovery import find_files
from .reading.markup import split_markdown, split_rst
from .reading.sources import read_source
from .reading.spans import Locator
from .snippets import SnippetResult, check_snippets, is_code

__all__ = [
    "CodeExaminer",
    "Codebase",
    "CodebaseExaminer",
    "Locator",
    "SnippetResult",
    "check_snippets",
    "find_files",
    "imported_packages",
    "is_code",
    "read_codebase",
    "read_source",
    "shown_path",
    "split_markdown",
    "split_rst",
]
