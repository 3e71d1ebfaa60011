"""What look-ups return: plain dictionaries, the same as `--format json` prints."""

from typing import Literal, NotRequired, TypedDict

Basis = Literal["asked", "installed", "locked", "declared", "stored"]


class Release(TypedDict):
    """The release that answered."""

    package: str
    version: str
    installed: str | None
    """The release in the project's environment, where that is another one."""
    basis: Basis
    """Why this release: it was `asked` for; the project has it `installed` or `locked`; it is in
    the range that the project has `declared`; or it is merely what is `stored`."""
    project_release: str | None
    """The release of the package that the project has installed or locked, if any."""
    notes: list[str]
    """What the reader should know before relying on the answer, such as that it is for another
    release than the project's."""


class ParameterEntry(TypedDict):
    """One parameter of a signature."""

    name: str
    kind: str
    required: bool
    annotation: str | None
    default: str | None
    description: str | None
    deprecated: str | None


class Summary(TypedDict):
    """A symbol in a line, as a search lists it."""

    path: str
    kind: str
    status: str
    public: bool
    signature: str
    summary: str


class Entry(Summary):
    """One symbol, as the index holds it."""

    how_known: str
    doc: str | None
    deprecated: str | None
    source: str | None
    aliases: list[str]
    bases: list[str]
    parameters: list[ParameterEntry]
    fields: list[str]
    members: list[str]


class Fate(TypedDict):
    """What became of a name that is gone or deprecated. Each part is None without evidence."""

    replacement: str | None
    """The path to write instead."""
    evidence: str | None
    """What shows that, or else what the package says of the change."""
    deprecated_in: str | None
    removed_in: str | None


class _NameAnswer(Release, Fate):
    certain: bool
    """False where nothing shows whether the name is there."""
    present: list[str]
    """The stored releases that have it."""
    stored: list[str]


class Found(_NameAnswer, Entry):
    """The answer of `show` for a name that is there."""

    found: Literal[True]
    since: str
    """The first of the unbroken run of stored releases that have it."""
    namesakes: list[str]


class Missing(_NameAnswer):
    """The answer of `show` for a name that was not found."""

    found: Literal[False]
    path: str
    suggestions: list[str]
    """Names that look alike. Nothing shows that they do the same."""


Shown = Found | Missing


class ChangeEntry(TypedDict):
    """One change to a name, and the first stored release that has it."""

    version: str
    compared_with: str
    """The stored release before it. The change may be from one between the two."""
    kind: str
    severity: str
    path: str
    parameter: str | None
    message: str
    replacement: str | None
    """The path or keyword to write instead, where there is `evidence` for one."""
    evidence: str | None


class History(Release, Fate):
    """The answer of `history`."""

    path: str
    stored: list[str]
    present: list[str]
    unverified: list[str]
    """Releases in which only the source shows it, or nothing shows either way."""
    changes: list[ChangeEntry]
    suggestions: NotRequired[list[str]]


class EventEntry(TypedDict):
    """One event class."""

    path: str
    discriminator: str | None
    value: str | None
    fields: list[str]


class Events(Release):
    """The answer of `events`."""

    events: list[EventEntry]


class SearchHit(Summary):
    """A symbol that a search found, and the release that has it."""

    package: str
    version: str


class Results(Release):
    """The answer of `search`. The release is that of the first result."""

    results: list[SearchHit]
    searched: list[str]
    """Each release that was searched, as `name==version`."""
    not_searched: list[str]
    """The project's other packages, or without a project the other stored ones."""


class Example(TypedDict):
    """A piece of example code, and whether it fits the release."""

    origin: str
    code: str
    verdict: str
    """`checked` if its uses of the package bind, `fails` if one does not, else `unchecked`."""
    problems: list[str]


class Examples(Release):
    """The answer of `examples`."""

    examples: list[Example]
