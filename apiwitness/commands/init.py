"""`apiwitness init`: write a configuration, a noxfile and workflows for a project."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.symbols import Frozen

from ..analysis.flow.codebase import Codebase, read_codebase
from ..analysis.imports import used_packages
from ..environments.interpreters import own_interpreter
from ..environments.releases import LATELY_LISTED
from ..environments.specs.current import current_environment, project_python
from ..manifests.config.models import FILE_NAME, FROM_PIN, PackageConfig
from ..manifests.config.settings import Settings
from ..manifests.testing.commands import FoundCommand, find_command
from ..manifests.testing.requirements import lines_to_add
from ..output.document import Bullets, Code, Document, Grid, Heading, Paragraph, words_for
from ..snapshots.finder import PackageFinder
from ..snapshots.route import Snapshots
from ..support.errors import ApiwitnessError, InputError
from ..support.files import create_atomically, shown_path
from ..support.progress import Progress
from ..support.redaction import bare_urls
from ..support.words import code, count, listing

WORKFLOW = ".github/workflows/apiwitness.yml"
UPGRADE_WORKFLOW = ".github/workflows/apiwitness-upgrade.yml"
SESSIONS = "from apiwitness.nox import register_sessions\n\nregister_sessions()\n"
NOXFILE = f'"""One session for each release that apiwitness watches: see `nox -l`."""\n\n{SESSIONS}'
HEADING = "# What `apiwitness run` tries. Add claims and probes for what your code cannot show.\n"
PACKAGE_KEYS = {"requirement", "supports", "additions", "event_bases"}
# An index's address is left out, since it may be private or hold credentials.
SHARED_KEYS = {"python", "as_of", "no_index"}
SOURCE_VARIABLE = "APIWITNESS_SOURCE"
PUBLISH_VARIABLE = "APIWITNESS_PUBLISH"
IS_PUBLIC = "github.event.repository.visibility == 'public'"
PUBLISHES = re.compile(rb"deploy-pages|gh-pages|gh-deploy|pages-deploy")
MOST_IN_A_SENTENCE = 3


class Written(Frozen):
    """A file that `init` would write."""

    path: str
    written: bool
    """False if it was there already, and was left alone."""


class Initialized(Frozen):
    """What `init` wrote, and what is left for the user."""

    files: tuple[Written, ...]
    requirements: tuple[str, ...]
    add_to_configuration: str | None
    """What an existing configuration lacks."""
    add_to_noxfile: str | None
    """What an existing noxfile lacks."""
    needs_source: bool
    """The new workflow does not know where to install apiwitness from."""
    first_run: dict[str, int | None] = {}
    """For each requirement, the snapshots that an empty store needs; None if they are not known."""
    typing_only: tuple[str, ...] = ()
    """The packages that are not watched, since they are imported only under `TYPE_CHECKING`."""
    lock: str | None = None
    """The file whose changes the workflow for pull requests checks."""
    command: str | None = None
    """What runs the project's tests; None if none is configured and none was found."""
    command_from: str | None = None
    """The file that it was taken from."""
    may_need_service: bool = False
    """The project's own CI starts a service for those tests."""
    add_command: str | None = None
    """The lines for that command, which an existing configuration lacks."""
    pinned: tuple[str, ...] = ()
    """The packages for which a break in any release from the pin on fails the run."""
    has_own_site: bool = False
    """Another workflow publishes to GitHub Pages, where our site would replace it."""


def init(
    settings: Settings, requirements: Sequence[str], install_from: str | None, progress: Progress
) -> Initialized:
    """Write a configuration, a noxfile and workflows. All are drafted before any is written."""
    project = settings.project
    repository = next((f for f in (project, *project.parents) if (f / ".git").exists()), project)
    config = settings.config_file or project / FILE_NAME
    snapshots = Snapshots(settings, progress, LATELY_LISTED)
    draft = Proposal(settings.packages)
    tests = None if settings.options.command else find_command(settings.manifest)
    recipe = tests.recipe if tests else None
    for_tests = draft_command(tests, settings) if tests else ""
    if settings.config_file is None:
        draft = draft_configuration(requirements, settings, snapshots, for_tests)
    first_run = {
        package.requirement: _snapshot_count(package, snapshots) for package in draft.packages
    }
    configured = {package.name for package in settings.packages}
    wanted = [settings.package(text) for text in requirements] if settings.config_file else []
    heading = "tool.apiwitness.packages" if config.name == "pyproject.toml" else "packages"
    to_add = "\n".join(draft_table(p, heading) for p in wanted if p.name not in configured)
    source = install_from or own_source()
    has_own_site = _has_own_site(repository)
    builds = settings.options.allow_builds
    workflow = draft_workflow(
        _within(repository, config), source, _pythons(settings), has_own_site, builds
    )
    lock = _lock(settings, repository)
    for_pulls = lock and draft_upgrade_workflow(
        _within(repository, config), lock, source, _pythons(settings), _target(settings)
    )
    noxfile = project / "noxfile.py"
    files = [
        _create(config, draft.text, settings),
        _create(noxfile, NOXFILE, settings),
        _create(repository / WORKFLOW, workflow, settings),
        *([_create(repository / UPGRADE_WORKFLOW, for_pulls, settings)] if for_pulls else []),
    ]
    has_sessions = noxfile.is_file() and b"register_sessions" in noxfile.read_bytes()
    return Initialized(
        files=tuple(files),
        requirements=tuple(first_run),
        add_to_configuration=to_add or None,
        add_to_noxfile=None if has_sessions else SESSIONS,
        needs_source=any(file.written for file in files[2:]) and source is None,
        first_run=first_run,
        typing_only=draft.typing_only,
        lock=lock,
        command=tests.text if tests else settings.options.command,
        command_from=recipe.file if recipe else None,
        may_need_service=bool(recipe and recipe.has_services),
        add_command=for_tests if tests and settings.config_file else None,
        pinned=tuple(p.name for p in draft.packages if draft.text and p.supports == FROM_PIN),
        has_own_site=has_own_site,
    )


def _has_own_site(repository: Path) -> bool:
    others = set(repository.glob(".github/workflows/*.y*ml")) - {repository / WORKFLOW}
    return any(PUBLISHES.search(path.read_bytes()) for path in others if path.is_file())


def _snapshot_count(package: PackageConfig, snapshots: Snapshots) -> int | None:
    with contextlib.suppress(ApiwitnessError):  # the files are of use without the figure
        return len(snapshots.want(package, [r.version for r in snapshots.choose(package)]))
    return None


def _lock(settings: Settings, repository: Path) -> str | None:
    """The project's lock file, else its requirements file, from the top of the repository."""
    for file in (*settings.manifest.locks, settings.project / "requirements.txt"):
        if file.is_file() and file.resolve().is_relative_to(repository.resolve()):
            return _within(repository, file)
    return None


def _target(settings: Settings) -> str | None:
    """`upgrade` takes one Python, so of several that are configured it is told the newest."""
    pythons = settings.options.python
    return max(pythons, key=Version) if pythons[1:] else None


def _within(repository: Path, config: Path) -> str:
    if not config.resolve().is_relative_to(repository.resolve()):
        raise InputError(f"{config} is outside the repository. Move it to where CI can read it.")
    return config.resolve().relative_to(repository.resolve()).as_posix()


def _pythons(settings: Settings) -> list[str]:
    """The configured ones, else the project's; and last our own, which runs apiwitness."""
    own = own_interpreter().minor
    wanted = settings.options.python or [project_python(settings) or own]
    return [*(minor for minor in wanted if minor != own), own]


def _create(path: Path, text: str, settings: Settings) -> Written:
    return Written(
        path=shown_path(path, settings.shown_from), written=create_atomically(path, text.encode())
    )


class Proposal(NamedTuple):
    """A configuration, and what it watches."""

    packages: Sequence[PackageConfig]
    text: str = ""
    typing_only: tuple[str, ...] = ()
    """Left out, since they are imported only under `TYPE_CHECKING`."""


def draft_command(tests: FoundCommand, settings: Settings) -> str:
    """The configuration's keys for a test command, and for what only its recipe installs."""
    lines = [] if settings.for_command else lines_to_add(settings.manifest, tests.recipe)
    return tomli_w.dumps({"command": tests.text, **({"with": lines} if lines else {})})


def draft_configuration(
    requirements: Sequence[str], settings: Settings, snapshots: Snapshots, for_tests: str
) -> Proposal:
    """A configuration for these requirements, else for what the project imports."""
    project = settings.project
    declared = settings.declared_packages(["shipped", "optional"])
    codebase = (
        read_codebase([project], project, settings.shown_from) if declared or requirements else None
    )
    typing_only: tuple[str, ...] = ()
    has_code = codebase is not None and bool(codebase.questions)
    if requirements:
        packages = list({(p := settings.package(text)).name: p for text in requirements}.values())
    else:
        finder = PackageFinder(snapshots, settings, declared=declared)
        imported = used_packages(declared, codebase, finder) if codebase else []
        typing_only = _typing_only(imported, codebase, finder) if codebase else ()
        chosen = [package for package in imported or declared if package.name not in typing_only]
        packages = [_watching(package, snapshots, settings) for package in chosen]
    if not packages:
        why = (
            f"the code imports {listing(typing_only)} only under TYPE_CHECKING"
            if typing_only
            else f"no file in {project} declares a dependency"
        )
        raise InputError(
            f"Nothing to watch: {why}. Name a package, as in: apiwitness init 'httpx>=0.27'"
        )
    # A pin says what is installed. Were it all that is supported, no release could fail a night.
    later = {"supports": FROM_PIN}
    packages = [p.model_copy(update=later) if settings.pin_of(p.name) else p for p in packages]
    data: dict[str, Any] = settings.options.model_dump(include=SHARED_KEYS, exclude_defaults=True)
    if folders := [link for link in settings.options.find_links if "://" not in link]:
        data["find_links"] = [_from_project(Path(link), project) for link in folders]
    if has_code:
        data["paths"] = ["."]
    text = "\n".join([HEADING + tomli_w.dumps(data) + for_tests, *map(draft_table, packages)])
    return Proposal(packages, text, typing_only)


def _typing_only(
    packages: list[PackageConfig], codebase: Codebase, finder: PackageFinder
) -> tuple[str, ...]:
    def imported(for_typing: bool, among: list[PackageConfig]) -> list[PackageConfig]:
        imports = Codebase(codebase.shown_from)
        for question, occurrences in codebase.questions.items():
            if question.is_import and question.guard.typing_only == for_typing:
                imports.questions[question] = occurrences
        return used_packages(among, imports, finder)

    typed = imported(True, packages)
    running = imported(False, typed)
    return tuple(package.name for package in typed if package not in running)


def draft_table(package: PackageConfig, heading: str = "packages") -> str:
    """One package's table. tomli-w would write a short one inline, where it is hard to add to."""
    keys = package.model_dump(include=PACKAGE_KEYS, by_alias=True, exclude_defaults=True)
    return f"[[{heading}]]\n{tomli_w.dumps(keys)}"


def _from_project(folder: Path, project: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    is_near = folder.absolute().drive == project.absolute().drive
    return Path(os.path.relpath(folder, project) if is_near else folder).as_posix()


def _watching(package: PackageConfig, snapshots: Snapshots, settings: Settings) -> PackageConfig:
    """From the oldest supported release on. There is no upper bound, since a release past the
    supported range is news too, and fails no run."""
    requirement = package.parsed
    floors = [
        (part.version.removesuffix(".*"), ">" if part.operator == ">" else ">=")
        for part in requirement.specifier
        if part.operator in (">=", ">", "==", "~=")
    ]
    if floors:
        floor, operator = max(floors, key=lambda pair: Version(pair[0]))
    else:  # or every release ever made would be tried
        installed = current_environment(settings).release_of(package.name)
        floor, operator = installed or snapshots.want_newest(package).version, ">="
    requirement.specifier = SpecifierSet(operator + Version(floor).public)
    return settings.package(str(requirement))


def draft_workflow(
    config: str,
    source: str | None,
    pythons: Sequence[str] = ("3.11",),
    has_own_site: bool = False,
    allow_builds: bool = False,
) -> str:
    """The nightly one. It installs all the `pythons`, and runs apiwitness with the last."""
    asked = f"vars.{PUBLISH_VARIABLE} == 'true'"
    when = asked if has_own_site else f"({asked} || {IS_PUBLIC})"
    builds = " --allow-builds" if allow_builds else ""
    values = {"CONFIG": json.dumps(config), "WHEN": when, "BUILDS": builds}
    return _fill("workflow.yml", source, pythons, values)


def draft_upgrade_workflow(
    config: str, lock: str, source: str | None, pythons: Sequence[str], target: str | None = None
) -> str:
    """The one for pull requests that change `lock`. `target` is its `--python`."""
    values = {
        "CONFIG": json.dumps(config),
        "LOCK": json.dumps(lock),
        "PATTERN": json.dumps(re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", lock)),
        "TARGET": f" --python {shlex.quote(target)}" if target else "",
    }
    return _fill("upgrade.yml", source, pythons, values)


def _fill(name: str, source: str | None, pythons: Sequence[str], values: dict[str, str]) -> str:
    """Paths and the source reach the shell as variables, so none can become a command."""
    if source and bare_urls(source) != source and "://git@" not in source:
        raise InputError(
            "--install-from holds credentials, which must not be committed. Leave it out, "
            f"and set {SOURCE_VARIABLE} in the workflow from a secret."
        )
    if any("${{" in value for value in (*values.values(), source or "")):
        raise InputError("A path with '${{' in it cannot be written into a workflow. Rename it.")
    template = (resources.files(__package__) / "workflows" / name).read_text(encoding="utf-8")
    named = json.dumps(source) if source else f"${{{{ vars.{SOURCE_VARIABLE} }}}}"
    values = {**values, "SOURCE": named, "PYTHONS": f"\n{' ' * 12}".join(pythons)}
    return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], template)


def own_source() -> str | None:
    """The URL and commit that this copy was installed from.

    Installing apiwitness by name could fetch a stranger's package.
    """
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(metadata.distribution("apiwitness").read_text("direct_url.json") or "")
        if origin["url"].startswith("https://"):
            vcs = origin["vcs_info"]
            return f"{vcs['vcs']}+{bare_urls(origin['url'])}@{vcs['commit_id']}"
    return None


@words_for.register
def describe_init(result: Initialized, brief: bool) -> Document:
    """The files that were written, and the steps that are left."""
    document: Document = [
        Bullets(
            [
                f"Wrote {code(file.path)}." if file.written else f"Left {code(file.path)} as it is."
                for file in result.files
            ]
        )
    ]
    if result.requirements:
        document += _watched_blocks(result)
    if result.pinned:
        said = (
            f"You pin {listing(result.pinned, MOST_IN_A_SENTENCE)}, so the run fails when a later "
            "release breaks your project. To be told only in its report, delete `supports`."
        )
        document.append(Paragraph(said))
    if result.typing_only:
        names = listing(result.typing_only)
        document.append(Paragraph(f"Not watching what only `TYPE_CHECKING` imports: {names}."))
    document += _command_blocks(result)
    if result.lock and result.files[-1].written:
        document.append(
            Paragraph(f"A pull request that changes {code(result.lock)} will run `upgrade`.")
        )
    if result.add_to_configuration:
        document += [
            Paragraph("What you named is not watched yet. Add to the configuration:"),
            Code(result.add_to_configuration.strip()),
        ]
    if result.add_to_noxfile:
        document += [
            Paragraph("For a nox session per release, add to your noxfile:"),
            Code(result.add_to_noxfile.strip()),
        ]
    steps = ["Try it: `apiwitness run`."]
    if result.needs_source:
        steps.append(
            f"Set the repository variable {code(SOURCE_VARIABLE)} to where pip can get "
            "apiwitness, such as a git+https URL. Then run the nightly workflow once."
        )
    if not result.lock:
        steps.append("Once there is a lock file, run `init` again for a job on pull requests.")
    if result.files[2].written:  # the nightly workflow
        variable = f"set the repository variable {code(PUBLISH_VARIABLE)} to `true`"
        steps.append(
            f"No site is published, since it would replace your own. To allow that, {variable}."
            if result.has_own_site
            else "For a public site that quotes your claims and findings, set Pages to deploy from "
            f"GitHub Actions, under the repository's Settings. If it is private, also {variable}."
        )
    return [*document, Heading("Next"), Bullets(steps)]


def _command_blocks(result: Initialized) -> Document:
    if result.command is None:
        return [
            Paragraph(
                "No tests were found, so behaviour will not be checked. To run some, add a line "
                'such as `command = "pytest"` at the top of the configuration.'
            )
        ]
    if result.add_command:
        said = "To run your tests too, add at the top of the configuration:"
        return [Paragraph(said), Code(result.add_command.strip())]
    origin = f", as in {code(result.command_from)}" if result.command_from else ""
    said = f"Your tests will run on each release, in a sandbox: {code(result.command)}{origin}."
    if result.may_need_service:
        said += (
            " That job starts services, which the sandbox cannot reach. If the tests need them, "
            "copy its `services` and `env` to the new workflows, and add `--trust` there."
        )
    return [Paragraph(said)]


def _watched_blocks(result: Initialized) -> Document:
    costs = {text: result.first_run.get(text) for text in result.requirements}
    rows = [
        (code(text), "not counted" if cost is None else count(cost, "snapshot"))
        for text, cost in costs.items()
    ]
    is_long = len(rows) > MOST_IN_A_SENTENCE
    each = listing(f"{text} ({cost})" for text, cost in rows)
    said = f"Watching {count(len(rows), 'package') if is_long else each}."
    if total := sum(filter(None, costs.values())):
        least = "at least " if None in costs.values() else ""
        said += (
            f" The first night takes {least}{count(total, 'snapshot')}, and installs a release for "
            "each; later nights take only what changed. "
            "To watch fewer releases, raise a lower bound in the configuration."
        )
    return [Paragraph(said), *([Grid(["Watched", "First night"], rows)] if is_long else [])]
