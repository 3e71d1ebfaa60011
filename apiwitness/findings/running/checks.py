"""All that is run of one state of the project, and what is made of the results."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...analysis.flow.codebase import Codebase
from ...analysis.problems import Examined
from ...environments.project import UserProject
from ...execution.building import built_project
from ...manifests.config.settings import Settings
from ...support.progress import Progress
from ..sides import Comparison, Side
from .behaviour import add_behaviour
from .deprecations import add_deprecations
from .failures import Failures
from .importing import ImportCheck
from .seen import SeenUses
from .testing import CommandCheck


@dataclass(frozen=True)
class Running:
    """What is run of the project."""

    tests: CommandCheck | None = None
    """The user's command."""
    imports: ImportCheck | None = None
    failures: Failures = field(default_factory=Failures)

    def ahead(self, codebase: Codebase, comparison: Comparison) -> Callable[[], None] | None:
        """What a thread can run before reading has ended. Tests would have to come first."""
        is_due = comparison.is_move and not self.tests
        return self.imports.ahead(codebase, comparison) if self.imports and is_due else None

    def add_problems(
        self,
        codebase: Codebase,
        comparison: Comparison,
        problems: Mapping[Side, defaultdict[str, Examined]],
        seen: SeenUses,
    ) -> None:
        """Add what running shows to each target's problems from reading, which are by package."""
        # The tests come first, and their environments then serve the import.
        pairs = list(self.tests.pairs(comparison, problems)) if self.tests else []
        seen.add(pairs, problems)
        for pair in pairs:  # first, since a difference may explain a failure
            add_behaviour(pair, problems[pair.side])
        self.failures.add_problems(pairs, problems)
        imports = []
        if self.imports:
            imports = list(self.imports.pairs(codebase, comparison, problems, self.failures))
        seen.add(imports, problems)
        for pair in imports:
            add_behaviour(pair, problems[pair.side])
        for pair in (*pairs, *imports):  # last, since a warning gives its words to what breaks
            add_deprecations(pair, problems[pair.side])


def running_project(
    settings: Settings,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
    original: Running | None = None,
) -> Running:
    """What the settings say to run. The project with `drafts` in place of some files is set against
    the `original` on the baseline."""
    original, tests, imports = original or Running(), None, None
    if command := settings.command:
        project = built_project(settings, command, progress, drafts)
        tests = CommandCheck(command, project, progress, original.tests)
    if settings.may_run:
        unbuilt = UserProject(settings, None, (), drafts)
        imports = ImportCheck(unbuilt, progress, tests, original.imports)
    return Running(tests, imports)
