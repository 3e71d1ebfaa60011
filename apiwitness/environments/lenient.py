"""Resolve as much of an environment as can be installed from wheels."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from packaging.utils import canonicalize_name

from .installer import Lock, Resolver
from .request import NeedsUnfollowed
from .uv import InstallError

NO_WHEEL = re.compile(
    r"([\w.-]+)(?:` because building|(?:[=<>!~]\S*)? ha(?:s|ve) no (?:usable )?wheels)"
)
MOST_ATTEMPTS = 40


class NearestLock(NamedTuple):
    """A lock, and how it differs from what was asked for."""

    lock: Lock
    left_out: tuple[str, ...] = ()
    """The packages that have no wheel to install, or that come from no index."""
    unpinned: tuple[str, ...] = ()
    """The packages that have another version than their pin."""


def lock_nearest(
    resolver: Resolver,
    requirements: Sequence[str],
    pins: Mapping[str, str],
    cutoff: datetime | None = None,
) -> NearestLock:
    """Keep each pin that can be kept, and leave out each package that has no wheel at all."""
    kept, left_out = dict(pins), list[str]()
    with contextlib.suppress(InstallError):  # exact pins need no fresh pages
        cached = (
            _with(resolver, offline=True).lock(requirements, cutoff, _lines(kept)) if pins else None
        )
        if cached and cached.versions.keys() <= pins.keys():
            return NearestLock(cached)
    for attempt in itertools.count():
        provided = (*resolver.sources.provided, *left_out)
        try:
            lock = _with(resolver, provided=provided).lock(requirements, cutoff, _lines(kept))
        except InstallError as error:
            if isinstance(error, NeedsUnfollowed) and error.name not in left_out:
                left_out.append(error.name)
                continue
            said = error.output.partition("error:")[2] or error.output
            names = [canonicalize_name(name) for name in NO_WHEEL.findall(said)]
            name = next((name for name in names if name not in left_out), None)
            if error.transient or not (name or kept) or attempt >= MOST_ATTEMPTS:
                raise
            if name is None:  # the pins disagree with one another
                kept.clear()
            elif kept.pop(name, None) is None:
                left_out.append(name)
        else:
            break
    unpinned = (
        name for name, version in lock.versions.items() if pins.get(name, version) != version
    )
    return NearestLock(lock, tuple(left_out), tuple(unpinned))


def _lines(pins: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items()]


def _with(resolver: Resolver, **changes: object) -> Resolver:
    return dataclasses.replace(resolver, sources=resolver.sources.model_copy(update=changes))
