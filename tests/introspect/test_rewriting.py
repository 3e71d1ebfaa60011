"""The recorder's rewriter, on trees that other rewriters have made."""

import ast

from introspect.reporting.recorder.rewriting import Rewriter


def test_nodes_without_an_end_are_placed_on_their_first_line():
    tree = ast.parse("\nlib.call(lib.value)")
    for node in ast.walk(tree):
        vars(node).pop("end_lineno", None)
    rewriter = Rewriter(is_shipped=False)
    rewriter.module(tree)
    places = {(line, kind) for line, _, kind, *_ in rewriter.plans}
    assert {(2, "call"), (2, "read")} <= places
