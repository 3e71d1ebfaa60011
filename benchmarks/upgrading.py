"""`upgrade` beside basedpyright in both environments: `upgrading.py [PROJECT…]`.

A project is the code in a published wheel. Its environments are its dependencies as of two dates.
The peer makes both environments with uv and then checks the code in each, one after the other.
Comparing its two lists of errors is not timed. Downloads are cached for both tools.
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
}
"""Each one's release, and the date of its old environment."""
NEW_DATE = "2026-06-01T00:00:00Z"
ENDS = ("old", "new")
STORED_ROUNDS = 3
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
    """One run, which must reach a verdict with its type checker."""
    done = measure(UPGRADE, environment(folder), folder / "project", codes=(0, 1))
    if failed := [note for note in json.loads(done.output)["notes"] if "type checker" in note]:
        raise SystemExit(failed[0])
    return done


def compare(name: str, folder: Path) -> None:
    """Print the table for one project."""
    prepare(name, folder)
    installing, checking = list(install_both(folder)), list(check_both(folder))
    empty = upgrade(folder)
    stored = sorted((upgrade(folder) for _ in range(STORED_ROUNDS)), key=lambda run: run.seconds)
    report = json.loads(empty.output)
    if any(json.loads(run.output) != report for run in stored):
        raise SystemExit(f"Stored snapshots gave another answer for {name}.")
    changed = [package for package in report["packages"] if package["changed"]]
    print(
        f"\n{name} {PROJECTS[name][0]}: {len(changed)} imported packages change, "
        f"{sum(package['uses'] for package in changed):,} uses, {report['verdict']}\n"
    )
    print("| Work | Seconds | Ratio | CPU seconds | Ratio | Peak MB |\n" + "| --- " * 6 + "|")
    peer = [*installing, *checking]
    print_row("uv and basedpyright, both ends", peer, peer)
    print_row("basedpyright alone, both ends", checking, peer)
    print_row("`upgrade`, snapshots stored", [stored[STORED_ROUNDS // 2]], peer)
    print_row("`upgrade`, empty store and cache", [empty], peer)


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
