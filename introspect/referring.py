"""What describing one object needs from the catalogue that holds them all."""

from __future__ import annotations

from typing import Any, Protocol

from .alterations import Alterations


class Referrer(Protocol):
    """Gives each object a position, by which descriptions refer to one another."""

    objects: list[dict[str, Any]]
    alterations: Alterations

    def refer(self, value: Any) -> int:
        """An object's position."""

    def refer_to_base(self, cls: type) -> int:
        """A base class's position."""

    def is_own(self, module: Any) -> bool:
        """Whether a `__module__` names one of the release's modules."""
