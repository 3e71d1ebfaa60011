"""Put the examiners of a codebase together for one package."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from reconcile.api import Presence
from reconcile.snapshot import Snapshot

from .binding.values import OpenName
from .citations import CitationExaminer
from .code import CodeExaminer
from .flow.codebase import Codebase
from .models import UnfollowedUse, Uses
from .problems import Examined
from .standard import is_standard
from .unread import skipped_parts, unreadable_files


class CodebaseExaminer:
    """Examines one package's releases for a codebase's uses and its documents' names."""

    def __init__(
        self,
        codebase: Codebase,
        roots: Iterable[str],
        installed: str | None,
        other_releases: Callable[[], Iterable[Snapshot]] = tuple,
        baseline: Callable[[str | None], Snapshot | None] = lambda version: None,
        supplied: Collection[str] = (),
    ) -> None:
        """`roots` are the import names of any release, and `installed` is the project's own.

        `other_releases` is called only if a document cites a name that no tried release has.
        `baseline` gives a release outside the range: that version, or else an earlier one.
        For the standard library, `other_releases` serve as baselines; see `CodeExaminer` for
        `supplied`.
        """
        roots = frozenset(roots)
        self._codebase = codebase
        self._other_releases = other_releases
        self._baseline = baseline
        self._installed = installed
        self._tried: set[str] = set()
        self._code = CodeExaminer(codebase, roots, installed, supplied)
        self.is_standard = is_standard(roots)
        # In prose, `types.Node` or `queue.size` is seldom the standard library's.
        self._citations = CitationExaminer(codebase, frozenset() if self.is_standard else roots)

    def examine(
        self,
        snapshot: Snapshot,
        examined: Examined,
        beside: Sequence[Snapshot] = (),
        looked_up: Mapping[OpenName, Presence] | None = None,
    ) -> None:
        """Try the code and the documents on a release; see `CodeExaminer.examine`."""
        self._tried.add(snapshot.record.version)
        self._code.examine(snapshot, None, examined, beside, looked_up)
        self._citations.examine(snapshot, None, examined)

    @property
    def open_names(self) -> set[OpenName]:
        """The names that the last snapshot could not settle."""
        return self._code.open_names

    @property
    def uses(self) -> Uses:
        """How many uses were checked, and how many could not be followed."""
        return self._code.uses

    def conclude(self) -> None:
        """Add the problems, once every release has been seen."""
        for snapshot in self._other_releases() if self._citations.has_strangers else ():
            self._citations.consult(snapshot)
        self._citations.conclude()
        if self.is_standard:
            for snapshot in self._other_releases() if self._code.has_unexplained else ():
                self._code.consult(snapshot)
            needs_baseline = False
        elif self._installed:
            needs_baseline = bool(self._tried) and self._installed not in self._tried
        else:
            needs_baseline = len(self._tried) == 1 and self._code.has_unexplained
        if needs_baseline and (baseline := self._baseline(self._installed)):
            self._code.consult(baseline)
        self._code.conclude()

    @property
    def member_names(self) -> set[str]:
        """The attributes of unknown objects that this package could supply."""
        return self._code.member_names

    def unfollowed(self) -> list[UnfollowedUse]:
        """The uses that could not be followed, in the order of the files."""
        return self._code.unfollowed()

    def report_fields(self) -> dict[str, Any]:
        """What a package's report says of the files, besides findings."""
        return {
            "uses": self.uses,
            "citations": tuple(self._citations.table()),
            "citations_looked_at": tuple(self._citations.looked_at),
            "unreadable": tuple(unreadable_files(self._codebase)),
            "skipped": tuple(skipped_parts(self._codebase)),
        }
