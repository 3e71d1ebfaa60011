"""Keep what a command did in the cache, so that it need not run again on the same things."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter

from ..manifests.config.settings import Settings
from ..support.cache import RESULTS
from ..support.files import write_atomically
from ..support.own_code import hash_of
from .results import Run

# The code that decides what a run is seen to do.
OBSERVERS = ("introspect/**/*.py", "apiwitness/execution/**/*.py")
RUNS = TypeAdapter(list[Run], config=ConfigDict(defer_build=True))
# These differ from one terminal or CI job to the next, and say nothing to a test.
PASSING_VARIABLES = re.compile(
    r"_|SHLVL|(OLD)?PWD|COLUMNS|LINES|WINDOWID|STY|INVOCATION_ID|JOURNAL_STREAM|HOSTNAME|GPG_TTY"
    r"|(TERM|TMUX|SSH|XDG_SESSION|DBUS|SYSTEMD|VSCODE|ITERM|KITTY|WT|GNOME|NOX|APIWITNESS"
    r"|GITHUB|RUNNER|ACTIONS|CI|CIRCLE|BUILD|BUILDKITE|JENKINS|TRAVIS)(_\w+)?|PYTEST_CURRENT_TEST"
)


def place_for(question: object, settings: Settings) -> Path:
    """Where the cache keeps the answer to a question about the project."""
    return settings.cache / RESULTS / hashlib.sha256(ascii(question).encode()).hexdigest()[:32]


def lasting_variables() -> list[tuple[str, str]]:
    """The user's variables that a command with their rights may depend on."""
    return sorted(item for item in os.environ.items() if not PASSING_VARIABLES.fullmatch(item[0]))


class RememberedRuns:
    """The runs of one command, on one content of the project, in one environment."""

    def __init__(self, question: object, settings: Settings) -> None:
        self._file = place_for((hash_of(*OBSERVERS), question), settings).with_suffix(".json")

    def load(self, label: str) -> list[Run]:
        """None if the cache has lost a part of them."""
        with contextlib.suppress(OSError, ValueError):
            runs = RUNS.validate_json(self._file.read_bytes())
            moved = [
                tuple(self._file.with_name(path.name) for path in run.recordings) for run in runs
            ]
            if all(path.is_file() for paths in moved for path in paths):
                return [
                    replace(run, label=label, recordings=paths, is_remembered=True)
                    for run, paths in zip(runs, moved, strict=True)
                ]
        return []

    def save(self, runs: Sequence[Run]) -> None:
        """A full or read-only cache only costs time."""
        with contextlib.suppress(OSError, ValueError):
            write_atomically(self._file, RUNS.dump_json([*runs]), durable=False)

    def forget(self) -> None:
        """They no longer hold."""
        with contextlib.suppress(OSError):
            self._file.unlink()
