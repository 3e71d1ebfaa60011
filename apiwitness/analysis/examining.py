"""Put the examiners of a codebase together for one package."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from reconcile.snapshot import Snapshot

from ..environments.distribution import installed_versions
from ..findings.models import Unreadable
from ..findings.problems import Examined
from ..matrix.jobs import Outcome
from .citations import CitationExaminer
from .code import CodeExaminer
from .flow.codebase import Codebase
from .places import shown_path

ENVIRONMENT_FOLDERS = (".venv", "venv", "env")


class CodebaseExaminer:
    def __init__(
        self,
        codebase: Codebase,
        outcomes: Sequence[Outcome],
        project: Path,
        other_releases: Callable[[], Iterable[Snapshot]] = tuple,
    ) -> None:
        """`other_releases` is called only if a document cites a name that no tried release has."""
        roots = frozenset(
            root for outcome in outcomes if outcome.record for root in outcome.record.roots
        )
        self._codebase = codebase
        self._other_releases = other_releases
        self._code = CodeExaminer(codebase, roots, installed_version(outcomes[0].job.name, project))
        self._citations = CitationExaminer(codebase, roots)

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        self._code.examine(snapshot, python, examined)
        self._citations.examine(snapshot, python, examined)

    def conclude(self) -> None:
        for snapshot in self._other_releases() if self._citations.has_strangers else ():
            self._citations.consult(snapshot)
        self._citations.conclude()
        self._code.conclude()

    def report_fields(self) -> dict[str, Any]:
        return {
            "uses": self._code.uses,
            "citations": tuple(self._citations.table()),
            "citations_looked_at": tuple(self._citations.looked_at),
            "unreadable": tuple(
                Unreadable(file=shown_path(s.path), reason=s.problem)
                for s in self._codebase.sources
                if s.problem
            ),
        }


def installed_version(name: str, project: Path) -> str | None:
    """The release in the project's own virtual environment."""
    versions = (installed_versions(project / folder).get(name) for folder in ENVIRONMENT_FOLDERS)
    return next(filter(None, versions), None)
