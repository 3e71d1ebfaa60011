"""Turn a command's result into text, in each format that `--format` names."""

import json
from collections.abc import Callable
from typing import Literal, assert_never

from ..findings.errors.models import Explanation
from ..findings.models import Report
from ..lookup.answers import Release
from ..lookup.text import describe
from ..output.data import to_json
from ..output.document import Document
from ..output.errors import describe_explanation
from ..output.exports import to_github, to_junit, to_sarif
from ..output.markdown import to_markdown
from ..output.terminal import to_text
from ..support.errors import InputError
from .bisect.models import Bisection
from .bisect.text import describe_bisection
from .check.summary import summarize_check
from .check.text import describe_check
from .clean.models import Cleaned
from .clean.text import describe_cleaning
from .diff.models import Diff
from .diff.text import describe_diff
from .drift.models import Drift
from .drift.text import describe_drift
from .init.models import Initialized
from .init.text import describe_init
from .publish.models import Publication
from .publish.text import describe_publication
from .reproduce.models import Reproduction
from .reproduce.text import describe_reproduction
from .run.text import describe_report, summarize_run
from .upgrade.models import UpgradeReport
from .upgrade.text import as_report, describe_upgrade
from .verify.models import Verification
from .verify.text import describe_verification

AnyResult = (
    Report
    | UpgradeReport
    | Diff
    | Explanation
    | Drift
    | Reproduction
    | Bisection
    | Publication
    | Verification
    | Initialized
    | Cleaned
)
FormatName = Literal["text", "markdown", "json", "github", "sarif", "junit"]
FOR_FINDINGS: dict[str, Callable[[Report], str]] = {
    "github": to_github,
    "sarif": to_sarif,
    "junit": to_junit,
}


def render(result: AnyResult | Release, format: str, width: int, colour: bool) -> str:
    """The result in that format. The width and colour are for `text`."""
    if isinstance(result, dict):  # a look-up's
        return json.dumps(result, indent=2) + "\n" if format == "json" else describe(result)
    if format == "json":
        return to_json(result)
    if format == "markdown":
        return to_markdown(_describe(result, brief=False))
    if format == "text":
        return to_text(_describe(result, brief=True), width, colour)
    if format in FOR_FINDINGS and isinstance(result, Report | UpgradeReport):
        return FOR_FINDINGS[format](
            as_report(result) if isinstance(result, UpgradeReport) else result
        )
    raise InputError(f"This result has no format '{format}'. Use text, markdown or json.")


def _describe(result: AnyResult, brief: bool) -> Document:
    match result:
        case Report():
            is_run = any(package.run for package in result.packages)
            if not result.details:
                return summarize_run(result) if is_run else summarize_check(result)
            return describe_report(result, brief) if is_run else describe_check(result)
        case UpgradeReport():
            return describe_upgrade(result, is_comment=not brief)
        case Diff():
            return describe_diff(result)
        case Explanation():
            return describe_explanation(result)
        case Drift():
            return describe_drift(result, brief)
        case Reproduction():
            return describe_reproduction(result)
        case Bisection():
            return describe_bisection(result)
        case Publication():
            return describe_publication(result)
        case Verification():
            return describe_verification(result)
        case Initialized():
            return describe_init(result)
        case Cleaned():
            return describe_cleaning(result)
        case _:
            assert_never(result)
