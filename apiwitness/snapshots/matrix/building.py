"""The pipeline for one release: install, ask both witnesses, reconcile, store."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reconcile.api import Api
from reconcile.join import LiveTestimony, SourceTestimony, join
from reconcile.serialization import count_symbols, digest_of, encode_api, encode_snapshot
from reconcile.snapshot import ProbeResult, Provenance, Record

from ...environments.distribution import Distribution
from ...environments.installer import Lock
from ...environments.uv import InstallError
from ...environments.virtual import made_once, shared_folder
from ...support.own_code import maker
from ...support.parallel import POLL_SECONDS, meanwhile, stop_if_asked
from ...support.redaction import redact
from ..partial import Scope
from ..sandbox.witnesses import LiveWitness, read_source
from ..sources import source_of
from ..store.folder import Store
from ..store.key import PLATFORM
from .jobs import Job, resolve

NOT_RUN = ProbeResult(outcome="unknown", text="not run", detail="the release does not import")


@dataclass(frozen=True)
class _ImportAttempt:
    lock: Lock
    distribution: Distribution
    source: SourceTestimony
    live: LiveTestimony
    error: str | None


def build_snapshot(job: Job, lock: Lock, environment: Path | None, folder: Path) -> Record:
    """Take the job's snapshot in an empty virtual environment or the shared one, and store it.

    The judge works beside the probes.
    """
    shared = job.wanted.folder and shared_folder(job.wanted.folder, lock.resolution)
    environment = environment or _environment(job, shared or folder)
    witness = LiveWitness(job.conditions, environment, folder)
    if job.needs_sandbox and not witness.box.is_real:
        raise InstallError(
            f"It was not run: {job.wanted.name} is only a guess, and there is no sandbox here "
            f"({witness.box.no_sandbox}). If you trust it, take its snapshots with: "
            f"apiwitness run {job.wanted.name}"
        )
    releases, resolver = source_of(job.wanted.name), job.resolver(folder)
    distribution = releases.install(job.wanted, lock, environment, resolver)
    asked = trial = _try_import(job, lock, distribution, witness, folder)
    if asked.error and job.uploaded and job.wanted.as_of != "release":
        try:
            own_day = resolve(job, resolver, own_day=True)
            if own_day.resolution != lock.resolution:
                (apart := folder / "own-day").mkdir()
                environment = _environment(job, apart)
                installed = releases.install(job.wanted, own_day, environment, resolver)
                witness = LiveWitness(job.conditions, environment, apart)
                trial = _try_import(job, own_day, installed, witness, apart, asked)
        except InstallError as error:
            if error.transient:  # or the snapshot would stand, for good, without its API
                raise
    trial = asked if trial.error else trial
    finish = releases.finisher(witness, trial.distribution, job.limits.import_seconds)
    with meanwhile(
        lambda: {p.key: NOT_RUN if trial.error else witness.probe(p) for p in job.wanted.probes}
    ) as probes:
        api = join(trial.distribution.package, trial.source, trial.live)
        api = finish(api, trial.source, trial.live)
        encoded = encode_api(api)
    return _store(job, api, encoded, asked, trial, probes.result(), witness)


def _environment(job: Job, folder: Path) -> Path:
    return made_once(job.interpreter, job.sources, folder, job.limits).location


class _LoadsMore(Exception):
    """The live witness met modules that the part leaves out. They are its arguments."""


def _try_import(
    job: Job,
    lock: Lock,
    release: Distribution,
    witness: LiveWitness,
    folder: Path,
    earlier: _ImportAttempt | None = None,
) -> _ImportAttempt:
    """Hear both witnesses: at once if a core is idle, and else the live one first.

    A part of a release is heard again with the modules that it loads.
    """
    scope, is_due = _scope(job, release), threading.Event()

    def read(part: Distribution) -> SourceTestimony:
        if earlier and earlier.distribution.modules == part.modules:
            return earlier.source
        while job.idle_core and not (job.idle_core.exists() or is_due.wait(POLL_SECONDS)):
            stop_if_asked()
        return read_source(job.conditions, part, folder)

    while True:
        part = scope.part
        try:
            with meanwhile(partial(read, part)) as source:
                if not witness.box.is_real:  # there, the release could rewrite its own source
                    is_due.set()
                    source.result()
                live = witness.dump(part)
                if more := part.package.unexamined.keys() & live.get("also_loaded", ()):
                    raise _LoadsMore(*more)
                is_due.set()
        except _LoadsMore as loaded:
            scope.add(loaded.args)
        else:
            return _ImportAttempt(lock, part, source.result(), live, _import_error(part, live))


def _scope(job: Job, release: Distribution) -> Scope:
    """With the modules of the snapshot that this one replaces, so that a slot only widens."""
    wanted, whole_kb = job.wanted, job.limits.whole_kb
    if wanted.reach is None:
        return Scope(release, None, whole_kb)
    former = Store(wanted.reach.store).records(wanted.name, wanted.version).get(wanted.slot)
    examined = release.modules.keys() - set(former.unexamined) if former else ()
    paths = {*wanted.reach.paths, *source_of(wanted.name).always_examined(release), *examined}
    scope = Scope(release, paths, whole_kb, is_first=former is None)
    scope.add_names(wanted.reach.names)
    return scope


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
    asked: _ImportAttempt,
    trial: _ImportAttempt,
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
        unexamined=tuple(api.package.unexamined),
        provenance=Provenance(
            release=release,
            dependencies=tuple(pin for pin in trial.lock.pins if pin is not release),
            python=job.interpreter.version,
            platform=PLATFORM,
            extras=job.wanted.extras,
            additions=tuple(map(redact, job.wanted.additions)),
            setup=redact(job.wanted.setup),
            as_of=job.wanted.as_of,
            cutoff=trial.lock.cutoff,
            uploaded=job.uploaded,
            isolation=witness.box.isolation,
            no_sandbox=witness.box.no_sandbox,
            maker=maker(),
            origin=job.wanted.origin,
        ),
    )
    store = Store(job.wanted.store_of(record, job.store))
    store.put(job.wanted.slot, encode_snapshot(record, encoded))
    return record
