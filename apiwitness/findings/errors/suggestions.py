"""The `bisect` command for an error that no change of API explains. It must work as printed."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ...environments.interpreters import find_interpreter
from ...environments.specs.models import EnvironmentSpec
from ...execution.tracebacks import Frame, Raised
from ...manifests.config.models import find_config
from ...manifests.config.settings import Settings, load_settings
from ...snapshots.sources import source_of
from ...support.errors import ApiwitnessError
from ...support.files import write_atomically
from ...support.redaction import redact
from ...support.shells import SHELL
from .own_code import Excerpt, OwnCode
from .releases import Releases
from .symptoms import symptom_of

# A log is other people's text. These hold nothing that a program takes for an option (`-x`, or
# pytest's `@file`), and nothing that sh, cmd or PowerShell acts on inside quotes.
OPERAND = re.compile(r"[\w./][\w./:+ -]*")
NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
RUNNER_FLAGS = ("-m", "-s", "-k")
UNITTEST_LOADER = "unittest.loader."
# The options that decide what is installed, by their field in the settings.
FLAGS = {
    "as_of": "--as-of",
    "index_url": "--index-url",
    "extra_index_urls": "--extra-index-url",
    "find_links": "--find-links",
    "no_index": "--no-index",
    "offline": "--offline",
    "allow_builds": "--allow-builds",
}


def bisect_command(error: Raised, own: OwnCode, releases: Releases, bad: str | None) -> str:
    """The command line; empty if nothing says what to install, or what to run.

    `bad` is what `--bad` takes for the environment, if it can be named.
    """
    settings, spec = releases.settings, releases.environment.spec
    command = _command(error, own, settings)
    is_test = bool(error.test) or command[:1] != ["python"]
    if settings.command and is_test:  # it may hold variables and options that the tests need
        words = []
    elif command and all(OPERAND.fullmatch(word) for word in command if word not in RUNNER_FLAGS):
        words = ["--command", SHELL.join(command)]
    else:
        return ""
    name = _package(error, own, releases)
    declared = releases.declared[name].specifier if name in releases.declared else ""
    allowed = "" if bad else f"=={spec.pins[name]}" if name in spec.pins else str(declared)
    named = [name + allowed] if NAME.fullmatch(name) else []
    if not (named or bad or releases.declared):
        return ""
    python = releases.environment.python_of(error)
    is_known = bad and f"{spec.python}.".startswith(f"{python}.")
    return SHELL.join(
        [
            *("apiwitness", "bisect", *named),
            *(["--bad", bad] if bad else []),
            *(["--python", python] if python and not is_known and find_interpreter(python) else []),
            *_typed_options(settings),
            *words,
        ]
    )


def argument_for(spec: EnvironmentSpec, text: str | None, settings: Settings) -> str:
    """What names an environment on a command line. The `text` of one from a pipe is kept."""
    if text is None:
        return f"./{spec.label}" if spec.label.startswith("-") else spec.label
    content = redact(text).encode(errors="replace")
    path = settings.cache / "bisect" / f"{hashlib.sha256(content).hexdigest()[:12]}.txt"
    write_atomically(path, content, durable=False)
    return str(path)


def _typed_options(settings: Settings) -> Iterator[str]:
    """Those of this command's options that `bisect` would not get from the configuration."""
    if settings.config_file and settings.config_file != find_config(settings.shown_from):
        yield from ("--config", str(settings.config_file))
    configured = load_settings(settings.config_file, settings.project).options
    for field, flag in FLAGS.items():
        if (value := getattr(settings.options, field)) is True and not getattr(configured, field):
            yield flag
        elif value != getattr(configured, field):
            for one in [value] if isinstance(value, str) else value:
                yield from (flag, one)
    for addition in settings.additions:
        yield from ("--with", addition)


def _package(error: Raised, own: OwnCode, releases: Releases) -> str:
    """The package for `bisect` to try first; empty if the log points to none.

    One that the failing file imports comes before one that only raised for it, as a library of
    validators or of HTTP does.
    """
    frame = own.innermost(error) or Frame("")
    inside = error.frames[error.frames.index(frame) + 1 :] if frame.file else error.frames
    called = [one.installed for one in inside if one.installed]
    excerpt = Excerpt(frame, error, own)
    imported = list(excerpt.aliases.values())
    tops = {path.partition(".")[0] for path in imported}
    spelled = [path for path in (symptom_of(error).path, *excerpt.paths) if "." in path]
    direct = [path for path in (*called[:1], *spelled, *called) if path.partition(".")[0] in tops]
    finder = releases.finder
    for path in (*direct, *imported, *called[:1], *spelled[:1]):
        if not own.module(path.partition(".")[0], error.frames):
            is_foreign = path in called or (path in imported and releases.pins)
            name = finder.guess(path).package if is_foreign else finder.known(path)
            is_package = name and source_of(name).is_indexed and name != "pytest"
            if name and is_package and (not finder.is_guess(name) or _has(name, called, releases)):
                return name
    return ""


def _has(name: str, modules: list[str], releases: Releases) -> bool:
    """Whether a package that is only a guess has the modules of the traceback.

    `bisect` would run it, and a package that merely has the import's name may be a stranger's.
    """
    with contextlib.suppress(ApiwitnessError):
        read = releases.loader.sources
        sources = read(name, releases.versions(name, None)[-1]) if modules else {}
        inside = [module for module in modules if module.partition(".")[0] in sources]
        return bool(inside) and all(module in sources for module in inside)
    return False


def _command(error: Raised, own: OwnCode, settings: Settings) -> list[str]:
    """The words that run the failing test or script again; none if the log does not show them."""
    frames = [frame for frame in error.frames if own.holds(frame)]
    files = [own.file_of(frame) or frame.file.rpartition("/")[2] for frame in frames]
    if error.test and ".py" in error.test:
        file, colons, rest = error.test.partition("::")
        here = next((f for f in files if own.text_of(f) and _is_same(f, file)), file)
        return ["pytest", (file if own.text_of(file) else here) + colons + rest]
    if error.test:
        return _unittest_command(error.test, files, settings)
    if not files or not files[0].endswith(".py"):
        return []
    path = PurePosixPath(files[0])
    outer = [frame.installed or frame.standard or "" for frame in error.frames[:1]]
    if path.name == "conftest.py":
        return ["pytest"]
    if outer == ["runpy"] and error.frames[:3][-1] == frames[0]:
        module = ".".join(path.with_suffix("").parts).removeprefix("src.")
        return ["python", "-m", module.removesuffix(".__main__")]
    if path.name.startswith("test_") or path.name.endswith("_test.py"):
        return ["pytest", files[0]]
    # Running a file does nothing if another program, such as a server, called into it.
    return ["python", files[0]] if frames[0].function in ("<module>", "") else []


def _unittest_command(test: str, files: list[str], settings: Settings) -> list[str]:
    """An id starts from the folder that discovery did, which need not be the project's."""
    if test.startswith(UNITTEST_LOADER) and files:  # a module that does not import
        test = files[0].removesuffix(".py").replace("/", ".")
    if os.path.isfile(settings.project / "manage.py"):
        return ["python", "manage.py", "test", test]
    top, _, rest = test.partition(".")
    if top == "__main__" and files:
        return ["python", files[0], *filter(None, [rest])]
    for path in map(PurePosixPath, files):
        if top in path.with_suffix("").parts[1:] and path.parts[0] != top:
            folder = "/".join(path.parts[: path.with_suffix("").parts.index(top)])
            return ["python", "-m", "unittest", "discover", "-s", folder, "-k", test]
    return ["python", "-m", "unittest", test]


def _is_same(one: str, other: str) -> bool:
    """Whether two paths may lead to one file from different folders."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
