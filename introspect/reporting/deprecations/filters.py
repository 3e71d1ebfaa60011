"""Hear of every warning, whatever the filters do with it, and without changing what they do.

Python's C code goes through `warnings.filters` item by item, for compiled code's warnings too. So
the list is given a first filter that listens and never matches. Only that code sees it: to Python
code the list has the items that it had. No function is replaced, so no traceback gains a frame.
"""

from __future__ import annotations

import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

READING = "add contains eq ge gt iter le len lt mul ne repr reversed rmul"
WRITING = "append clear extend insert pop remove reverse sort __delitem__ __setitem__"
VISIBLE = slice(1, None)


class Listener:
    """What is told of the warnings that are raised while one list of filters is in force."""

    def hear(self, category: type, text: str, module: str, frame: Any) -> None:
        """`module` is the one that the warning points to, and `frame` the one that runs."""

    def copied(self, frame: Any) -> Listener:
        """The listener for a copy that this frame takes, as `catch_warnings` does."""
        return self


class _Spy:
    """Stands for a filter's message, module and category, which Python asks in that order."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self._asked: dict[int, tuple[str, ...]] = {}

    def match(self, text: str) -> None:
        self._asked[get_ident()] = (*self._asked.get(get_ident(), ())[-1:], text)

    def __subclasscheck__(self, category: type) -> bool:
        try:
            text, module = self._asked.pop(get_ident())
            self.listener.hear(category, text, module, sys._getframe(1))
        except Exception:  # the warning must go on, as at exit, when there is no frame
            return False
        return False


class Filters(list):  # type: ignore[type-arg]
    """A list of filters with a hidden first one."""

    def __init__(self, items: Any, listener: Listener) -> None:
        self._spy = spy = _Spy(listener)
        list.__init__(self, [("ignore", spy, spy, spy, 0), *items])

    def __getitem__(self, index: Any) -> Any:
        found = list.__getitem__(self, VISIBLE)[index]
        is_copy = type(index) is slice and index == slice(None)
        return Filters(found, self._spy.listener.copied(sys._getframe(1))) if is_copy else found

    def copy(self) -> Filters:
        return Filters(self, self._spy.listener)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (list(self),)

    def __radd__(self, other: Any) -> Any:
        return other + list.__getitem__(self, VISIBLE)

    def __iadd__(self, other: Any) -> Filters:  # type: ignore[misc]
        self.extend(other)
        return self


def _on_visible(name: str, writes: bool) -> Callable[..., Any]:
    def method(self: Filters, *arguments: Any, **options: Any) -> Any:
        visible = list.__getitem__(self, VISIBLE)
        plain = (list(one) if type(one) is Filters else one for one in arguments)
        result = getattr(visible, name)(*plain, **options)
        if writes:
            list.__setitem__(self, VISIBLE, visible)
        return result

    return method


for _name in (*(f"__{name}__" for name in READING.split()), "count", "index", *WRITING.split()):
    setattr(Filters, _name, _on_visible(_name, _name in WRITING.split()))


def listen(warnings: Any, listener: Listener) -> None:
    """Start to listen, or start again if someone has put a plain list in our place."""
    if type(getattr(warnings, "filters", None)) is list:
        warnings.filters = Filters(warnings.filters, listener)
