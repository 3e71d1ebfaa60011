"""Run the user's own command at both ends of an upgrade."""

from ..check.failures import failures_of
from ..ends import End
from ..environments import Environment, InstallError, Ran, UserProject
from ..findings.problems import NOT_CHECKED, Place, Problem
from ..render.words import code, listing
from ..support.parallel import in_parallel
from ..support.workspace import workspace
from .judging import Judged
from .models import CommandRuns


def run_at_both(
    command: str, project: UserProject, old: End, new: End
) -> tuple[CommandRuns, Judged]:
    """The exit codes, and the failures that only the new end has."""
    judged = Judged("", None, None)
    before, after = in_parallel(
        lambda end: _run(command, project, end, judged.notes),
        [old, new],
        new.settings.jobs,
        new.progress,
        "Running",
        lambda end: end.listing.label,
    )
    failed_before, failed_after = (
        failures_of(command, ran, project.settings) if ran and ran.code else []
        for ran in (before, after)
    )
    known = {problem.path for problem, _ in failed_before}
    # A command that failed as a whole may have reached none of its tests.
    fresh = [] if command in known else [f for f in failed_after if f[0].path not in known]
    judged.add_all(fresh)
    if after is None or (command in known and after.code):
        why = (
            "it fails before the upgrade too" if after else "it could not be run after the upgrade"
        )
        message = f"{code(command)} shows nothing: {why}"
        judged.examined.add(
            Problem(NOT_CHECKED, "risky", command, message, "could not check the command"), Place()
        )
    codes = (ran.code if ran else None for ran in (before, after))
    return CommandRuns(command=command, a=next(codes), b=next(codes)), judged


def _run(command: str, project: UserProject, end: End, notes: list[str]) -> Ran | None:
    label, limits = end.listing.label, end.settings.options.limits
    pinned = [name for name in end.pins if name not in project.names]
    try:
        nearest = end.lock(
            [*pinned, *project.requirements_outside(end.pins, command)], provided=project.names
        )
        with workspace(end.settings.cache) as folder:
            environment = Environment(end.interpreter, end.snapshots.sources, folder, limits)
            environment.install(nearest.lock, project.wheel)
            ran = project.run(command, environment, folder / "project")
    except InstallError as error:
        notes.append(f"The command was not run in {label}, which cannot be installed. {error}")
        return None
    if unlike := [*nearest.left_out, *nearest.unpinned]:
        notes.append(f"The command ran in {label} without its own release of {listing(unlike, 8)}.")
    if ran.timed_out:
        notes.append(f"In {label}, the command ran past the limit of {limits.command_seconds:g} s.")
    return None if ran.timed_out else ran
