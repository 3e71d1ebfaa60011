"""Ask the running release for the few names that its snapshot leaves open.

A `__getattr__` may answer for any name, so only looking one up shows whether it does.
"""

import contextlib
from collections.abc import Sequence

from reconcile.api import Presence
from reconcile.symbols import Frozen

from ...analysis.binding.open_names import look_up_code, read_answers
from ...analysis.binding.values import OpenName
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...manifests.config.models import Probe
from ...snapshots.matrix import Job
from ...snapshots.sandbox import LiveWitness
from ...snapshots.store.derived import remembered
from ...support.workspace import workspace
from .taking import Taking

MOST_NAMES = 500


class _Answers(Frozen):
    marks: str


def ask(taking: Taking, names: Sequence[OpenName]) -> dict[OpenName, Presence]:
    """What looking these names up shows, in the sandbox. Those that stay open are left out."""
    record = taking.outcome.record if taking.outcome else None
    if not (names and record and taking.nearest) or record.error:
        return {}
    names = sorted(names)[:MOST_NAMES]
    probe = Probe(name="open names", code=look_up_code(names))
    question = record.digest, record.resolution, probe.key
    with contextlib.suppress(InstallError, OSError):  # the names then stay open
        answers = remembered(_Answers, question, lambda: _run(taking, probe), taking.end.base.cache)
        return read_answers(names, answers.marks)
    return {}


def _run(taking: Taking, probe: Probe) -> _Answers:
    end, wanted = taking.end, taking.wanted()
    if not (taking.nearest and isinstance(job := end.snapshots.job(wanted), Job)):
        return _Answers(marks="")
    with (
        end.progress.phase("Looking up", 1),
        end.progress.step(wanted.label),
        workspace(job.cache) as folder,
    ):
        environment = Environment(job.interpreter, job.sources, folder, job.limits)
        environment.install(taking.nearest.lock)
        result = LiveWitness(job.conditions, environment.location, folder).probe(probe)
    return _Answers(marks=result.text if result.outcome == "value" else "")
