"""Turn a command's result into text, in each format that `--format` names."""

import json
from functools import partial
from typing import assert_never

from ..findings.errors.models import Explanation
from ..findings.models import Report
from ..lookup.answers import Release
from ..lookup.text import describe
from ..output.document import Document
from ..output.errors import describe_explanation
from ..output.formats import FOR_FINDINGS, FORMATS
from ..output.formats.results import Answer, Results, of_move, of_releases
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
from .upgrade.text import describe_upgrade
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


def render(result: AnyResult | Release, format: str, width: int, colour: bool) -> str:
    """The result in that format. The width and colour are for `text`."""
    if isinstance(result, dict):  # a look-up's
        return json.dumps(result, indent=2) + "\n" if format == "json" else describe(result)
    if format in FORMATS:
        return FORMATS[format](Answer(result, partial(_describe, result), width, colour))
    if format in FOR_FINDINGS and isinstance(result, Report | UpgradeReport):
        return FOR_FINDINGS[format](_results(result))
    raise InputError(f"This result has no format '{format}'. Use one of: {', '.join(FORMATS)}.")


def _results(result: Report | UpgradeReport) -> Results:
    if isinstance(result, Report):
        return of_releases(result)
    rows, findings = of_move(result.packages, result.findings, result.b.python)
    is_unknown = result.verdict == "unknown"
    return Results(
        rows, findings, result.unchecked, result.unreadable, result.project_file, is_unknown
    )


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
