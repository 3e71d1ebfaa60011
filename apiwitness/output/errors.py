"""The wording of a log's errors and their causes."""

from collections.abc import Sequence

from ..environments.specs.models import about, side_notes
from ..findings.errors.models import BreakKind, Cause, Explanation, Unexplained
from ..findings.wording import FEW_PLACES
from ..snapshots.sources import source_of
from ..support.words import code, count, listing
from .document import Bullets, Code, Document, Heading, Paragraph

FEW_ERRORS = 5
CHANGES: dict[BreakKind, str] = {
    "name": "removed {path}",
    "keyword": "removed the keyword {parameter} of {path}",
    "positional": "takes fewer positional arguments in {path}",
    "argument": "requires the argument {parameter} in {path}",
    "abstract": "requires subclasses of {path} to implement {parameter}",
    "override": "gives {path} an argument that the override does not take",
    "callback": "changed the arguments that {path} passes to a callback",
    "read-only": "made {path} read-only",
}


def describe_explanation(explanation: Explanation, brief: bool) -> Document:
    """The log's errors, and the environment that they were traced in."""
    if not (explanation.causes or explanation.unexplained):
        return [Paragraph("No traceback was found. Give the output of the command that failed.")]
    document = describe_errors(explanation.causes, explanation.unexplained)
    side = explanation.environment
    notes = [f"Environment: {about(side)}", *side_notes("", side)] if side else []
    notes = notes or ["The log shows no install, and no environment was found. --env names one."]
    return [*document, Heading("Notes"), Bullets([*notes, *explanation.notes])]


def describe_errors(causes: Sequence[Cause], unexplained: Sequence[Unexplained]) -> Document:
    """Each cause with what to do about it, then the errors that have none."""
    return [*(block for cause in causes for block in _cause(cause)), *_unexplained(unexplained)]


def _cause(cause: Cause) -> Document:
    package = source_of(cause.package).title(cause.package)
    facts = [_where(cause)]
    if cause.followed_by:
        facts.append(f"While it was handled, this followed: {code(cause.followed_by)}")
    if dependent := cause.dependent:
        label = " ".join(filter(None, (dependent.name, dependent.version)))
        facts.append(f"The failing line is in {label}, which uses {package}.")
    facts += [_releases(cause, package), *cause.assumed]
    return [
        Heading(_title(cause, package)),
        Code(cause.error),
        Bullets([*facts, *_remedies(cause)]),
    ]


def _title(cause: Cause, package: str) -> str:
    path, parameter = code(cause.path), code(cause.parameter or "")
    if cause.arrives_in:
        what = f"the keyword {parameter} of {path}" if cause.kind == "keyword" else path
        what = what if cause.kind in ("name", "keyword") else f"this use of {path}"
        return f"{package} {cause.arrives_in} or later is needed for {what}"
    which = f"{package} {cause.first_bad}" + (" or a release before it" if cause.unseen else "")
    return f"{which} {CHANGES[cause.kind].format(path=path, parameter=parameter)}"


def _where(error: Cause | Unexplained) -> str:
    places = listing(map(code, error.places), FEW_PLACES)
    times = f", {count(error.times, 'time')}" if error.times > 1 else ""
    if not places:
        return f"The log does not say where{times}."
    own = [line.place for line in error.own_lines]
    if all(any(f"/{place}".endswith(f"/{one}") for place in error.places) for one in own):
        return f"Raised at {places}{times}."
    source = f": {code(error.own_lines[0].source)}" * bool(
        error.own_lines[0].source and not own[1:]
    )
    mine = listing(map(code, own), FEW_PLACES)
    return f"Reached from your code at {mine}{source}. Raised at {places}{times}."


def _releases(cause: Cause, package: str) -> str:
    parts = (
        [] if cause.arrives_in else [f"Last good: {cause.last_good}. First bad: {cause.first_bad}."]
    )
    parts += [f"It arrives in {cause.arrives_in}."] if cause.arrives_in else []
    parts += [f"Deprecated in {cause.deprecated_in}."] if cause.deprecated_in else []
    parts += [f"The environment has {package} {cause.installed}."] if cause.installed else []
    parts += [f"Could not tell for {listing(cause.unseen, 4)}."] if cause.unseen else []
    return " ".join(parts)


def _remedies(cause: Cause) -> list[str]:
    remedies, evidence = [], cause.evidence or ""
    if cause.dependent and cause.dependent.copes:
        upgrade = code(f"{cause.dependent.name}>={cause.dependent.copes}")
        remedies.append(f"Upgrade to {upgrade}. {cause.dependent.evidence}")
    if cause.replacement and cause.kind != "positional":
        who = f"{cause.dependent.name} should write" if cause.dependent else "Write"
        remedies.append(f"{who} {code(cause.replacement)} instead. {evidence}".rstrip())
    elif evidence:
        remedies.append(evidence)
    elif cause.kind in ("name", "keyword") and not (cause.arrives_in or cause.dependent):
        remedies.append("No replacement was found.")
    if not source_of(cause.package).is_indexed:
        which = f"{cause.arrives_in} or later" if cause.arrives_in else cause.last_good
        return [*remedies, f"This error goes away on Python {which}."]
    return [*remedies, f"This error goes away with the pin {code(cause.pin)}."]


def _unexplained(errors: Sequence[Unexplained]) -> Document:
    document: Document = []
    for error in errors[:FEW_ERRORS]:
        title = "No change of API explains this" if error.checked else "This could not be traced"
        document += [
            Heading(title),
            Code(error.error),
            Paragraph(f"{_where(error)} {error.reason}"),
        ]
    if rest := errors[FEW_ERRORS:]:
        document.append(Paragraph(f"{count(len(rest), 'more error')}: see --format json."))
    advice = "If it used to work, a release may behave differently. To find which"
    if commands := list(dict.fromkeys(e.command for e in errors[:FEW_ERRORS] if e.command)):
        document += [Paragraph(f"{advice}:"), Code("\n".join(commands))]
    elif errors:
        document.append(Paragraph(f"{advice}, give `bisect` a `--command` that shows the error."))
    return document
