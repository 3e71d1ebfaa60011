"""Turn a lock file into a spec, under a Python that the lock was made for."""

from pathlib import Path

import tomli
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reconcile.versions import minor_of

from ...manifests.locks import looks_locked, origins_of, parse_lock
from ...manifests.locks.models import Context
from ...manifests.origins import OWN_PROJECT, Unfollowed
from ...manifests.pythons import allows, only_minor, pinned_python
from ...manifests.requirement_files import Opener
from ...support.errors import InputError
from ..interpreters import find_interpreter, python_within
from .models import EnvironmentSpec, LeftOut


def read_lock(
    text: str, path: Path, chosen: str | None, usual: str, opener: Opener
) -> EnvironmentSpec | None:
    """`chosen` is the Python that the user asked for, if any, and `usual` the project's."""
    if not looks_locked(text):
        return None
    kind, data = parse_lock(text)
    allowed = kind.pythons(data) or None
    spec = EnvironmentSpec(f"a {kind.file_name}", requires_python=allowed)
    python = _choose_python(spec, chosen, usual, opener(path.with_name(".python-version")))
    try:
        manifest = tomli.loads(opener(path.with_name("pyproject.toml")) or "")
    except tomli.TOMLDecodeError as error:
        raise InputError(f"The pyproject.toml beside {path} is not valid TOML: {error}.") from error
    lock = kind.read(data, Context(python, path.absolute().parent, manifest))
    for package in lock.packages:
        if isinstance(package.origin, Unfollowed) and not package.origin.unless_host:
            if package.origin.why != OWN_PROJECT.why:
                spec.unfollow(package.name, package.version, package.origin)
        elif package.version is None:
            spec.leave_out(package.name, None, "locked without a version")
        else:
            spec.pin(package.name, package.version)
            digests = (text.removeprefix("sha256:") for text in package.hashes)
            spec.hashes[canonicalize_name(package.name)] = {d for d in digests if len(d) == 64}
    spec.origins, spec.requested = origins_of(lock), lock.requested
    spec.notes += lock.notes
    spec.complete = lock.complete
    for (name, version, origin, _), cause, reason in lock.passed:
        direct = origin if isinstance(origin, Unfollowed) and not origin.unless_host else None
        spec.left_out.append(LeftOut(cause, reason, canonicalize_name(name), version, direct))
    return spec


def _choose_python(
    spec: EnvironmentSpec, chosen: str | None, usual: str, pinned: str | None
) -> str:
    """The version for the markers. The spec gets it too, where the lock or the project sets it.

    That is the one in .python-version, else the project's, else the nearest that the lock allows.
    """
    allowed = spec.requires_python
    if chosen:
        if not allows(allowed, chosen):
            spec.notes.append(
                f"It was made for Python {SpecifierSet(allowed or '')}, and read for {chosen}."
            )
        return full_version(chosen)
    if (named := pinned_python(pinned)) and allows(allowed, named):
        spec.python = named
        return full_version(named)
    python = usual if allows(allowed, usual) else python_within(allowed)
    if python != usual or only_minor(allowed):
        spec.python = minor_of(python)
    return python


def full_version(python: str) -> str:
    """The installed release of a minor version, since markers may test its last part."""
    found = find_interpreter(minor_of(python))
    return found.version if found else python
