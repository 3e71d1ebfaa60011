"""What the recorder costs: time and memory of a recorded run against a plain one.

    python benchmarks/recording.py --suite FOLDER VENV 'pytest -q tests' [--pymolt PROGRAM]

`--suite` can be repeated. Each virtual environment holds what its suite needs. The first
suite is also run ten times as long.
"""

import argparse
import os
import shlex
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import ROOT, Measured, measure

sys.path.append(str(ROOT))
from apiwitness.analysis.reading.discovery import role_of

TIMES = 3
LONGER = 10


def run(project: Path, venv: Path, command: list[str], is_recorded: bool, copies: int) -> Measured:
    """One run in a new copy of the project, which has no bytecode, as in `upgrade`."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, results, hooks = (Path(scratch).resolve() / name for name in ("copy", "out", "hooks"))
        shutil.copytree(project, copy, ignore=shutil.ignore_patterns("__pycache__", ".git"))
        for test in list(copy.rglob("test_*.py")):
            for number in range(1, copies):
                shutil.copy(test, test.with_stem(f"{test.stem}_{number}"))
        results.mkdir()
        hooks.mkdir()
        variables = {
            "PATH": f"{venv / 'bin'}:{os.defpath}",
            "HOME": scratch,
            "LANG": "C.UTF-8",
            "PYTHONPATH": os.pathsep.join(map(str, [hooks, copy / "src", copy])),
        }
        if is_recorded:
            (hooks / "_reporting").symlink_to(ROOT / "introspect/reporting")
            (hooks / "sitecustomize.py").write_text("__import__('_reporting').start()")
            fields = ["", f"{copy}/", ""]
            for file in copy.rglob("*.py"):
                fields += [str(file), file.relative_to(copy).as_posix(), role_of(file, copy)]
            (results / "files").write_text("\0".join(fields))
            variables |= dict.fromkeys(["APIWITNESS_RESULTS", "APIWITNESS_RECORDING"], str(results))
        return measure(command, variables, cwd=copy, codes=(0, 1))


def report(name: str, project: Path, venv: Path, line: str, peer: Path | None, copies: int) -> None:
    command = shlex.split(line)
    ways = {"plain": (command, False), "recorded": (command, True)}
    if peer:
        ways["PyMolt"] = (
            [
                str(peer),
                "contract",
                "capture",
                "--when",
                "baseline",
                "--mode",
                "tests",
                "--",
                *command,
            ],
            False,
        )
    rounds = [
        {way: run(project, venv, *how, copies) for way, how in ways.items()}
        for _ in range(TIMES if copies == 1 else 1)
    ]
    base = None
    for way in ways:
        seconds = statistics.median(each[way].cpu_seconds for each in rounds)
        megabytes = statistics.median(each[way].largest_mb for each in rounds)
        base = base or (seconds, megabytes)
        last = next(
            (text for text in reversed(rounds[0][way].output.splitlines()) if " passed" in text), ""
        )
        print(
            f"| {name} | {way} | {seconds:.1f} s ({seconds / base[0]:.2f}×) "
            f"| {megabytes:.0f} MB ({megabytes / base[1]:.2f}×) | {last.partition(' in ')[0]} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs=3, action="append", required=True)
    parser.add_argument("--pymolt", type=Path)
    options = parser.parse_args()
    suites = [
        (Path(folder).resolve(), Path(venv).absolute(), line)
        for folder, venv, line in options.suite
    ]
    print("| Suite | Run | CPU time | Memory | Tests |\n| --- | --- | --- | --- | --- |")
    for suite in suites:
        report(suite[0].name, *suite, options.pymolt, 1)
    report(f"{suites[0][0].name}, {LONGER} times", *suites[0], None, LONGER)


if __name__ == "__main__":
    main()
