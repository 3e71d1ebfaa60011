"""The pipeline for one release: install, ask both witnesses, reconcile, store."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from reconcile.api import Api
from reconcile.join import LiveTestimony, join
from reconcile.serialization import count_symbols, digest_of, encode_api, encode_snapshot
from reconcile.snapshot import ProbeResult, Provenance, Record

from ..environments.distribution import Distribution, read_distribution, site_packages
from ..environments.installer import Lock, install, resolve
from ..environments.uv import InstallError
from ..sandbox.box import python_in
from ..sandbox.witnesses import LiveWitness, read_source
from ..store.folder import Store
from ..support.parallel import meanwhile
from .jobs import PLATFORM, Job, maker

NOT_RUN = ProbeResult(outcome="unknown", text="not run", detail="the release does not import")


@dataclass(frozen=True)
class _Trial:
    lock: Lock
    distribution: Distribution
    live: LiveTestimony
    error: str | None


def build_snapshot(job: Job, lock: Lock, environment: Path, folder: Path) -> Record:
    """The static witness works beside the live one, and the judge beside the probes."""
    witness = LiveWitness(job, environment, folder)
    distribution = _install(job, lock, environment, folder)
    with meanwhile(lambda: read_source(job, distribution, folder)) as source:
        if witness.box.isolation == "process":  # there, the release could rewrite its own source
            source.result()
        asked = trial = _try_import(lock, distribution, witness)
    if asked.error and job.uploaded and job.as_of != "release":
        with contextlib.suppress(InstallError):
            own_day = resolve(job, folder, own_day=True)
            if own_day.resolution != lock.resolution:
                trial = _try_import(own_day, _install(job, own_day, environment, folder), witness)
    trial = asked if trial.error else trial
    with meanwhile(
        lambda: {p.key: NOT_RUN if trial.error else witness.probe(p) for p in job.probes}
    ) as probes:
        api = join(trial.distribution.package, source.result(), trial.live)
        encoded = encode_api(api)
    return _store(job, api, encoded, asked, trial, probes.result(), witness)


def _install(job: Job, lock: Lock, environment: Path, folder: Path) -> Distribution:
    install(lock, python_in(environment), job.sources, folder, job.limits.release_seconds)
    return read_distribution(job.name, job.version, job.python or "", site_packages(environment))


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
    assert job.interpreter is not None
    release = next(pin for pin in trial.lock.pins if pin.name == job.name)
    record = Record(
        name=job.name,
        version=job.version,
        digest=digest_of(encoded),
        state="import-failed" if asked.error else "ok",
        error=asked.error,
        own_day=trial is not asked,
        resolution=asked.lock.resolution,
        roots=api.package.roots,
        symbols=count_symbols(api),
        probes=probes,
        event_bases=job.event_bases,
        provenance=Provenance(
            release=release,
            dependencies=tuple(pin for pin in trial.lock.pins if pin is not release),
            python=job.interpreter.version,
            platform=PLATFORM,
            extras=job.extras,
            additions=job.additions,
            setup=job.setup,
            as_of=job.as_of,
            cutoff=trial.lock.cutoff,
            uploaded=job.uploaded,
            isolation=witness.box.isolation,
            maker=maker(),
        ),
    )
    Store(job.store).put(job.slot, encode_snapshot(record, encoded))
    return record
