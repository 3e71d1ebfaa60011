"""The flags of each command but the look-ups. Each calls its method of `Project`, and prints."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.errors import InputError
from ..support.words import count
from . import output
from .options import (
    EVERY,
    FOR_RUNNING,
    LONG_PAUSE,
    USUAL,
    Checker,
    CheckFormatOption,
    Details,
    FormatOption,
    Out,
    Paths,
    Releases,
    UserCommand,
    piped_for,
    with_options,
    with_project,
)

if TYPE_CHECKING:
    from ..project import Project

WITH_SUGGESTIONS = ("markdown", "sarif")
TABLE_RESULTS = {
    "up to date": "is up to date.",
    "updated": "was brought up to date.",
    "stale": "is stale. Run again without --check.",
    "left alone": "was left alone, since a release could not be tried.",
}
ENVIRONMENT = (
    "A virtual environment, a requirements or lock file, a CI log, a snapshot, a date, "
    "or - for standard input."
)
For = Annotated[
    list[str] | None,
    typer.Option(
        "--for",
        metavar="REQUIREMENT",
        help="The package that matters. For a date, this is what gets installed. Repeatable.",
    ),
]


@with_options(*USUAL, *FOR_RUNNING, pause=LONG_PAUSE)
def upgrade(
    project: "Project",
    paths: Paths = None,
    old: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="ENVIRONMENT",
            help="The versions that you have now: a venv, a lock or requirements file, such a file "
            "in git (main:uv.lock), a CI log or a date. Default: the project's lock file, else "
            "its venv, its pins, or the date of its last commit.",
        ),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="ENVIRONMENT",
            help="The versions to move to, in any of those forms, or `latest` to ignore your pins "
            "and upper bounds. Default: the newest that your declared ranges allow.",
        ),
    ] = None,
    from_python: Annotated[
        str | None, typer.Option(metavar="X.Y", help="The old Python. --python is the new one.")
    ] = None,
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Write the edits that are certain, or that your tests prove."),
    ] = False,
    apply: Annotated[
        bool,
        typer.Option(
            "--apply",
            help="Do the whole upgrade: the edits, your bounds and pins, and the lock. "
            "What still breaks is held back.",
        ),
    ] = False,
    diff: Annotated[
        bool,
        typer.Option("--diff", help="Show what --fix or --apply would write, and change nothing."),
    ] = False,
    deprecations: Annotated[
        bool, typer.Option("--deprecations", help="Also rewrite what still works, but warns.")
    ] = False,
    command: UserCommand = None,
    checker: Checker = None,
    details: Details = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write upgrade.md and upgrade.json here."),
    ] = None,
    format: CheckFormatOption = "text",
) -> None:
    """Find what breaks in your code when you upgrade your dependencies or Python, and fix it.

    Example: apiwitness upgrade --from main:uv.lock --to uv.lock
    """
    result = project.upgrade(
        paths or (),
        old=old,
        new=new,
        from_python=from_python,
        command=command,
        checker=checker,
        details=details,
        out=out,
        piped=piped_for(old, new),
        fix=fix,
        diff=diff or (not (fix or apply) and format in WITH_SUGGESTIONS),
        apply=apply,
        deprecations=deprecations,
    )
    output.finish(result, format)


@with_options(*USUAL, *FOR_RUNNING)
def check(
    project: "Project",
    paths: Paths = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REQUIREMENT",
            help="The releases to try, such as 'httpx>=0.27'. Repeatable. "
            "Default: the declared dependencies that your code imports.",
        ),
    ] = None,
    command: UserCommand = None,
    releases: Releases = None,
    every_release: Annotated[
        bool, typer.Option("--all-releases", help="Try all of a long range, not a sample.")
    ] = False,
    show_unresolved: Annotated[
        bool, typer.Option("--show-unresolved", help="List the uses that could not be followed.")
    ] = False,
    checker: Checker = None,
    details: Details = False,
    out: Out = None,
    format: CheckFormatOption = "text",
) -> None:
    """Find out on which releases your code, documents and tests work.

    Example: apiwitness check src docs --against 'httpx>=0.27'
    """
    report = project.check(
        paths or (),
        against=against or (),
        command=command,
        releases=releases or (),
        all_releases=every_release,
        show_unresolved=show_unresolved,
        checker=checker,
        details=details,
        out=out,
    )
    output.finish(report, format)


@with_options(*EVERY)
def run(
    project: "Project",
    requirement: Annotated[
        str | None,
        typer.Argument(help="The range, such as 'httpx>=0.27'. Default: the configuration's."),
    ] = None,
    command: UserCommand = None,
    details: Details = False,
    out: Out = None,
    update: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Rewrite the table between this Markdown file's markers."
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="With --update: write nothing, and exit 1 if it is stale."),
    ] = False,
    releases: Releases = None,
    format: CheckFormatOption = "text",
) -> None:
    """Install each release in a range, and print a table of what changed in each.

    Example: apiwitness run 'httpx>=0.27' --out report
    """
    report = project.run(
        requirement,
        command=command,
        releases=releases or (),
        out=out,
        update=update,
        check=check,
        details=details,
    )
    built = sum(len(package.run.built) for package in report.packages if package.run)
    tried = sum(len(package.versions) for package in report.packages)
    output.say(f"Took new snapshots of {built:,} of {count(tried, 'release')}.")
    if report.table:
        output.say(f"The table in {report.table.file} {TABLE_RESULTS[report.table.result]}")
    output.finish(report, format)


@with_project
def diff(
    project: "Project",
    old: Annotated[
        str, typer.Argument(help="name==version, a wheel, a project folder or a snapshot file.")
    ],
    new: Annotated[
        str, typer.Argument(help="The newer side, in any of those forms, or only a version.")
    ],
    format: FormatOption = "text",
) -> None:
    """Show what changed between two releases of a package.

    Exits 1 if a change is breaking.

    Example: apiwitness diff httpx==0.27.2 httpx==0.28.0
    """
    output.finish(project.diff(old, new), format)


@with_project
def explain(
    project: "Project",
    log: Annotated[
        str, typer.Argument(help="A file with a traceback, or a CI log. - is standard input.")
    ] = "-",
    environment: Annotated[
        str | None,
        typer.Option(
            "--env",
            metavar="ENVIRONMENT",
            help="Where it failed: a venv, or a freeze or lock file. "
            "Default: what the log shows, else the project's.",
        ),
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Find which release of which package caused a traceback, and what to write instead.

    Example: apiwitness explain ci.log
    """
    if log == "-" and sys.stdin.isatty():
        raise InputError("Name a file that holds the traceback, or pipe it in.")
    explained = project.explain(log, environment=environment, piped=piped_for(log, environment))
    output.finish(explained, format)


@with_options(*USUAL, *FOR_RUNNING, pause=LONG_PAUSE)
def drift(
    project: "Project",
    a: Annotated[str, typer.Argument(help=f"Where things work. {ENVIRONMENT}")],
    b: Annotated[str, typer.Argument(help="Where they do not, in any of those forms.")],
    requirements: For = None,
    command: UserCommand = None,
    details: Details = False,
    format: FormatOption = "text",
) -> None:
    """Explain why two environments behave differently.

    Example: apiwitness drift .venv ci.log
    """
    found = project.drift(
        a,
        b,
        requirements=requirements or (),
        command=command,
        piped=piped_for(a, b),
        details=details,
    )
    output.finish(found, format)


@with_project
def reproduce(
    project: "Project",
    environment: Annotated[str, typer.Argument(help=ENVIRONMENT)],
    into: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or one that this command made.")
    ],
    requirements: For = None,
    format: FormatOption = "text",
) -> None:
    """Build a copy of an environment, such as the one that CI had.

    Example: apiwitness reproduce ci.log --into .venv-ci
    """
    made = project.reproduce(
        environment, into, requirements=requirements or (), piped=piped_for(environment)
    )
    output.finish(made, format)


@with_options(*USUAL, "no_run", "trust")
def bisect(
    project: "Project",
    requirement: Annotated[
        str | None,
        typer.Argument(
            help="The package to install and to suspect first, such as 'openai==1.55.2'."
        ),
    ] = None,
    good: Annotated[
        str | None,
        typer.Option(
            metavar="ENVIRONMENT",
            help="Where it works. Default: the first of several earlier ones that does.",
        ),
    ] = None,
    bad: Annotated[
        str | None,
        typer.Option(
            metavar="ENVIRONMENT",
            help="Where it fails. Default: today's dependencies of the package, "
            "else what the project runs on.",
        ),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="The test to run, with your rights. Default: the configuration's command, "
            "else importing the package, in a sandbox.",
        ),
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Find the releases that broke a command, and the pins that fix it.

    Example: apiwitness bisect 'openai==1.55.2' --command 'python use.py'
    """
    found = project.bisect(
        requirement, good=good, bad=bad, command=command, piped=piped_for(good, bad)
    )
    output.finish(found, format)


@with_options("config", "store")
def publish(
    project: "Project",
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or a site to add to.")
    ],
    packages: Annotated[
        list[str] | None,
        typer.Option("--package", metavar="NAME", help="Publish only this package. Repeatable."),
    ] = None,
    all_pairs: Annotated[
        bool,
        typer.Option(
            "--all-pairs", help="Compare every pair of releases, even in a very long history."
        ),
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Write what is stored as a static site, with a report, a feed and a badge.

    Example: apiwitness publish site --package httpx
    """
    output.finish(project.publish(folder, packages=packages or (), all_pairs=all_pairs), format)


@with_options(
    "config",
    "store",
    "jobs",
    "allow_builds",
    "index_url",
    "extra_index_urls",
    "find_links",
    "no_index",
    "offline",
)
def verify(
    project: "Project",
    site: Annotated[str, typer.Argument(metavar="DIR_OR_URL", help="A published site.")],
    rebuild: Annotated[
        bool,
        typer.Option(
            "--rebuild", help="Also install each release again, and compare its API's digest."
        ),
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Check that a published site is intact.

    Exits 1 if a file does not match its hash or its schema.

    Example: apiwitness verify site --rebuild
    """
    output.finish(project.verify(site, rebuild=rebuild), format)


@with_project
def init(
    project: "Project",
    requirements: Annotated[
        list[str] | None,
        typer.Argument(help="What to watch. Default: the declared dependencies that are imported."),
    ] = None,
    install_from: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="Where the workflow's pip gets apiwitness, such as a git+https URL.",
        ),
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Set a project up for nightly runs and for checking pull requests.

    Writes apiwitness.toml, a noxfile and GitHub workflows. Existing files are left alone.

    Example: apiwitness init 'httpx>=0.27'
    """
    output.finish(project.init(requirements or (), install_from=install_from), format)


@with_options("config", "store")
def clean(
    project: "Project",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is there.")] = False,
    format: FormatOption = "text",
) -> None:
    """Show what the cache holds, and free it.

    Snapshots are never touched.

    Example: apiwitness clean --dry-run
    """
    output.finish(project.clean(dry_run=dry_run), format)
