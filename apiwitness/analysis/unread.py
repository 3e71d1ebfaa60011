"""What was left out of a check, and may hold uses of the package."""

from collections.abc import Collection, Iterator

from ..findings.hints import Remark
from ..findings.problems import NOT_CHECKED, Place, Problem
from ..render.words import code
from .flow.codebase import Codebase
from .places import Places, shown_path


def unread_problems(
    codebase: Codebase, tops: Collection[str], has_uses: bool
) -> Iterator[tuple[Problem, Place]]:
    """Files that could not be read, and the user's own modules that hide the package."""
    places = Places(codebase.shown_from)
    for source in codebase.sources:
        if source.problem and source.mentions(tops) and not source.ignores(NOT_CHECKED, 0, 0):
            place = places.at(source, 1)._replace(source=None)
            name = code(place.file or "")
            message = f"{name} could not be checked: {source.problem}"
            is_needed = source.was_named or (
                source.imports(tops) and not (source.is_notebook and has_uses)
            )
            yield (
                Problem(
                    NOT_CHECKED,
                    "risky",
                    place.file or "",
                    message,
                    f"could not check {name}",
                    decisive=is_needed,
                ),
                place,
            )
    for top in sorted(codebase.shadowed.keys() & tops):
        own = shown_path(codebase.shadowed[top], codebase.shown_from)
        message = f"{code(f'import {top}')} finds your own {code(own)}, which is not checked"
        advice = Remark("If the package is meant, rename yours.")
        yield (
            Problem(
                NOT_CHECKED,
                "risky",
                top,
                message,
                f"is hidden by {code(own)}",
                hints=(advice,),
                decisive=not has_uses,
            ),
            Place(),
        )
