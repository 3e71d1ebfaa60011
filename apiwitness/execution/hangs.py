"""Wait for a command that hangs once, and not again in each environment."""

from ..support.words import listing
from .results import Run
from .runner import Runner

# A command that hangs in so many environments, and works in none, is not started in others.
MOST_HANGS = 2


class Hangs:
    """The first runs of one command in several environments."""

    def __init__(self) -> None:
        self._known: list[Runner] = []

    def start(self, runner: Runner) -> None:
        """Make its first run. It has the whole limit unless that has been waited out elsewhere."""
        known = list(self._known)
        hung = [other.label for other in known if other.first.timed_out]
        working = [other for other in known if other.first.has_worked]
        if hung:
            runner.follow(*working)
        if len(hung) >= MOST_HANGS and not (working or runner.runs):
            why = f"it was not started, since it ran past the limit in {listing(hung, MOST_HANGS)}"
            advice = "Raise limits.command_seconds if it needs longer."
            runner.runs = [Run(runner.command.line, runner.label, obstacle=why, advice=advice)]
        runner.at_least(1)
        self._known.append(runner)
