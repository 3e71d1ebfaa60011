"""Carry out one request: dump a release, run a probe, or compile for a boxed process."""

from __future__ import annotations

import gc
import json
import os
import types
import warnings
from typing import Any, Callable

from . import bytecode, confinement

# Just past a power of two in bytes, which Python rounds up to the next.
FRAME_SLOTS = 140_000


def perform(request_file: str) -> None:
    with open(request_file, encoding="utf-8") as stream:
        request = json.load(stream)
    # Importing makes millions of objects and almost no garbage; collecting costs a quarter of it.
    gc.set_threshold(3_000_000, 50, 50)
    warnings.simplefilter("ignore")
    if request["task"] == "compile":
        bytecode.serve(request["bytecode"], request["turns"])
        return
    if request.get("compiler"):
        bytecode.use_cache(request["bytecode"], *request["compiler"])
    from .dump import dump_release
    from .journal import Journal
    from .probe import run_probe

    journal = Journal(request["journal"])
    confinement.confine(request["limits"])
    task = dump_release if request["task"] == "dump" else run_probe
    result = json.dumps(_on_a_roomy_stack(lambda: task(request, journal)))
    journal.leave_if_forked()
    with open(request["result"], "w", encoding="utf-8") as stream:
        stream.write(result)
    journal.note("done", "")
    # The release's threads and exit handlers must not keep the process alive.
    os._exit(0)


def _on_a_roomy_stack(work: Callable[[], Any]) -> Any:
    """From 3.11, Python maps a 16 kB block for frames, and unmaps it, each time that calls cross a
    block's edge: 15,000 times in a large import. One huge frame leaves room in its own block."""

    def call(function: Callable[[], Any]) -> Any:
        return function()

    return types.FunctionType(call.__code__.replace(co_stacksize=FRAME_SLOTS), {})(work)
