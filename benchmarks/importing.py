"""What importing the project adds to `upgrade`: `importing.py [PROJECT…]`.

The projects and their two environments are those of `upgrading.py`. By hand, one Python process
imports every module, in an environment that is installed and compiled already, on one side and then
on the other. What we add is `upgrade --rerun` less `upgrade --no-run`, with snapshots stored. The
budget is twice the CPU time by hand, plus a second.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measuring import Measured, environment, measure
from upgrading import ENDS, PROJECTS, UPGRADE, prepare

ROUNDS = 3
BY_HAND = """
import contextlib, importlib, sys
names, sys.argv[1:] = sys.argv[1:], []
for name in names:
    with contextlib.suppress(Exception, SystemExit):
        importlib.import_module(name)
"""


def modules_of(project: Path) -> list[str]:
    """All but `__main__`."""
    files = (path.relative_to(project).with_suffix("") for path in sorted(project.rglob("*.py")))
    return [".".join(f.parts).removesuffix(".__init__") for f in files if f.name != "__main__"]


def by_hand(folder: Path, end: str) -> Measured:
    """Import the modules on one side."""
    command = [str(folder / end / "bin/python"), "-c", BY_HAND, *modules_of(folder / "project")]
    return measure(command, environment(folder), folder / "project", watches_memory=False)


def upgrade(folder: Path, *options: str) -> Measured:
    """One run without the type checker, whose time would only add noise."""
    command, project = [*UPGRADE, "--no-checker", *options], folder / "project"
    done = measure(command, environment(folder), project, (0, 1), watches_memory=False)
    if failed := [
        text for text in json.loads(done.output)["not_checked"] if "not imported" in text
    ]:
        raise SystemExit(failed[0])
    return done


def compare(name: str, folder: Path) -> bool:
    """Print one project's row, and return whether it keeps to the budget."""
    prepare(name, folder)
    steps: dict[str, Callable[[], Measured]] = {
        **{end: partial(by_hand, folder, end) for end in ENDS},
        "reading": lambda: upgrade(folder, "--no-run"),
        "importing": lambda: upgrade(folder, "--rerun"),
        "remembered": lambda: upgrade(folder),
    }
    # The first round fills the store and compiles. Of the rest, the fastest has the least noise.
    rounds = [{step: run() for step, run in steps.items()} for _ in range(ROUNDS + 1)][1:]
    best = {step: min(runs[step].cpu_seconds for runs in rounds) for step in steps}
    hand = sum(best[end] for end in ENDS)
    added, again = (best[step] - best["reading"] for step in ("importing", "remembered"))
    figures = " | ".join(f"{value:.2f}" for value in (hand, 2 * hand + 1, added, again))
    print(f"| {name} | {len(modules_of(folder / 'project'))} | {figures} |", flush=True)
    return added <= 2 * hand + 1


def main(names: list[str]) -> None:
    """Measure the projects that are named, or all. Exit with 1 if one is over the budget."""
    if set(names) - PROJECTS.keys():
        raise SystemExit(f"The projects are {', '.join(PROJECTS)}.")
    print("| Project | Modules | CPU seconds by hand | Budget | Added | Added when remembered |")
    print("| --- " * 6 + "|")
    results = []
    for name in names or PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            results.append(compare(name, Path(folder)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main(sys.argv[1:])
