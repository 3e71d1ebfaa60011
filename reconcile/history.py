"""Every public name of a package, across its releases."""

from collections.abc import Callable, Iterable
from typing import Literal

from .api import Api, Resolved
from .exposure import as_users_see_them
from .signatures import spell_signature
from .symbols import Frozen

Movement = Literal["added", "removed", "changed"]
LONGEST_SUMMARY = 300


class Form(Frozen):
    """How a name stood in a run of releases."""

    since: int
    """The position of the first of them."""
    presence: Literal["present", "absent", "unknown"]
    kind: str = ""
    signature: str = ""
    """Empty for what is present but not described."""
    status: str = ""


class Name(Frozen):
    """One public name, and each form that it has had."""

    path: str
    aliases: tuple[str, ...]
    summary: str
    """From its docstring in the last release that had it."""
    forms: tuple[Form, ...]


class PackageHistory(Frozen):
    """A package's public names over its releases."""

    names: tuple[Name, ...]
    public: tuple[int, ...]
    """For each release, how many public names it has."""


def history_of(releases: Callable[[], Iterable[Api]]) -> PackageHistory:
    """The history of some releases, oldest first.

    `releases` is gone through twice, so that only one need be in memory.
    """
    about: dict[str, tuple[tuple[str, ...], str]] = {}
    public = []
    for api in releases():
        public.append(len(api.public))
        for symbol in as_users_see_them(api).values():
            if symbol.public:
                summary = " ".join((symbol.doc or "").partition("\n\n")[0].split())
                cut = summary[:LONGEST_SUMMARY] + "…" * (len(summary) > LONGEST_SUMMARY)
                about[symbol.path] = symbol.aliases, cut
    forms: dict[str, list[Form]] = {path: [] for path in sorted(about)}
    latest: dict[str, dict[str, str]] = {}
    for at, api in enumerate(releases()):
        for path, known in forms.items():
            if (form := _form(api.resolve(path))) != latest.get(path):
                known.append(Form.model_validate({"since": at, **form}))
                latest[path] = form
    names = (
        Name(path=path, aliases=about[path][0], summary=about[path][1], forms=tuple(known))
        for path, known in forms.items()
    )
    return PackageHistory(names=tuple(names), public=tuple(public))


def movement(old: Form, new: Form) -> Movement | None:
    """Nothing is said of a name that could not be checked on either side."""
    if (old.presence, new.presence) == ("absent", "present"):
        return "added"
    if (old.presence, new.presence) == ("present", "absent"):
        return "removed"
    is_described = old.presence == new.presence == "present" and old.signature and new.signature
    differs = (old.kind, old.signature) != (new.kind, new.signature)
    return "changed" if is_described and differs else None


def _form(found: Resolved) -> dict[str, str]:
    symbol = found.symbol
    if symbol is None:
        return {"presence": found.presence}
    is_module = symbol.kind == "module"
    return {
        "presence": found.presence,
        "kind": symbol.kind,
        "signature": f"import {symbol.path}" if is_module else spell_signature(symbol, True),
        "status": symbol.status,
    }
