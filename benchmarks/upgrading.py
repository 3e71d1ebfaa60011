"""`upgrade` beside basedpyright in both environments: `upgrading.py [PROJECT…]`.

A project is the code in a published wheel. Its environments are its dependencies as of two dates.
The peer makes both environments with uv and then checks the code in each, one after the other.
Comparing its two lists of errors is not timed. Downloads are cached for both tools. `upgrade`
imports the project, as it does by default, and runs again after a function is added to one file.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from measuring import APIWITNESS, Measured, environment, measure

from apiwitness.environments.uv import uv_program

PROJECTS = {
    "datasette": ("0.65.1", "2024-12-01T00:00:00Z"),
    "llm": ("0.26", "2025-06-01T00:00:00Z"),
    "mkdocs": ("1.6.0", "2024-05-01T00:00:00Z"),
    "django-oauth-toolkit": ("2.4.0", "2024-06-01T00:00:00Z"),
    "formulaic": ("1.0.2", "2024-08-01T00:00:00Z"),
    "imbalanced-learn": ("0.12.3", "2024-06-01T00:00:00Z"),
}
"""Each one's release, and the date of its old environment."""
NEW_DATE = "2026-06-01T00:00:00Z"
ENDS = ("old", "new")
EDIT = "\n\ndef added_later(path):\n    return sorted(open(path).read().splitlines())\n"
UPGRADE = [*APIWITNESS, "upgrade", "--from", "../old.txt", "--to", "../new.txt", "--format", "json"]


def uv(folder: Path, *arguments: str) -> Measured:
    """Run uv for the Python that runs the benchmark, unless the arguments name another."""
    env = environment(folder, UV_PYTHON=sys.executable)
    return measure([uv_program(), "--quiet", *arguments], env, folder)


def prepare(name: str, folder: Path) -> None:
    """Unpack the project, write the pins of both ends, and download what they name."""
    version, old_date = PROJECTS[name]
    uv(folder, "pip", "install", f"{name}=={version}", "--no-deps", "--target", "project")
    (own,) = distributions(path=[str(folder / "project")])
    needed = [line for line in own.requires or () if "extra ==" not in line]
    (folder / "needed.in").write_text("\n".join(needed), encoding="utf-8")
    (folder / "project/pyrightconfig.json").write_text('{"typeCheckingMode": "standard"}')
    for end, date in zip(ENDS, (old_date, NEW_DATE), strict=True):
        uv(folder, "pip", "compile", "needed.in", "--exclude-newer", date, "-o", f"{end}.txt")
    list(install_both(folder))


def install_both(folder: Path) -> Iterator[Measured]:
    """The first half of the peer's work."""
    for end in ENDS:
        yield uv(folder, "venv", "--clear", end)
        yield uv(folder, "pip", "install", "--python", end, "-r", f"{end}.txt")


def check_both(folder: Path) -> Iterator[Measured]:
    """The second half."""
    for end in ENDS:
        command = [sys.executable, "-m", "basedpyright", "--outputjson"]
        command += ["--pythonpath", str(folder / end / "bin/python")]
        done = measure(command, environment(folder), folder / "project", codes=(0, 1))
        if not json.loads(done.output)["summary"]["filesAnalyzed"]:
            raise SystemExit(f"basedpyright found no file to check in {folder}.")
        yield done


def upgrade(folder: Path) -> Measured:
    """One run, which must have had its type checker."""
    done = measure(UPGRADE, environment(folder), folder / "project", codes=(0, 1, 3))
    if failed := [note for note in json.loads(done.output)["notes"] if "type checker" in note]:
        raise SystemExit(failed[0])
    return done


def edit(project: Path) -> None:
    """Add a function at the end of its largest module."""
    largest = max(project.rglob("*.py"), key=lambda path: path.stat().st_size)
    text = largest.read_text(encoding="utf-8")
    largest.unlink()  # it may be a hard link into uv's cache
    largest.write_text(text + EDIT, encoding="utf-8")


def compare(name: str, folder: Path) -> None:
    """Print the table for one project."""
    prepare(name, folder)
    installing, checking = list(install_both(folder)), list(check_both(folder))
    empty = upgrade(folder)
    edit(folder / "project")
    again = upgrade(folder)
    report = json.loads(empty.output)
    if json.loads(again.output)["findings"] != report["findings"]:
        raise SystemExit(f"The second run had other findings for {name}.")
    changed = [package for package in report["packages"] if package["changed"]]
    print(
        f"\n{name} {PROJECTS[name][0]}: {len(changed)} imported packages change, "
        f"{sum(package['uses'] for package in changed):,} uses, {report['verdict']}\n"
    )
    print("| Work | Seconds | Ratio | CPU seconds | Ratio | Peak MB |\n" + "| --- " * 6 + "|")
    peer = [*installing, *checking]
    print_row("uv and basedpyright, both ends", peer, peer)
    print_row("basedpyright alone, both ends", checking, peer)
    print_row("`upgrade`, empty store and cache", [empty], peer)
    print_row("`upgrade` again, after an edit", [again], peer)


def print_row(label: str, runs: list[Measured], peer: list[Measured]) -> None:
    """The time of some runs together, as a ratio to the peer's, and the most memory of any."""
    cells = [label]
    for clock in ("seconds", "cpu_seconds"):
        own, theirs = (sum(getattr(run, clock) for run in side) for side in (runs, peer))
        cells += [f"{own:.1f}", f"{own / theirs:.2f}"]
    print(f"| {' | '.join(cells)} | {max(run.total_mb for run in runs):,.0f} |", flush=True)


def main(names: list[str]) -> None:
    """Measure the projects that are named, or all."""
    if set(names) - PROJECTS.keys():
        raise SystemExit(f"The projects are {', '.join(PROJECTS)}.")
    for name in names or PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
