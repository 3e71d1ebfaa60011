"""The formats of `--format`. A new one is a module here, and a line below."""

from collections.abc import Callable

from ..data import to_json
from ..markdown import to_markdown
from ..terminal import to_text
from . import github, junit, sarif
from .results import Answer, Results

FORMATS: dict[str, Callable[[Answer], str]] = {
    "text": lambda answer: to_text(answer.words(True), answer.width, answer.colour),
    "markdown": lambda answer: to_markdown(answer.words(False)),
    "json": lambda answer: to_json(answer.data),
}
"""Those that every result has."""

FOR_FINDINGS: dict[str, Callable[[Results], str]] = {
    "github": github.write,
    "sarif": sarif.write,
    "junit": junit.write,
}
"""Those that only a result with findings has."""
