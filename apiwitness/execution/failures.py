"""Read what failed from the output of the user's command."""

import re

from ..analysis.hints import Remark
from ..analysis.problems import Place, Problem
from ..environments.virtual import Ran
from ..manifests.config.settings import Settings
from ..support.files import read_text, shown_path
from ..support.words import code, shorten

FAILED_TEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - (.*))?$|^(?:FAIL|ERROR): \w+ \(([\w.]+)\)"
)
MOST_TESTS = 500


def failures_of(command: str, ran: Ran, settings: Settings) -> list[tuple[Problem, Place]]:
    """The tests that a failed command names, else the command itself."""
    tests = {match[1] or match[3]: match[2] or "" for match in FAILED_TEST.finditer(ran.output)}
    if not tests:
        message = f"{code(command)} exits with {ran.code}"
        return [
            (
                Problem(
                    "command-failed",
                    "breaking",
                    command,
                    message,
                    "fails the command",
                    hints=(Remark(ran.last_words),),
                    grounds="run",
                ),
                Place(),
            )
        ]
    return [
        (
            Problem(
                "test-failed",
                "breaking",
                test,
                f"{code(test)} fails",
                f"fails {code(test.rpartition('::')[2])}",
                hints=(Remark(shorten(why, 300)),),
                grounds="run",
            ),
            _place_of(test, settings),
        )
        for test, why in list(tests.items())[:MOST_TESTS]
    ]


def _place_of(test: str, settings: Settings) -> Place:
    file, _, name = test.partition("::")
    path = settings.project / file
    if not file.endswith(".py") or not path.is_file():
        return Place()
    definition = re.compile(
        rf"\s*(async )?def {re.escape(name.partition('[')[0].rpartition('::')[2])}\("
    )
    lines = enumerate(read_text(path, errors="replace").split("\n"), 1)
    return next(
        (
            Place(shown_path(path, settings.shown_from), at, line.strip())
            for at, line in lines
            if definition.match(line)
        ),
        Place(shown_path(path, settings.shown_from)),
    )
