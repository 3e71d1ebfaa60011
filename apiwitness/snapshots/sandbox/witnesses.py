"""Call the two witnesses on an installed release."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version
from pydantic_core import from_json

from reconcile.join import LiveFailure, LiveModule, LiveTestimony, SourceTestimony
from reconcile.snapshot import ProbeResult

from ...environments.distribution import Distribution
from ...environments.interpreters import Interpreter, own_interpreter
from ...environments.uv import InstallError
from ...manifests.config.models import Limits, Probe
from ...support import processes
from ...support.own_code import OWN_PACKAGES
from ...support.redaction import scrub
from .box import Box
from .bytecode import LIVE_WITNESS, bytecode_folder, compiler_command

MOST_RESTARTS = 20
NOT_TRIED: LiveFailure = {
    "type": "",
    "message": "not tried, since too many modules before it crashed or hung",
}
LARGEST_TESTIMONY = 1 << 30
LONGEST_MESSAGE = 400
# Half a surrogate pair is valid in a Python string, and nowhere else.
LONE_SURROGATE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


@dataclass(frozen=True)
class WitnessSettings:
    """What a release is seen under."""

    interpreter: Interpreter
    limits: Limits
    cache: Path
    setup: str = ""
    idle_core: Path | None = None
    """A file that exists while a core is idle."""


def read_source(
    conditions: WitnessSettings, distribution: Distribution, folder: Path
) -> SourceTestimony:
    """The static witness runs under the newer of the tool's Python and the release's."""
    interpreter = max(
        own_interpreter(), conditions.interpreter, key=lambda found: Version(found.minor)
    )
    cache = conditions.cache / "summaries"
    cache.mkdir(parents=True, exist_ok=True)
    request, result = folder / "source-request.json", folder / "source.json"
    request.write_text(
        json.dumps(
            {
                "root": str(distribution.site),
                "modules": distribution.modules,
                "cache": str(cache),
                "result": str(result),
                "idle_core": str(conditions.idle_core or ""),
            }
        )
    )
    command = [
        interpreter.path,
        "-I",
        "-S",
        str(OWN_PACKAGES / "static_index/__main__.py"),
        str(request),
    ]
    finished = processes.run(
        command, seconds=conditions.limits.release_seconds, cwd=folder, env=os.environ
    )
    if finished.code:
        reason = (
            "it timed out" if finished.timed_out else finished.output.strip().rpartition("\n")[2]
        )
        raise InstallError(
            f"Its source could not be indexed: {scrub(reason, {str(folder): '<cache>'})}"
        )
    testimony: SourceTestimony = _read_testimony(result)
    return testimony


class LiveWitness:
    """Imports an installed release in the sandbox, to describe it or to run a probe."""

    def __init__(self, conditions: WitnessSettings, environment: Path, folder: Path) -> None:
        self._conditions = conditions
        self._interpreter = conditions.interpreter
        self._folder = folder
        self._bytecode = bytecode_folder(conditions.cache)
        self.box = Box(
            environment,
            conditions.interpreter,
            folder / "box",
            [LIVE_WITNESS.parent, self._bytecode],
        )

    def dump(self, distribution: Distribution) -> LiveTestimony:
        """A step that ends the process is recorded as failed, and the rest start again without
        it."""
        limit = self._conditions.limits.release_seconds
        deadline, gave_up = time.monotonic() + limit, False
        request = {
            "task": "dump",
            "modules": distribution.importable,
            "own_modules": [*distribution.modules, *distribution.package.unexamined],
            "left_out": list(distribution.package.unexamined),
        }
        fatal: dict[str, LiveFailure] = {}
        while True:
            seconds = max(deadline - time.monotonic(), 1) if not gave_up else limit
            result, step, failure = self._attempt({**request, "fatal": fatal}, seconds)
            if result is not None:
                return self._scrubbed(result)
            action, _, module = step.partition(" ")
            fatal[step] = failure
            roots_failed = all(f"import {root}" in fatal for root in distribution.package.roots)
            if gave_up or roots_failed or action not in ("import", "touch", "describe"):
                modules: dict[str, LiveModule] = {
                    name: {"failure": fatal.get(f"import {name}", failure)}
                    for name in distribution.importable
                }
                return {"modules": modules, "objects": [], "virtual_modules": []}
            if len(fatal) >= MOST_RESTARTS or time.monotonic() > deadline:
                # One last attempt, with only the modules that are known to import.
                rest = distribution.importable[distribution.importable.index(module) + 1 :]
                fatal.update({f"{action} {name}": NOT_TRIED for name in rest})
                gave_up = True

    def probe(self, probe: Probe) -> ProbeResult:
        """Each probe gets a fresh process, as a user's own script would."""
        result, _, failure = self._attempt(
            {"task": "probe", "code": probe.code}, self._conditions.limits.import_seconds
        )
        if result is None:
            return ProbeResult(outcome="unknown", text="no result", detail=failure["message"])
        if "failure" in result:
            failure = result["failure"]
            return ProbeResult(
                outcome="raised",
                text=self._clean(failure["type"]),
                detail=self._clean(failure["message"]),
            )
        return ProbeResult(outcome="value", text=scrub(result["value"], self.box.places))

    def _attempt(
        self, request: Mapping[str, object], seconds: float
    ) -> tuple[Any, str, LiveFailure]:
        """The result, or else the step that was under way and what happened to it."""
        limits, scratch = self._conditions.limits, self.box.scratch
        scratch.mkdir(exist_ok=True)
        journal, result, request_file = (
            scratch / name for name in ("journal", "result.json", "request.json")
        )
        for path in (journal, result, request_file):
            path.unlink(missing_ok=True)
        journal.touch()
        seen, moved = 0, time.monotonic()

        def is_stuck() -> bool:
            nonlocal seen, moved
            with contextlib.suppress(OSError):
                if (size := journal.stat().st_size) != seen:
                    seen, moved = size, time.monotonic()
            return time.monotonic() - moved > limits.import_seconds

        with self._compiler() as pipes:
            confinement = {
                "memory_mb": limits.memory_mb,
                "seconds": seconds,
                "refuse_network": not self.box.is_real,
            }
            places = {
                "journal": str(journal),
                "result": str(result),
                "bytecode": str(self._bytecode),
            }
            request_file.write_text(
                json.dumps(
                    {
                        **request,
                        **places,
                        "compiler": pipes,
                        "limits": confinement,
                        "setup": self._conditions.setup,
                    }
                )
            )
            finished = self.box.run(
                [str(self.box.python), str(LIVE_WITNESS), str(request_file)],
                seconds,
                is_stuck,
                pipes,
            )
        if "No space left on device" in finished.output:
            raise InstallError(
                "No space left on device. Free some, or point APIWITNESS_CACHE elsewhere."
            )
        step = ""
        with contextlib.suppress(OSError, ValueError):
            step = _read_plain_file(journal).decode().rstrip().rpartition("\n")[2]
            if step == "done":
                return _read_testimony(result), step, {"type": "", "message": ""}
        waited = limits.import_seconds if is_stuck() else seconds
        return None, step, {"type": "", "message": _how_it_ended(finished, waited)}

    @contextlib.contextmanager
    def _compiler(self) -> Iterator[tuple[int, ...]]:
        """Pipes to a process outside the box that fills the bytecode cache."""
        if sys.platform == "win32":
            yield ()
            return
        command = compiler_command(self._interpreter, self._conditions.cache, self._folder)
        pipe = subprocess.PIPE
        with processes.started(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdin is not None and process.stdout is not None
            yield process.stdin.fileno(), process.stdout.fileno()

    def _scrubbed(self, result: LiveTestimony) -> LiveTestimony:
        for module in result["modules"].values():
            failures = [module["failure"]] if "failure" in module else module["failures"].values()
            for failure in failures:
                failure["message"] = self._clean(failure["message"])
            module["warnings"] = {
                name: self._clean(text) for name, text in module.get("warnings", {}).items()
            }
        for described in result["objects"]:
            for thing in (described, *described.get("members", {}).values()):
                if notice := thing.get("deprecated"):
                    thing["deprecated"] = self._clean(notice)
                if error := thing.get("raises"):
                    thing["raises"] = self._clean(error)
                if doc := thing.get("doc"):
                    thing["doc"] = scrub(doc, self.box.places)
                for held in (found["arguments"] for found in thing.get("notices", ())):
                    held.update({name: self._clean(text) for name, text in held.items()})
        return result

    def _clean(self, message: str) -> str:
        text = " ".join(scrub(str(message), self.box.places).split())
        return text if len(text) <= LONGEST_MESSAGE else text[:LONGEST_MESSAGE] + "…"


def _how_it_ended(finished: processes.Finished, seconds: float) -> str:
    if finished.timed_out:
        return f"it ran past the time limit of {seconds:.0f} s"
    # On Linux, a sandbox reports a signal as a shell does.
    number = -finished.code if finished.code < 0 else finished.code - 128
    if number in signal.valid_signals() and number < 32:
        return f"it crashed the interpreter ({signal.Signals(number).name})"
    return f"it ended the process with exit code {finished.code}"


def _read_plain_file(path: Path) -> bytes:
    """The boxed process could have put a link or a pipe in the file's place."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > LARGEST_TESTIMONY:
        raise ValueError(f"{path.name} is not a plain file")
    return path.read_bytes()


def _read_testimony(path: Path) -> Any:
    content = _read_plain_file(path)
    try:
        return from_json(content)
    except ValueError:
        return from_json(LONE_SURROGATE.sub(lambda match: b"?" if match[1] else match[0], content))
