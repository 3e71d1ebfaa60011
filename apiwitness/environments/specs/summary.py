"""What a report says of an environment that was read."""

from reconcile.symbols import Frozen

from ...support.words import code, count
from .models import EnvironmentSpec


class Side(Frozen):
    """An environment that a command was given, as it was read."""

    label: str
    kind: str
    python: str | None
    packages: int
    unusable: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, spec: EnvironmentSpec) -> "Side":
        """The summary of a spec."""
        return cls(
            label=spec.label,
            kind=spec.kind,
            python=spec.python,
            packages=len(spec.pins),
            unusable=tuple(spec.unusable),
            notes=tuple(spec.notes),
        )


def about(side: Side) -> str:
    """The environment in one line."""
    python = f" on Python {side.python}" if side.python else ""
    return f"{code(side.label)}, {side.kind}: {count(side.packages, 'package')}{python}."


def side_notes(name: str, side: Side) -> list[str]:
    """What was noticed in reading it, and what was left out."""
    prefix = f"{name}: " if name else ""
    return [
        prefix + note for note in (*side.notes, *(f"Left out: {line}." for line in side.unusable))
    ]


def truly_requested(spec: EnvironmentSpec) -> set[str]:
    """The packages asked for by name. A lock or a freeze asks for all, which says nothing."""
    return spec.requested if len(spec.requested) < len(spec.pins) or len(spec.pins) == 1 else set()
