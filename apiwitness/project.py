"""The way in from Python: a method for each command.

Each method imports its own command, so that none waits for the code of the others.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from .lookup import Lookup
from .lookup.text import describe
from .manifests.config.models import Limits
from .manifests.config.settings import Settings, load_settings
from .support.cache import trim
from .support.errors import InputError
from .support.progress import Progress, RedactedProgress
from .support.redaction import redacted, remember

if TYPE_CHECKING:
    from pydantic import BaseModel

    from . import models
    from .lookup.answers import Release
    from .lookup.cache import Builder

AnyPath = str | os.PathLike[str]
Texts = str | Sequence[str]
Paths = AnyPath | Sequence[AnyPath]
Class = TypeVar("Class", bound=type)


def _redacting(cls: Class) -> Class:
    """Every public method learns the secrets in its arguments, and returns none."""

    def wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: object, *arguments: Any, **keywords: Any) -> Any:
            remember([arguments, keywords])
            result = method(self, *arguments, **keywords)
            # A look-up's answer is a dict of a package's own text.
            return redacted(result, by_shape=not isinstance(result, dict))

        return call

    for name, method in list(vars(cls).items()):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            setattr(cls, name, wrapped(method))
    return cls


@_redacting
class Project:
    """A project's folder, and the options that its commands share.

    The keywords are the command line's options, and win over the configuration. Where an option can
    be repeated, give one value or several. Relative paths start from `folder`, which is the working
    folder unless it is given. `progress` hears of long work.

    No method prints or exits. Each raises `InputError` where its command exits 2, and
    `CouldNotFindOut` where it has no answer at all. Methods may be called from several threads.
    """

    def __init__(
        self,
        folder: AnyPath = ".",
        *,
        config: AnyPath | None = None,
        store: AnyPath | None = None,
        cache: AnyPath | None = None,
        python: Texts = (),
        as_of: str | date | None = None,
        additions: Texts = (),
        event_bases: Texts = (),
        index_url: str | None = None,
        extra_index_urls: Texts = (),
        find_links: Paths = (),
        no_index: bool = False,
        offline: bool = False,
        allow_builds: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        limits: Limits | None = None,
        no_run: bool = False,
        trust: bool = False,
        rerun: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self._folder = Path(folder).expanduser()
        if not self._folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the project's folder.")
        self._progress = RedactedProgress(progress or Progress())
        settings = load_settings(
            self._path(config) if config else None,
            self._folder,
            _several(additions),
            _several(event_bases),
            trusts_file=trust,
            store=store and os.fspath(store),
            python=_several(python),
            as_of=as_of,
            index_url=index_url,
            extra_index_urls=_several(extra_index_urls),
            find_links=_several(find_links),
            no_index=no_index,
            offline=offline,
            allow_builds=allow_builds,
            jobs=jobs,
            scheduler=scheduler,
            limits=limits,
            cache=self._path(cache).absolute() if cache else None,
        )
        self._settings = dataclasses.replace(settings, no_run=no_run, trust=trust, rerun=rerun)
        remember(self._settings.options)
        self._lookups: dict[str | None, Lookup] = {}
        sources = index_url, extra_index_urls, find_links, no_index, allow_builds, python, as_of
        self._own_sources = repr(sources) if any(sources) else ""

    @property
    def untrusted_keys(self) -> tuple[str, ...]:
        """The configuration's keys that are ignored, since they hand out your rights."""
        return self._settings.untrusted_keys

    def run(
        self,
        requirement: str | None = None,
        *,
        command: str | None = None,
        releases: Texts = (),
        out: AnyPath | None = None,
        update: AnyPath | None = None,
        check: bool = False,
        details: bool = False,
    ) -> models.Report:
        """Install each release, verify its API, and return the per-version table.

        `out` is a folder for the report. `update` is a Markdown file whose marked table is
        rewritten, or with `check` only compared; `table` in the report says which.
        With `details`, `render` gives all of the report and not one screen.
        """
        from .commands.run import run
        from .commands.run.outputs import Outputs

        outputs = Outputs(
            self._path(out) if out else None, self._path(update) if update else None, check
        )
        with self._working(command) as settings:
            return run(
                requirement, settings, _several(releases), self._progress, outputs
            ).model_copy(update={"details": details})

    def diff(self, old: AnyPath, new: AnyPath) -> models.Diff:
        """What changed between two of: `name==version`, a wheel, a project and a snapshot file."""
        from .commands.diff import diff

        with self._working() as settings:
            return diff(self._place(old), self._place(new), settings, self._progress)

    def check(
        self,
        paths: Paths = (),
        *,
        against: Texts = (),
        command: str | None = None,
        releases: Texts = (),
        all_releases: bool = False,
        show_unresolved: bool = False,
        checker: bool | None = None,
        details: bool = False,
        out: AnyPath | None = None,
    ) -> models.Report:
        """On which releases the project's code and documents work, and `command` passes.

        With `show_unresolved`, the report lists the uses that could not be followed.
        `checker` turns the type checker on or off, whatever the configuration says.
        `details` and `out` are as for `run`.
        """
        from .commands.check import check

        files = [self._path(path).absolute() for path in _several(paths)]
        chosen = _several(releases)
        with self._working(command) as settings:
            return check(
                files,
                settings,
                _several(against),
                chosen,
                all_releases,
                self._progress,
                show_unresolved,
                checker,
                self._path(out) if out else None,
            ).model_copy(update={"details": details})

    def upgrade(
        self,
        paths: Paths = (),
        *,
        old: AnyPath | None = None,
        new: AnyPath | None = None,
        from_python: str | None = None,
        command: str | None = None,
        checker: bool | None = None,
        details: bool = False,
        out: AnyPath | None = None,
        piped: bytes = b"",
        fix: bool = False,
        diff: bool = False,
        deprecations: bool = False,
        apply: bool = False,
    ) -> models.UpgradeReport:
        """What breaks in the project's code if it moves from one environment to another.

        `old` and `new` are `--from` and `--to`. `out` is a folder for the whole report.
        `fix` writes the edits that are certain or proved; with `diff` they are only put in the
        result. With `deprecations`, they also replace what still works but is deprecated.
        `apply` writes the manifests and the lock too, and gives an `AppliedUpgrade`.
        """
        from .commands.upgrade import UpgradeRequest, upgrade

        request = UpgradeRequest(
            [self._path(path).absolute() for path in _several(paths)],
            self._place(old) if old else None,
            self._place(new) if new else None,
            from_python,
            checker,
            self._path(out) if out else None,
            piped,
            fix,
            diff,
            deprecations,
            apply,
        )
        with self._working(command) as settings:
            return upgrade(request, settings, self._progress).model_copy(
                update={"details": details}
            )

    def explain(
        self, log: AnyPath = "-", *, environment: AnyPath | None = None, piped: bytes = b""
    ) -> models.Explanation:
        """Which release of which package caused the tracebacks in a log.

        `environment` is `--env`. `piped` is the log itself, unless a file is named.
        """
        from .commands.explain import explain

        places = self._place(log), self._place(environment) if environment else None
        with self._working() as settings:
            return explain(*places, settings, self._progress, piped)

    def drift(
        self,
        a: AnyPath,
        b: AnyPath,
        *,
        requirements: Texts = (),
        command: str | None = None,
        piped: bytes = b"",
        details: bool = False,
    ) -> models.Drift:
        """Why two environments behave differently. `piped` stands for one given as `-`."""
        from .commands.drift import drift

        sides = self._place(a), self._place(b)
        with self._working(command) as settings:
            found = drift(*sides, settings, _several(requirements), self._progress, piped)
        return found.model_copy(update={"details": details})

    def reproduce(
        self, environment: AnyPath, into: AnyPath, *, requirements: Texts = (), piped: bytes = b""
    ) -> models.Reproduction:
        """Build that environment again, in the folder `into`."""
        from .commands.reproduce import reproduce

        places = self._place(environment), self._path(into)
        with self._working() as settings:
            return reproduce(*places, settings, _several(requirements), self._progress, piped)

    def bisect(
        self,
        requirement: str | None = None,
        *,
        good: AnyPath | None = None,
        bad: AnyPath | None = None,
        command: str | None = None,
        piped: bytes = b"",
    ) -> models.Bisection:
        """Which releases of which packages broke a command, and the pins that fix it."""
        from .commands.bisect import bisect

        sides = self._place(good) if good else None, self._place(bad) if bad else None
        with self._working(command) as settings:
            return bisect(requirement, settings, *sides, self._progress, piped)

    def show(self, name: str, *, release: str | None = None) -> models.Shown:
        """A name's verified signature and documentation. `release` is what `--in` takes."""
        return self._lookup(release).get_method_signature(name)

    def history(self, name: str, *, release: str | None = None) -> models.History:
        """The stored releases that have a name, and each change to it."""
        return self._lookup(release).history(name)

    def events(self, *, release: str | None = None, bases: Texts = ()) -> models.Events:
        """The subclasses of `bases` or of the project's event bases, with their fields."""
        return self._lookup(release).events(_several(bases) or self._settings.event_bases)

    def search(
        self,
        words: str,
        *,
        release: str | None = None,
        kind: str | None = None,
        module: str | None = None,
        limit: int = 5,
    ) -> models.Results:
        """The names whose spelling or documentation is nearest to the words."""
        return self._lookup(release).query_api(words, limit, kind, module)

    def examples(
        self, words: str, *, release: str | None = None, limit: int = 3
    ) -> models.Examples:
        """Example code, each piece checked against the release."""
        return self._lookup(release).search_examples(words, limit)

    def mcp(self, *, release: str | None = None) -> None:
        """Serve the look-ups to a coding agent, over standard input and output, until it leaves."""
        if find_spec("mcp") is None:
            raise InputError(
                "The MCP server needs the extra `mcp`. In a clone, run: pip install '.[mcp]'"
            )
        from .lookup.server import Abilities, Edits, make_server

        def explain(log: str, environment: str | None) -> str:
            piped = log.encode(errors="replace")
            return self.render(self.explain(environment=environment, piped=piped), "markdown")

        @contextlib.contextmanager
        def sandboxed(command: str | None) -> Iterator[Settings]:
            """An agent's command gets no more rights than a configured one."""
            with self._working() as settings:
                options = settings.options.model_copy(
                    update={"command": command} if command else {}
                )
                yield dataclasses.replace(settings, options=options, trust=False)

        def places(*given: str | None) -> list[str | None]:
            return [self._place(one) if one else None for one in given]

        def upgrade(old: str | None, new: str | None, command: str | None) -> str:
            from .commands.upgrade import UpgradeRequest, upgrade

            old, new = places(old, new)
            with sandboxed(command) as settings:
                request = UpgradeRequest(old=old, new=new, diff=True)
                return self.render(upgrade(request, settings, self._progress), "markdown")

        def prove(edits: Edits, old: str | None, new: str | None, command: str | None) -> str:
            from .commands.upgrade.proposals import prove_edit

            old, new = places(old, new)
            with sandboxed(command) as settings:
                return prove_edit(edits, old, new, settings, self._progress)

        abilities = Abilities(explain, upgrade, prove)
        make_server(lambda asked: self._lookup(asked or release), abilities).run()

    def publish(
        self, folder: AnyPath, *, packages: Texts = (), all_pairs: bool = False
    ) -> models.Publication:
        """Write the stored snapshots out as a static site, or add them to one.

        With `all_pairs`, every pair of releases is compared, however long the history is.
        """
        from .commands.publish import publish

        with self._working() as settings:
            return publish(
                self._path(folder), settings, _several(packages), self._progress, all_pairs
            )

    def verify(self, site: AnyPath, *, rebuild: bool = False) -> models.Verification:
        """Check a published site's digests. With `rebuild`, take each snapshot again."""
        from .commands.verify import verify

        with self._working() as settings:
            return verify(self._place(site), settings, rebuild, self._progress)

    def init(
        self, requirements: Texts = (), *, install_from: str | None = None
    ) -> models.Initialized:
        """Write a configuration, a noxfile and CI workflows, leaving existing files alone."""
        from .commands.init import init

        with self._working() as settings:
            return init(settings, _several(requirements), install_from, self._progress)

    def clean(self, *, dry_run: bool = False) -> models.Cleaned:
        """What the cache holds. Unless it is a dry run, that is freed."""
        from .commands.clean import clean

        return clean(self._settings, dry_run)

    @staticmethod
    def render(
        result: BaseModel | Release,
        format: str = "text",
        *,
        width: int = 80,
        colour: bool = False,
    ) -> str:
        """A result as its command prints it with that `--format`."""
        from .output.formats import render

        if isinstance(result, dict):  # a look-up's
            return json.dumps(result, indent=2) + "\n" if format == "json" else describe(result)
        return render(result, format, width, colour)

    @contextlib.contextmanager
    def _working(self, command: str | None = None) -> Iterator[Settings]:
        """Afterwards, the cache is brought back under its limit, unless the user cannot wait."""
        read = functools.cache(self._settings.read)
        settings = dataclasses.replace(self._settings, read=read, typed_command=command)
        try:
            yield settings
        except Exception:
            trim(settings.cache, settings.store, settings.options.limits.cache_mb)
            raise
        trim(settings.cache, settings.store, settings.options.limits.cache_mb)

    def _lookup(self, release: str | None) -> Lookup:
        settings = self._settings
        if release not in self._lookups:
            config = str(settings.config_file) if settings.config_file else None
            store = settings.site or settings.store
            self._lookups[release] = Lookup(
                release,
                store,
                config,
                self._folder,
                settings.cache,
                offline=settings.options.offline,
                builder=self._index_builder,
                options=self._own_sources,
            )
        return self._lookups[release]

    @contextlib.contextmanager
    def _index_builder(self) -> Iterator[Builder]:
        from .lookup.indexing.builder import IndexBuilder

        with self._working() as settings:
            yield IndexBuilder(settings, self._progress)

    def _path(self, path: AnyPath) -> Path:
        return self._folder / Path(path).expanduser()

    def _place(self, argument: AnyPath) -> str:
        """An argument that may be a path, or else a release, a time or a URL."""
        is_path = self._folder != Path() and os.path.exists(self._path(argument))
        return os.fspath(self._path(argument) if is_path else argument)


def _several(given: Paths) -> tuple[str, ...]:
    each = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(one) for one in each)
