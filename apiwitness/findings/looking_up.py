"""Ask a running release what its snapshot leaves open, in the sandbox."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from reconcile.symbols import Frozen

from ..environments.uv import InstallError
from ..environments.virtual import Environment
from ..manifests.config.models import Probe
from ..snapshots.matrix import Job, Outcome, resolve
from ..snapshots.route import Snapshots
from ..snapshots.sandbox import LiveWitness
from ..snapshots.store.derived import remembered
from ..support.workspace import workspace


class _Result(Frozen):
    text: str


def run_probe(outcome: Outcome, code: str, snapshots: Snapshots, folder: Callable[[], Path]) -> str:
    """What that code gives in the release; empty if it cannot be run. The answer is remembered.

    `folder` gives the place for the virtual environment, if one is needed.
    """
    record = outcome.record
    if record is None or record.error or snapshots.settings.site:
        return ""
    probe = Probe(name="look-up", code=code)
    question, cache = (record.digest, record.resolution, probe.key), snapshots.settings.cache
    with contextlib.suppress(InstallError, OSError):  # the names then stay open
        return remembered(
            _Result, question, lambda: _run(outcome, probe, snapshots, folder()), cache
        ).text
    return ""


def _run(outcome: Outcome, probe: Probe, snapshots: Snapshots, folder: Path) -> _Result:
    """Install the very versions that the snapshot was taken with."""
    if not isinstance(job := snapshots.job(outcome.wanted), Job):
        raise InstallError(job.reason)
    pins = outcome.load().record.provenance.dependencies
    job = job.asking(among=tuple(f"{pin.name}=={pin.version}" for pin in pins))
    with (
        snapshots.progress.phase("Looking up", 1),
        snapshots.progress.step(outcome.wanted.label),
        workspace(job.cache) as scratch,
    ):
        environment = Environment(job.interpreter, job.sources, folder, job.limits)
        environment.install(resolve(job, job.resolver(scratch)))
        result = LiveWitness(job.conditions, environment.location, scratch).probe(probe)
    return _Result(text=result.text if result.outcome == "value" else "")
