"""The pipeline for one release: install, ask both witnesses, reconcile, store."""

from dataclasses import dataclass
from pathlib import Path

from reconcile.api import Api
from reconcile.join import LiveTestimony, join
from reconcile.serialization import count_symbols, digest_of, encode_api, encode_snapshot
from reconcile.snapshot import ProbeResult, Provenance, Record

from ...environments.distribution import Distribution, read_distribution, site_packages
from ...environments.installer import Lock, install
from ...environments.interpreters import python_in
from ...environments.standard import read_standard_library
from ...environments.uv import InstallError
from ...support.own_code import maker
from ...support.parallel import meanwhile
from ...support.standard import PYTHON
from ..sandbox import LiveWitness, read_source
from ..store.folder import Store
from ..store.key import PLATFORM
from .jobs import Job
from .locking import resolve
from .standard import for_any_build, open_classes

NOT_RUN = ProbeResult(outcome="unknown", text="not run", detail="the release does not import")


@dataclass(frozen=True)
class _Trial:
    lock: Lock
    distribution: Distribution
    live: LiveTestimony
    error: str | None


def build_snapshot(job: Job, lock: Lock, environment: Path, folder: Path) -> Record:
    """Take the job's snapshot in an empty virtual environment, and store it.

    The static witness works beside the live one, and the judge beside the probes.
    """
    witness = LiveWitness(job.conditions, environment, folder)
    if job.needs_sandbox and not witness.box.is_real:
        raise InstallError(
            f"It was not run: {job.wanted.name} is only a guess, and there is no sandbox here "
            f"({witness.box.no_sandbox}). If you trust it, take its snapshots with: "
            f"apiwitness run {job.wanted.name}"
        )
    distribution = _install(job, lock, environment, folder)
    with meanwhile(lambda: read_source(job.conditions, distribution, folder)) as source:
        if not witness.box.is_real:  # there, the release could rewrite its own source
            source.result()
        asked = trial = _try_import(lock, distribution, witness)
    if asked.error and job.uploaded and job.wanted.as_of != "release":
        try:
            own_day = resolve(job, job.resolver(folder), own_day=True)
            if own_day.resolution != lock.resolution:
                trial = _try_import(own_day, _install(job, own_day, environment, folder), witness)
        except InstallError as error:
            if error.transient:  # or the snapshot would stand, for good, without its API
                raise
    trial = asked if trial.error else trial
    is_standard = job.wanted.name == PYTHON
    opened = open_classes(witness, distribution, job.limits.import_seconds) if is_standard else []
    with meanwhile(
        lambda: {p.key: NOT_RUN if trial.error else witness.probe(p) for p in job.wanted.probes}
    ) as probes:
        api = join(trial.distribution.package, source.result(), trial.live)
        if is_standard:
            api = for_any_build(api, source.result(), trial.live, opened)
        encoded = encode_api(api)
    return _store(job, api, encoded, asked, trial, probes.result(), witness)


def _install(job: Job, lock: Lock, environment: Path, folder: Path) -> Distribution:
    if job.wanted.name == PYTHON:
        for hook in (path for site in site_packages(environment) for path in site.glob("*.pth")):
            hook.unlink()  # a virtual environment's own, which patches distutils
        return read_standard_library(job.interpreter)
    install(lock, python_in(environment), job.sources, folder, job.limits.release_seconds)
    return read_distribution(
        job.wanted.name, job.wanted.version, job.interpreter.minor, site_packages(environment)
    )


def _try_import(lock: Lock, distribution: Distribution, witness: LiveWitness) -> _Trial:
    live = witness.dump(distribution)
    return _Trial(lock, distribution, live, _import_error(distribution, live))


def _import_error(distribution: Distribution, live: LiveTestimony) -> str | None:
    """Why the release is unusable, if none of its main modules imports."""
    roots = distribution.main_roots
    if not roots or not all("failure" in live["modules"][root] for root in roots):
        return None
    failure = live["modules"][roots[0]]["failure"]
    text = ": ".join(filter(None, (failure["type"], failure["message"])))
    place = failure.get("raised_in")
    return f"import {roots[0]}: {text}" + (f" (in {place})" if place and place != roots[0] else "")


def _store(
    job: Job,
    api: Api,
    encoded: bytes,
    asked: _Trial,
    trial: _Trial,
    probes: dict[str, ProbeResult],
    witness: LiveWitness,
) -> Record:
    release = next(pin for pin in trial.lock.pins if pin.name == job.wanted.name)
    record = Record(
        name=job.wanted.name,
        version=job.wanted.version,
        digest=digest_of(encoded),
        state="import-failed" if asked.error else "ok",
        error=asked.error,
        own_day=trial is not asked,
        resolution=asked.lock.resolution,
        roots=api.package.roots,
        symbols=count_symbols(api),
        probes=probes,
        event_bases=job.wanted.event_bases,
        provenance=Provenance(
            release=release,
            dependencies=tuple(pin for pin in trial.lock.pins if pin is not release),
            python=job.interpreter.version,
            platform=PLATFORM,
            extras=job.wanted.extras,
            additions=job.wanted.additions,
            setup=job.wanted.setup,
            as_of=job.wanted.as_of,
            cutoff=trial.lock.cutoff,
            uploaded=job.uploaded,
            isolation=witness.box.isolation,
            no_sandbox=witness.box.no_sandbox,
            maker=maker(job.wanted.name),
            origin=job.wanted.origin,
        ),
    )
    Store(job.store).put(job.wanted.slot, encode_snapshot(record, encoded))
    return record
