"""All that is run of one state of the project, and what is made of the results."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...analysis.problems import Examined
from ...execution.building import built_project
from ...manifests.config.settings import Settings
from ...support.progress import Progress
from ..sides import Comparison, Side
from .failures import add_failures
from .testing import CommandCheck


@dataclass(frozen=True)
class Running:
    """What is run of the project."""

    tests: CommandCheck | None = None
    """The user's command."""

    def add_problems(
        self, comparison: Comparison, problems: Mapping[Side, defaultdict[str, Examined]]
    ) -> None:
        """Add what running shows to each target's problems from reading, which are by package."""
        for check in filter(None, [self.tests]):
            for pair in check.pairs(comparison, problems):
                add_failures(pair, problems[pair.side])


@contextlib.contextmanager
def running_project(
    settings: Settings,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
    original: Running | None = None,
) -> Iterator[Running]:
    """What the settings say to run. The project with `drafts` in place of some files is set against
    the `original` on the baseline."""
    if (command := settings.command) is None:
        yield Running()
        return
    project = built_project(settings, command, progress, drafts)
    yield Running(CommandCheck(command, project, progress, original.tests if original else None))
