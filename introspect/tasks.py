"""Carry out one request: dump a release, run a probe, or compile for a boxed process."""

from __future__ import annotations

import gc
import json
import os
import warnings

from . import bytecode, confinement


def perform(request_file: str) -> None:
    """Carry out the request in a JSON file, write the result, and end the process."""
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
    result = json.dumps(task(request, journal), check_circular=False)
    journal.leave_if_forked()
    with open(request["result"], "w", encoding="utf-8") as stream:
        stream.write(result)
    journal.note("done", "")
    # The release's threads and exit handlers must not keep the process alive.
    os._exit(0)
