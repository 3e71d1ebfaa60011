"""Turn a result into text, in each format of `--format`. A new one is a module, and a line here."""

import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ...findings.errors.models import Explanation
from ...findings.models import Report
from ...support.errors import InputError
from ...support.files import write_atomically
from ...support.redaction import redacted
from ..check import describe_check, summarize_check
from ..document import Document, words_for
from ..errors import describe_explanation
from ..markdown import to_markdown
from ..run import describe_report, summarize_run
from ..terminal import to_text
from .results import Results, results_of


class Answer(NamedTuple):
    """Any command's result, and the terminal that it is for."""

    result: BaseModel
    width: int
    colour: bool


FORMATS: dict[str, Callable[[Answer], str]] = {
    "text": lambda answer: to_text(words_for(answer.result, True), answer.width, answer.colour),
    "markdown": lambda answer: to_markdown(words_for(answer.result, False)),
    "json": lambda answer: _to_json(answer.result),
}
"""Those that every result has."""

MODULES = ("github", "sarif", "junit")
FOR_FINDINGS: dict[str, Callable[[Results], str]] = {
    name: import_module(f".{name}", __name__).write for name in MODULES
}
"""Those that only a result with findings has."""


def render(result: BaseModel, format: str, width: int, colour: bool) -> str:
    """The result in that format. The width and colour are for `text`."""
    if format in FORMATS:
        return FORMATS[format](Answer(result, width, colour))
    if format in FOR_FINDINGS and (results := results_of(result)):
        return FOR_FINDINGS[format](results)
    raise InputError(f"This result has no format '{format}'. Use one of: {', '.join(FORMATS)}.")


def save_report(report: BaseModel, words: Document, folder: Path, stem: str = "report") -> None:
    """Write its words as Markdown and its data as JSON, in two files of that stem."""
    write_atomically(folder / f"{stem}.md", to_markdown(words).encode())
    write_atomically(folder / f"{stem}.json", _to_json(redacted(report)).encode())


def _to_json(result: BaseModel) -> str:
    return json.dumps(result.model_dump(mode="json"), indent=2) + "\n"


@words_for.register
def _describe_report(report: Report, brief: bool) -> Document:
    is_run = any(package.run for package in report.packages)
    if not report.details:
        return summarize_run(report) if is_run else summarize_check(report)
    return describe_report(report, brief) if is_run else describe_check(report)


words_for.register(Explanation, describe_explanation)
