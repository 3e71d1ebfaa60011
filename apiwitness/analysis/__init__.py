"""Users' code and documents: what they ask of libraries, and what each release says to that.

`reading` turns files into syntax trees, `flow` follows values through them to uses of libraries,
and `binding` tries each use on each release's snapshot. `checker` asks a type checker about the
values that `flow` loses. Other folders import only from here.
"""

from ..support.files import shown_path
from .binding.answers import is_broken_import
from .binding.open_names import worth_asking
from .binding.values import OpenName
from .checker.comparing import CheckedEnvironment, Objection, TypeChecker
from .checker.merging import add_objections
from .checker.running import CheckerError, CheckerSetup, checker_name
from .checker.standard import on_no_platform
from .code import CodeExaminer
from .examining import CodebaseExaminer
from .flow.codebase import Codebase, read_codebase
from .flow.references import dotted, is_under
from .imports import at_imports, doubtful_imports, imported_packages, run_time_imports
from .project import read_project
from .reading.discovery import find_files
from .reading.markup import split_markdown, split_rst
from .reading.sources import Source, read_source
from .reading.spans import FileText, Locator, extent_of
from .snippets import SnippetResult, check_snippets, is_code
from .unread import unread_problems, unreadable_files

__all__ = [
    "CheckedEnvironment",
    "CheckerError",
    "CheckerSetup",
    "CodeExaminer",
    "Codebase",
    "CodebaseExaminer",
    "FileText",
    "Locator",
    "Objection",
    "OpenName",
    "SnippetResult",
    "Source",
    "TypeChecker",
    "add_objections",
    "at_imports",
    "check_snippets",
    "checker_name",
    "dotted",
    "doubtful_imports",
    "extent_of",
    "find_files",
    "imported_packages",
    "is_broken_import",
    "is_code",
    "is_under",
    "on_no_platform",
    "read_codebase",
    "read_project",
    "read_source",
    "run_time_imports",
    "shown_path",
    "split_markdown",
    "split_rst",
    "unread_problems",
    "unreadable_files",
    "worth_asking",
]
