"""What a control puts around an edited expression, to see whether the tests would notice.

They are built-in names for that run, since an f-string may not hold the quotes of an import.
"""

from __future__ import annotations

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install() -> None:
    """Give every module the two names that `apiwitness/repair/candidates/files.py` writes."""
    vars(builtins).update(_apiwitness_altered=altered, _apiwitness_idle=idle)


def altered(value: Any, how: int) -> Any:
    """A value of the same kind: a near one, a far one or a small one, as `how` is 0, 1 or 2."""
    kind = type(value)
    if value is None:
        return (1, "x", True)[how]
    if kind is bool:
        return not value
    if isinstance(value, getattr(sys.modules.get("enum"), "Enum", ())):
        others = [member for member in kind if member is not value] or [value]
        return others[how % len(others)]
    if kind in (int, float):
        return (value + 1, value * 3 + 2, value // 3 if value else value + 100)[how]
    if kind in (str, bytes):
        more = "x" if kind is str else b"x"
        return (value + more, more + value[1:-1], value[:0] if value else more * 9)[how]
    if kind in (list, tuple):
        return (value[::-1] + value[:1], value[:-1], value[:0])[how]
    if kind in (dict, set, frozenset):
        # The two sides may hold them in different orders, and must lose the same one.
        keys = sorted(value) if {type(key) for key in value} in ({str}, {int}) else list(value)
        lost = set((keys[:1], keys[-1:], keys)[how])
        kept = [key for key in value if key not in lost]
        return {key: value[key] for key in kept} if kind is dict else kind(kept)
    if kind in (type(altered), type(Idle().__call__)):
        return lambda *arguments, **keywords: None
    try:
        return value * (how + 2)  # an array, a decimal or a duration
    except Exception:
        return value


def idle(_original: Any, is_awaited: bool, *result: Any) -> Any:
    """What does nothing in the original's place. Calling it gives the `result`, if there is one."""
    given = result[0] if result else Idle()

    async def later(*arguments: Any, **keywords: Any) -> Any:
        return given

    if is_awaited:
        return later
    return (lambda *arguments, **keywords: given) if result else given


class Idle:
    """Puts up with any use, so that only the loss of real data or of an effect shows."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    __getitem__ = __enter__ = __call__

    def __setitem__(self, *arguments: Any) -> None:
        pass

    __exit__ = __setitem__

    def __iter__(self) -> Any:
        return iter(())

    def __mro_entries__(self, bases: Any) -> Any:
        return ()

    def __await__(self) -> Any:
        yield from ()
        return self

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self, *arguments: Any) -> None:
        pass
