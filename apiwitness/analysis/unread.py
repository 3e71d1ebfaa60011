"""What was left out of a check, and may hold uses of the package."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..support.files import shown_path
from ..support.words import code, listing
from .binding.standard import is_standard
from .flow.codebase import Codebase
from .hints import Remark
from .models import Skipped, Unreadable
from .problems import Place, Places, Problem, not_checked

MOST_LINES_NAMED = 10


def unreadable_files(codebase: Codebase) -> Iterator[Unreadable]:
    """The files of which some or all could not be read."""
    for source in codebase.sources:
        if source.problem:
            file = shown_path(source.path, codebase.shown_from)
            yield Unreadable(file=file, reason=source.problem)


def skipped_parts(codebase: Codebase) -> Iterator[Skipped]:
    """The files and folders that were passed over, and the lines of examples."""
    for unread in codebase.unread:
        if unread.is_skipped:
            file = shown_path(unread.path, codebase.shown_from)
            yield Skipped(file=file + "/" * os.path.isdir(unread.path), reason=unread.reason)
    for source in codebase.sources:
        if source.left_out and not source.problem:
            lines = listing(map(str, source.left_out), MOST_LINES_NAMED)
            subject = f"lines {lines} are" if source.left_out[1:] else f"line {lines} is"
            file = shown_path(source.path, codebase.shown_from)
            yield Skipped(file=file, reason=f"{subject} not Python")


def unread_problems(
    codebase: Codebase, roots: Collection[str], has_uses: bool
) -> Iterator[tuple[Problem, Place]]:
    """Files that could not be read, and the user's own modules that hide the package."""
    places, tops = Places(codebase.shown_from), {root.partition(".")[0] for root in roots}
    for unread in codebase.unread:
        source, is_needed = unread.source, unread.matters(tops, has_uses)
        if is_needed or (unread.may_run and not unread.is_skipped and source.may_import(tops)):
            place = replace(places.at(source, 1), source=None)
            name = code(place.file or "")
            message = f"{name} could not be checked: {unread.reason}"
            brief = f"could not check {name}"
            yield not_checked(place.file or "", message, brief, is_needed), place
    for root in () if is_standard(tops) else sorted(roots):
        if path := codebase.own_modules.get(root):
            own = code(shown_path(path, codebase.shown_from))
            message = f"{code(f'import {root}')} finds your own {own}, which is not checked"
            advice, brief = Remark("If the package is meant, rename yours."), f"is hidden by {own}"
            yield not_checked(root, message, brief, not has_uses, (advice,)), Place()
