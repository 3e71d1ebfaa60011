"""Import the project's modules, and report each to the journal as a test.

The plan is a Python literal among the results; `apiwitness/execution/modules.py` writes it. One
worker process imports module after module, so what they share is imported once. Another takes over
when it dies. A failure that an earlier module may have caused is tried again in a new worker.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time

from . import journal
from .import_worker import shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Module = dict[str, Any]
    Failure = dict[str, Any]

WORKER = f"import sys; del sys.path[0]; from {__package__}.import_worker import main; main()"
DUMPED_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d+) in (.*)$')
SHORTEST_LIMIT = 2
# What a module lacks or waits for, it would lack or wait for alone too.
OWN_FAULTS = ("ModuleNotFoundError", "FileNotFoundError", "EOFError", "SystemExit", "")


class Importer:
    """Has workers import the modules that share one set of settings."""

    def __init__(self, plan: dict[str, Any], choices: list[Module]) -> None:
        """The first of the `choices` of settings that loads is used."""
        self._plan = plan
        self._choices = list(choices)
        self._seconds = plan["seconds"]
        self._hanging: dict[str, Failure] = {}
        self._has_set_up = True
        self.present: set[str] = set()
        """The plan's names that were found with the settings loaded."""
        self.missed: set[str] = set()
        """The top-level modules that were looked for and not found, on the way to a failure."""

    def results(self, modules: list[Module]) -> dict[str, Failure | None]:
        """The failure of each file that was reached in time, or None if it imports."""
        results: dict[str, Failure | None] = {}
        alone: dict[object, Failure] = {}
        while waiting := [module for module in modules if module["file"] not in results]:
            if not (found := self._work(waiting, self._plan["names"])):
                break
            if first := found.get(waiting[0]["file"]):
                alone[_cause(first)] = first
            results.update(found)
        for module in modules if self._has_set_up else ():
            failure = results.get(module["file"])
            if not failure or failure["exception"] in OWN_FAULTS:
                continue
            if (cause := _cause(failure)) not in alone:
                again = self._work([module]).get(module["file"], failure)
                if again is None:
                    results[module["file"]] = None
                    continue
                # Modules that import one another may work only in the order that they were in.
                alone[cause] = failure if "circular import" in again["message"] else again
            if _cause(alone[cause]) != cause:
                results[module["file"]] = alone[cause]
        return results

    def _work(self, modules: list[Module], names: object = ()) -> dict[str, Failure | None]:
        """The results of as many of these as one worker gets through."""
        if (left := self._plan["deadline"] - time.monotonic()) <= 0:
            return {}
        request, answers, stack = (shared(name) for name in ("request", "answers", "stack"))
        task = {**self._plan, "modules": modules, "choices": self._choices, "names": names}
        task.update(seconds=self._seconds, hanging=self._hanging)
        for path, text in ((request, ascii(task)), (answers, ""), (stack, "")):
            with open(path, "w", encoding="ascii") as stream:
                stream.write(text)
        quiet = subprocess.DEVNULL
        try:
            code = subprocess.call(
                [sys.executable, "-c", WORKER],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                timeout=left,
            )
        except subprocess.TimeoutExpired:
            code = None
        results: dict[str, Failure | None] = {}
        running = None
        for event, file, value in map(eval, _read(answers).split("\n")[:-1]):
            running = file if event == "started" else None
            if event == "present":
                self.present.add(file)
            elif event == "ended":
                results[file] = value
                self.missed.update(value.pop("missed", ()) if value else ())
        if running and code is not None:
            results[running] = self._death(code, _read(stack))
        if self._choices and results.get(self._choices[0]["file"]):
            del self._choices[0]
            self._has_set_up = bool(self._choices)
        return results

    def _death(self, code: int, dump: str) -> Failure:
        """What ended a worker, from the stack that `faulthandler` left."""
        thread = re.split(r"(?m)^(?:Current t|T)hread 0x.*$", dump)[-1]
        frames = [
            (file.encode().decode("unicode_escape"), int(line), function)
            for file, line, function in reversed(DUMPED_FRAME.findall(thread))
        ]
        failure = {"exception": "", "frames": frames}
        if not dump.startswith("Timeout"):
            how = f"crashed with signal {-code}" if code < 0 else f"ended with exit code {code}"
            return {**failure, "message": f"The process {how}"}
        failure["message"] = f"It ran past the limit of {self._seconds:g} s"
        bodies = [file for file, _, function in frames if function == "<module>"]
        if bodies[1:]:  # the first is the worker's own
            self._hanging[bodies[-1]] = failure
        # Where one script runs on, others usually do.
        self._seconds = max(self._seconds / 2, min(self._seconds, SHORTEST_LIMIT))
        return failure


def _cause(failure: Failure) -> object:
    return failure["exception"], failure["message"], *failure["frames"][-1:]


def _read(path: str) -> str:
    with open(path, encoding="ascii", errors="replace") as stream:
        return stream.read()


def _make_metadata(versions: dict[str, str]) -> str:
    """A folder in which `importlib.metadata` finds the project, although it is not installed."""
    top = shared("metadata")
    for name, version in versions.items():
        folder = os.path.join(top, f"{name.replace('-', '_')}-{version}.dist-info")
        os.makedirs(folder)
        with open(os.path.join(folder, "METADATA"), "w", encoding="utf-8") as stream:
            stream.write(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return top


def main() -> None:
    """Carry out the plan, and exit with 1 if a module failed."""
    plan = eval(_read(shared("imports")))
    plan.update(deadline=time.monotonic() + plan["total_seconds"], top=os.getcwd())
    plan["metadata"] = _make_metadata(plan["versions"])
    # The plan says where modules are, and the project's must not take the place of ours.
    os.environ.pop("PYTHONPATH", None)
    journal.open_session()
    has_failed = False
    for choices, modules in plan.pop("groups"):
        importer = Importer(plan, choices)
        results = importer.results(modules)
        for file in sorted({*results, *(module["file"] for module in modules)}):
            journal.write("collected", file)
        for file, failure in results.items():
            journal.write("failed" if failure else "finished", file)
            if failure:
                journal.write("raised", file, "", **failure)
                has_failed = True
        for event, names in (("missed", importer.missed), ("present", importer.present)):
            for name in names:
                journal.write(event, name)
    journal.close_session()
    sys.exit(has_failed)
