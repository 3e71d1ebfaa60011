"""`apiwitness reproduce`: build an environment again, here."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.version import Version

from reconcile.symbols import Frozen
from reconcile.versions import minor_of

from ..environments.distribution import installed_versions
from ..environments.installer import Lock, Resolver
from ..environments.interpreters import Interpreter
from ..environments.specs.models import EnvironmentSpec, Side, about, side_notes
from ..environments.specs.reading import read_spec, resolver_for
from ..environments.uv import InstallError
from ..environments.virtual import Environment
from ..findings.models import Standing
from ..manifests.config.models import fixed_time
from ..manifests.config.settings import Settings
from ..output.document import Bullets, Code, Document, Paragraph, words_for
from ..support.cache import lock_file, workspace
from ..support.errors import CouldNotFindOut, InputError
from ..support.files import refuse_file_as_folder, remove
from ..support.folders import checksum
from ..support.progress import Progress
from ..support.shells import SHELL
from ..support.words import code, count, listing, sentence

MARK = ".made-by-apiwitness"


class Reproduction(Frozen):
    """An environment that was built again here."""

    environment: Side
    folder: str
    python: str
    packages: dict[str, str]
    added: tuple[str, ...]
    """Dependencies that the spec left out."""
    mismatches: tuple[str, ...]
    activate: str

    @property
    def standing(self) -> Standing:
        """Wrong if the environment is not all as asked."""
        return "wrong" if self.mismatches else "fine"


def reproduce(
    environment: str,
    into: Path,
    settings: Settings,
    requirements: Sequence[str],
    progress: Progress,
    piped: bytes,
) -> Reproduction:
    """Install what an environment holds into a new virtual environment."""
    refuse_taken(into)
    with progress.phase("Reproducing", 2), workspace(settings.cache) as folder:
        with progress.step("resolving"):
            spec = read_spec(environment, settings.wanted_packages(requirements), settings, piped)
            resolver = resolver_for(spec, settings, folder)
            interpreter, lock = resolver.interpreter, _lock(spec, resolver, settings)
        with progress.step("installing"), replacing(into.absolute(), settings.cache) as place:
            try:
                made = Environment(
                    interpreter, resolver.sources, folder, settings.options.limits, place
                )
                made.install(lock)
            except InstallError as error:
                raise CouldNotFindOut(f"{spec.label} could not be installed. {error}") from error
    installed = installed_versions(into)
    return Reproduction(
        environment=Side.of(spec),
        folder=str(into),
        python=interpreter.version,
        packages=installed,
        added=tuple(sorted(installed.keys() - spec.pins.keys())),
        mismatches=_mismatches(spec, installed, interpreter, settings),
        activate=SHELL.activation(into),
    )


def _mismatches(
    spec: EnvironmentSpec,
    installed: dict[str, str],
    interpreter: Interpreter,
    settings: Settings,
) -> tuple[str, ...]:
    mismatches = [
        f"{name} is {installed.get(name, 'missing')}, not {version}"
        for name, version in spec.pins.items()
        if name not in installed or Version(installed[name]) != Version(version)
    ]
    if (
        spec.python
        and not f"{spec.python}.".startswith(f"{interpreter.minor}.")
        and not settings.options.python
    ):
        minor = minor_of(spec.python)
        mismatches.append(
            f"Python is {interpreter.version}, since {minor} is not installed; "
            f"`uv python install {minor}` gets it"
        )
    return tuple(mismatches)


def _lock(spec: EnvironmentSpec, resolver: Resolver, settings: Settings) -> Lock:
    """A complete list is taken as it is, even where its packages disagree about one another."""
    pins = [f"{name}=={version}" for name, version in spec.pins.items()]
    lock = None
    if not spec.complete:
        with contextlib.suppress(InstallError):
            cutoff = fixed_time(settings.options.as_of)
            lock = resolver.lock([*pins, *spec.with_extras], cutoff, spec.constraints)
    try:
        lock = lock or resolver.lock(pins, with_dependencies=False)
    except InstallError as error:
        raise CouldNotFindOut(f"{spec.label} cannot be installed here. {error}") from error
    for pin in lock.pins:
        if (
            spec.hashes.get(pin.name)
            and pin.hashes
            and not spec.hashes[pin.name].intersection(pin.hashes)
        ):
            raise CouldNotFindOut(
                f"No file of {pin.name} {pin.version} for this platform has a hash that "
                f"{spec.label} lists, "
                "so nothing was installed. Check the index, "
                "and that the file is for this platform."
            )
    return lock


def refuse_taken(into: Path) -> None:
    """Raise unless the folder is new, empty or ours."""
    is_free = not into.is_symlink() and (
        not into.exists()
        or (into.is_dir() and ((into / MARK).is_file() or not any(into.iterdir())))
    )
    if not is_free:
        raise InputError(
            f"{into} exists, and apiwitness did not make it. Give --into a new folder."
        )
    refuse_file_as_folder(into, f"--into {into}")


@contextlib.contextmanager
def replacing(into: Path, cache: Path) -> Iterator[Path]:
    """The folder to build in. An environment that is there stays until the block has ended well."""
    lock = FileLock(lock_file(cache, f"reproduce-{checksum(str(into.resolve()))}"), timeout=0)
    try:
        held = lock.acquire()
    except Timeout as error:
        raise InputError(f"Another `reproduce` is making {into}. Wait for it to end.") from error
    beside = into.with_name(f".{into.name}{MARK}")
    with held:
        try:
            _tidy(into, beside)
            if (into / MARK).exists():
                yield _marked(beside / "new")
                into.rename(beside / "old")
                (beside / "new").rename(into)
            else:
                with _undone_on_failure(into):
                    yield _marked(into)
        finally:
            _tidy(into, beside)


def _tidy(into: Path, beside: Path) -> None:
    """A run that was killed between its two renames has left the old environment beside."""
    if (beside / "old" / MARK).exists() and not into.exists():
        (beside / "old").rename(into)
    remove(beside)


def _marked(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).write_text("`apiwitness reproduce` made this folder, and may replace it.\n")
    return folder


@contextlib.contextmanager
def _undone_on_failure(into: Path) -> Iterator[None]:
    was_there = into.is_dir()
    try:
        yield
    except BaseException:
        remove(into)
        if was_there:
            into.mkdir(exist_ok=True)
        raise


@words_for.register
def describe_reproduction(result: Reproduction, brief: bool) -> Document:
    """What was made, what is not as asked, and how to enter it."""
    verdict = (
        "but it is not all as asked"
        if result.mismatches
        else "each checked against what was asked for"
    )
    document: Document = [
        Paragraph(f"Read {about(result.environment)}"),
        Paragraph(
            f"Made {code(result.folder)} with Python {result.python} and "
            f"{count(len(result.packages), 'package')}, {verdict}."
        ),
    ]
    added = (
        [f"Not listed, but needed, and so installed: {listing(result.added, 20)}."]
        if result.added
        else []
    )
    notes = [*map(sentence, result.mismatches), *added, *side_notes("", result.environment)]
    return [
        *document,
        *([Bullets(notes)] if notes else []),
        Paragraph("To enter it:"),
        Code(result.activate),
    ]
