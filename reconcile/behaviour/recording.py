"""What the recorder saw in one run of the project. `introspect/reporting/recorder` writes it."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Value = Any
"""A description, in the form that `introspect/reporting/recorder/values.py` gives."""


class Site(NamedTuple):
    """One operation in the project's source. An edit changes those of its own line only."""

    file: str
    line: int
    function: str
    """The dotted name of the function or class that it is in; for a function, its own."""
    kind: str
    """`call`, `read`, `operate`, `await`, `iterate`, `with`, `import`, `function` or `return`."""
    name: str
    """The callee or attribute as written, the operator, or the imported module."""
    ordinal: int
    """It tells apart the sites that are otherwise alike."""


class Event(NamedTuple):
    """One thing that happened at a site.

    | Kind | Means |
    | --- | --- |
    | `result`, `raise` | An operation ran a package's code, or worked on a package's object |
    | `callback` | A package called this function of the project |
    | `enter` | Something else called this shipped function. It is said once in a test |
    | `return`, `throw` | This shipped function returned or yielded, or let an exception out |
    | `clock` | This shipped function read the time |
    | `random` | The test drew from `random`, and left it in this state. It has no site |
    """

    site: Site
    kind: Literal["result", "raise", "callback", "enter", "return", "throw", "clock", "random"]
    module: str
    """The package's module that was called, that called back, or that defines the object."""
    path: str
    """The dotted name of the callee or attribute, as written if it can be; else the class's."""
    inputs: list[list[Value]]
    """Names and values. A positional one has `*` before the name of its variable, if any."""
    outcome: Value
    origin: Site | None
    """The shipped site that the object came from. For a callback, the operation that led to it,
    and for `return`, the statement."""
    is_returned: bool
    """A shipped function had returned the object, or one that it was read from."""
    via: list[str]
    """The modules that an exception or a callback passed through, or whose objects an operation
    was given. The likeliest cause is first."""
    own_path: str = ""
    """The name that the callee or the attribute's holder gives itself, if `path` is another."""


NOWHERE = Site("", 0, "", "", "", 0)


@dataclass(frozen=True)
class Recording:
    """The events of one run, by scope: a test's id, or the path of a module as it was imported."""

    scopes: Mapping[str, str]
    """One event to a line, as JSON. It may be read on demand."""
    time: float = 0
    """When the run ended, in seconds since 1970."""
    passed: frozenset[str] = frozenset()
    """The tests that passed under the recorder. The empty name is that of the whole command."""
    omitted: Sequence[str] = ()
    """The files that could not be recorded, and the tests that did too much for it."""
    lines: Mapping[str, Mapping[int, int]] = field(default_factory=dict)
    """For each file that has been edited since, where its lines now are."""

    def events(self, scope: str) -> list[Event]:
        """A scope's events, in the order in which they ended."""
        events = parse_events(self.scopes.get(scope, ""))
        return list(map(self._moved, events) if self.lines else events)

    def _moved(self, event: Event) -> Event:
        def moved(site: Site) -> Site:
            return site._replace(line=self.lines.get(site.file, {}).get(site.line, site.line))

        return event._replace(site=moved(event.site), origin=event.origin and moved(event.origin))


def is_module(scope: str) -> bool:
    """Whether a scope is the import of a module, which is named by its file, and no test."""
    return scope.endswith(".py")


def parse_events(text: str) -> Iterator[Event]:
    """The events of some lines."""
    return filter(
        None,
        (_remembered(line) if len(line) < 1000 else _parse(line) for line in text.splitlines()),
    )


def _parse(line: str) -> Event | None:
    try:
        site, kind, module, path, inputs, outcome, origin, is_returned, via, *own = json.loads(line)
        site, origin = Site(*site or NOWHERE), Site(*origin) if origin else None
    except (ValueError, TypeError, RecursionError):
        return None  # the process was ended in the middle of a line
    return Event(
        site, kind, module, path, inputs, outcome, origin, bool(is_returned), via, *own[:1]
    )


# Most lines are the same in every run, and in many tests.
_remembered = functools.lru_cache(10_000)(_parse)
