"""`apiwitness explain`: which release of which package caused a traceback."""

from ..environments.specs.reading import STANDARD_INPUT, read_spec
from ..findings.errors.logs import explain_lines, read_lines
from ..findings.errors.models import Explanation
from ..manifests.config.settings import Settings
from ..support.errors import InputError
from ..support.progress import Progress


def explain(
    log: str, environment: str | None, settings: Settings, progress: Progress, piped: bytes
) -> Explanation:
    """Trace the errors in a log. `piped` stands for the log or the environment, if it is `-`."""
    if log == environment == STANDARD_INPUT:
        raise InputError("Only one input can come from standard input. Save the other to a file.")
    path, lines = read_lines(log, piped)
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Python prints tracebacks to standard error: add 2>&1.")
    given = read_spec(environment, (), settings, piped) if environment else None
    return explain_lines(lines, path, given, settings, progress, piped)
