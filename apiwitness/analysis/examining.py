"""Put the examiners of a codebase together for one package."""

from collections.abc import Callable, Iterable
from typing import Any

from reconcile.snapshot import Snapshot

from ..findings.models import Unreadable
from ..findings.problems import Examined
from .citations import CitationExaminer
from .code import CodeExaminer
from .flow.codebase import Codebase
from .places import shown_path


class CodebaseExaminer:
    """Examines one package's releases for a codebase's uses and its documents' names."""

    def __init__(
        self,
        codebase: Codebase,
        roots: Iterable[str],
        installed: str | None,
        other_releases: Callable[[], Iterable[Snapshot]] = tuple,
    ) -> None:
        """`roots` are the import names of any release, and `installed` is the project's own.

        `other_releases` is called only if a document cites a name that no tried release has.
        """
        roots = frozenset(roots)
        self._codebase = codebase
        self._other_releases = other_releases
        self._code = CodeExaminer(codebase, roots, installed)
        self._citations = CitationExaminer(codebase, roots)

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        """Try the code and the documents on a release."""
        self._code.examine(snapshot, python, examined)
        self._citations.examine(snapshot, python, examined)

    def conclude(self) -> None:
        """Add the problems, once every release has been seen."""
        for snapshot in self._other_releases() if self._citations.has_strangers else ():
            self._citations.consult(snapshot)
        self._citations.conclude()
        self._code.conclude()

    def report_fields(self) -> dict[str, Any]:
        """What a package's report says of the files, besides findings."""
        return {
            "uses": self._code.uses,
            "citations": tuple(self._citations.table()),
            "citations_looked_at": tuple(self._citations.looked_at),
            "unreadable": tuple(
                Unreadable(file=shown_path(s.path, self._codebase.shown_from), reason=s.problem)
                for s in self._codebase.sources
                if s.problem
            ),
        }
