"""The steps of `check`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from ...analysis.flow.codebase import read_codebase
from ...environments.project import user_project
from ...environments.releases import LATELY_LISTED
from ...findings.engine import Engine
from ...findings.models import Report
from ...findings.testing import CommandCheck
from ...findings.type_checking import type_check
from ...manifests.config.settings import Settings
from ...manifests.project import left_unchecked
from ...output.formats.results import project_file
from ...output.saving import save_report
from ...snapshots.route import Snapshots
from ...support.errors import InputError
from ...support.files import refuse_file_as_folder, shown_path
from ...support.progress import OneTotal, Progress
from .packages import PackageCheck
from .targets import choose_targets, known_libraries
from .text import describe_check


def check(
    paths: Sequence[Path],
    settings: Settings,
    against: Sequence[str] = (),
    command: str | None = None,
    releases: Sequence[str] = (),
    every_release: bool = False,
    progress: Progress | None = None,
    show_unresolved: bool = False,
    checker: bool | None = None,
    out: Path | None = None,
) -> Report:
    """Try code, documents and a command on releases.

    Without paths, it checks those of the configuration, else the project's folder.
    """
    if command:
        settings.need_own_store("check --command")
    if out:
        refuse_file_as_folder(out, f"--out {out}")
    settings = settings.for_paths(paths)
    progress = OneTotal(progress or Progress())
    paths = paths or [Path(path) for path in settings.options.paths] or [settings.project]
    libraries = known_libraries(list(against), settings)
    codebase = read_codebase(paths, settings.project, settings.shown_from, libraries=libraries)
    if not codebase.sources and not command:
        raise InputError(
            "There are no Python files, notebooks or documents there. Give a path that has some."
        )
    snapshots = Snapshots(settings, progress, LATELY_LISTED)
    targets = choose_targets(list(against), codebase, snapshots)
    with (
        user_project(settings, progress) if command else contextlib.nullcontext() as project,
        type_check(codebase, settings, progress, checker) as types,
    ):
        tests = CommandCheck(command, project, progress) if command and project else None
        is_bare = not (against or settings.packages)
        engine = Engine(codebase, types, tests)
        checking = PackageCheck(
            engine, snapshots, releases, every_release, show_unresolved, is_bare
        )
        # A search cannot know how many releases it will take, but the packages can be counted.
        if is_bare or targets[1:]:
            with progress.whole("Checking", len(targets)) as shown:
                packages = checking.reports(targets, shown)
        else:
            packages = checking.reports(targets, Progress())
    named = (source for source in codebase.sources if source.is_document and source.was_named)
    about = {
        "command": command,
        "project_file": project_file(settings, (source.path for source in codebase.sources)),
        "named_documents": tuple(shown_path(source.path, settings.shown_from) for source in named),
    }
    unread = () if against else left_unchecked(settings.manifest)
    report = Report.of(packages, unread).model_copy(update=about)
    if out:
        save_report(report, describe_check(report), out)
    return report
