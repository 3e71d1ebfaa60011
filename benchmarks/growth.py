"""How time and memory grow with the number of releases, and with the size of an API."""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import APIWITNESS, ROOT, Measured, environment, measure

sys.path.append(str(ROOT))
from tests.support.wheels import build_wheel

CORES = len(os.sched_getaffinity(0))
AS_OF = "2026-12-01"
LIBRARIES = ("rich", "django", "openai")
CLASS = '''
class Thing{number}:
    """Number {number}."""
    def __init__(self, name: str, size: int = {size}):
        self.name = name
''' + "".join(f"    def act{n}(self, first, second=None, *, third={n}): ...\n" for n in range(8))


def generated(folder: Path, releases: int, modules: int) -> Measured:
    """Each module has 100 names, and each release changes one module."""
    for release in range(releases):
        files = {
            f"lib/part{at}.py": "".join(
                CLASS.format(number=10 * at + n, size=(release + modules - at) // modules)
                for n in range(10)
            )
            for at in range(modules)
        }
        build_wheel(folder / "wheels", "lib", f"1.{release}", {**files, "lib/__init__.py": ""})
    return run(folder, "lib", "--no-index", "--find-links", str(folder / "wheels"))


def run(folder: Path, *arguments: str) -> Measured:
    folder.mkdir(exist_ok=True)
    return measure(
        [*APIWITNESS, "run", *arguments, "--format", "json"], environment(folder), folder
    )


def newest(name: str, folder: Path) -> str:
    (folder / "wanted.in").write_text(name)
    command = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "compile",
        "wanted.in",
        "--no-deps",
        "--no-header",
        "--no-annotate",
        "--exclude-newer",
        AS_OF,
    ]
    return measure(command, dict(os.environ), folder).output.strip()


def describe_size(title: str, result: Measured, folder: Path) -> None:
    symbols = sum(
        len(json.loads(path.read_bytes())["api"]["symbols"])
        for path in folder.glob("store/*/*/py*.json")
    )
    each = f"{1000 * result.seconds / symbols:.2f} | {1024 * result.largest_mb / symbols:.0f}"
    print(
        f"| {title} | {symbols:,} | {result.seconds:.1f} | {result.largest_mb:.0f} | {each} |",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        few, many = (generated(scratch / f"releases-{n}", n, 30) for n in (14, 140))
        print(
            "\n| Releases | Seconds | Coordinator, MB | Largest process, MB |\n"
            + "| --- " * 4
            + "|"
        )
        rows = [(r.seconds, r.own_mb, r.largest_mb) for r in (few, many)]
        for title, row in zip(("14", "140"), rows, strict=True):
            print(f"| {title} | {' | '.join(f'{value:.1f}' for value in row)} |")
        print(f"| Ratio | {' | '.join(f'{b / a:.2f}' for a, b in zip(*rows, strict=True))} |")
        print(
            "\n| One release | Symbols | Seconds | Largest process, "
            "MB | ms a symbol | kB a symbol |\n" + "| --- " * 6 + "|"
        )
        for modules in (100, 1000):
            folder = scratch / f"modules-{modules}"
            describe_size("Generated", generated(folder, 1, modules), folder)
        for library in LIBRARIES:
            pinned = newest(library, scratch)
            run(scratch / "warm-up", pinned, "--as-of", AS_OF)
            describe_size(
                pinned.replace("==", " "),
                run(scratch / library, pinned, "--as-of", AS_OF),
                scratch / library,
            )


if __name__ == "__main__":
    main()
