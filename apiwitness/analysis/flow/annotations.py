"""Read annotations, and the classes in `isinstance`, as the values that they describe."""

import ast
from abc import ABC, abstractmethod

from .facts import Usage
from .nodes import last_name, quoted_expression, string_of
from .recording import Recorder, is_traceable
from .references import NONE, Container, InstanceOf, Lost, Reference, one_of, settled

WRAPPERS = ("Optional", "Union", "Annotated", "Final", "ClassVar")


class Annotations(Recorder, ABC):
    """Turns annotations into references."""

    @abstractmethod
    def value(self, node: ast.AST, usage: Usage = "passed") -> Reference | None:
        """What an expression refers to. `usage` is what the surrounding code does with it."""

    def annotated(self, node: ast.expr | None, evaluated: bool) -> Reference | None:
        """An instance of what an annotation names, None aside."""
        if node is None:
            return None
        with self.guarded(typing_only=self.guard.typing_only or not evaluated):
            return one_of(self._instances(node))

    def _instances(self, node: ast.expr) -> list[Reference | None]:
        if (text := string_of(node)) is not None:
            inner = quoted_expression(node, text)
            with self.guarded(typing_only=True):
                return self._instances(inner) if inner else [None]
        if isinstance(node, ast.BinOp):
            return self._instances(node.left) + self._instances(node.right)
        if isinstance(node, ast.Tuple):
            return [instance for part in node.elts for instance in self._instances(part)]
        if not isinstance(node, ast.Subscript):
            cls = self.value(node)
            return [] if cls == NONE else [cls and InstanceOf(settled(cls))]
        name = last_name(node.value)
        if name in WRAPPERS:
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            return [
                i for part in parts[: None if name == "Union" else 1] for i in self._instances(part)
            ]
        inside, generic = self.value(node.slice), self.value(node.value)
        if is_traceable(generic):
            return [InstanceOf(settled(generic))]
        # `list[Agent]` and its like hold the library's values, in a way that is not followed.
        return [
            Container(((None, Lost(settled(inside))),), False) if is_traceable(inside) else None
        ]
