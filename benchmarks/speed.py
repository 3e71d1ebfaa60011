"""apiwitness beside griffe and a plain nox matrix. Linux only; run it on an idle machine.

The tools take turns in each round, since a shared machine's speed drifts. A ratio is taken within
a round, and the table gives the median and the range over the rounds. Downloads are cached for
all three tools, and nothing else is warm.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import measuring
import tomli_w
from growth import CORES
from measuring import APIWITNESS, ROOT, environment

Times = dict[str, float]

RUN = [*APIWITNESS, "run", "--format", "json"]
# Each piece of work, and the one that it is a ratio of.
ROWS = (
    ("griffe, the upgrades", None),
    ("Plain serial nox matrix", None),
    ("Empty store, without the probe", "griffe, the upgrades"),
    ("Empty store, without the probe", "Plain serial nox matrix"),
    ("Empty store", "griffe, the upgrades"),
    ("Empty store", "Plain serial nox matrix"),
    ("Nothing new", "Empty store"),
    ("One new release", "Empty store"),
    ("griffe, the last pair", None),
    ("diff, the last pair", "griffe, the last pair"),
    ("diff, never compared before", "griffe, the last pair"),
    ("Only the imports", "griffe, the upgrades"),
)
# Watching would take time from a tool that uses every core, and none from one that does not.
measure = partial(measuring.measure, watches_memory=False)


class Contest:
    """The tools, on the releases that this repository's configuration names."""

    def __init__(self, downloads: Path) -> None:
        """Fill the download caches, unless an earlier contest with that folder has."""
        self.downloads = downloads
        self.digests: list[str] = []
        report = downloads / "report.json"
        if not report.exists():
            with tempfile.TemporaryDirectory() as scratch:
                output = measure(RUN, environment(Path(scratch))).output
            (downloads / "griffe").mkdir(parents=True, exist_ok=True)
            report.write_text(output, encoding="utf-8")
        package = json.loads(report.read_bytes())["packages"][0]
        self.name, self.stem = package["name"], package["requirement"].partition(">")[0]
        self.versions = [release["version"] for release in package["releases"]]
        if len(list(downloads.glob("griffe/*==*"))) < len(self.versions):
            self.griffe(downloads)

    def griffe(self, folder: Path) -> Times:
        """griffe checks each upgrade."""
        variables = environment(folder, XDG_CACHE_HOME=str(self.downloads))
        check = [sys.executable, "-m", "griffe", "check", self.name]
        upgrades = [
            measure([*check, "-a", f"=={old}", "-b", f"=={new}"], variables, folder, (0, 1)).seconds
            for old, new in pairwise(self.versions)
        ]
        return {"griffe, the upgrades": sum(upgrades), "griffe, the last pair": upgrades[-1]}

    def without_probe(self, folder: Path) -> Times:
        """A first run with no probe. Neither peer has one, and it imports the release once more."""
        config = tomllib.loads((ROOT / "apiwitness.toml").read_text(encoding="utf-8"))
        (folder / "apiwitness.toml").write_text(
            tomli_w.dumps({**config, "probes": []}), encoding="utf-8"
        )
        return {"Empty store, without the probe": self._run(environment(folder), folder)}

    def first_run(self, folder: Path) -> Times:
        """A first run, then a second, and then `diff`."""
        variables = environment(folder)
        diff = [*APIWITNESS, "diff", f"{self.name}=={self.versions[-2]}", self.versions[-1]]
        times = {
            "Empty store": self._run(variables),
            "Nothing new": self._run(variables),
            "diff, the last pair": measure(diff, variables, codes=(0, 1)).seconds,
        }
        shutil.rmtree(folder / "cache")
        times["diff, never compared before"] = measure(diff, variables, codes=(0, 1)).seconds
        return times

    def new_release(self, folder: Path) -> Times:
        """A run whose store and cache have seen every release but the newest."""
        variables = environment(folder)
        measure([*RUN, f"{self.stem}>={self.versions[0]},<{self.versions[-1]}"], variables)
        return {"One new release": self._run(variables)}

    def plain(self, folder: Path) -> Times:
        """The plain matrix, and then its imports again."""
        requirements = " ".join(f"{self.stem}=={version}" for version in self.versions)
        variables = environment(folder, REQUIREMENTS=requirements, MODULE=self.name)
        plain = ROOT / "benchmarks/plain"
        matrix = measure(
            [sys.executable, "-m", "nox", "-f", str(plain / "noxfile.py"), "--envdir", str(folder)],
            variables,
        )
        # Its environments are now installed and compiled, which leaves the releases' own code.
        imports = [
            [str(python), str(plain / "naive_dump.py"), self.name, str(python.parent / "dump")]
            for python in folder.glob("*/bin/python")
        ]
        began = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda command: measure(command, variables), imports))
        return {
            "Plain serial nox matrix": matrix.seconds,
            "Only the imports": time.perf_counter() - began,
        }

    def _run(self, variables: dict[str, str], cwd: Path = ROOT) -> float:
        result = measure(RUN, variables, cwd)
        digests = [r["digest"] for r in json.loads(result.output)["packages"][0]["releases"]]
        self.digests = self.digests or digests
        if digests != self.digests:
            raise SystemExit("Two runs gave different digests. Did a dependency just move?")
        if len(digests) != len(self.versions) or not all(digests):
            raise SystemExit(f"The releases are not those of {self.downloads}. Delete that folder.")
        return result.seconds


PARTS: dict[str, Callable[[Contest, Path], Times]] = {
    "plain": Contest.plain,
    "without-probe": Contest.without_probe,
    "griffe": Contest.griffe,
    "first-run": Contest.first_run,
    "new-release": Contest.new_release,
}


def one_round(contest: Contest, parts: list[str]) -> Times:
    """The times of those parts, each in an empty folder."""
    times: Times = {}
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            found = PARTS[part](contest, Path(folder))
        for work, seconds in found.items():
            print(f"{work}: {seconds:.1f} s", file=sys.stderr)
        times.update(found)
    return times


def print_table(rounds: list[Times]) -> None:
    """The rows of all that was measured."""
    print("| Work | Seconds | Ratio | Range | Of |\n" + "| --- " * 5 + "|")
    measured = ((w, peer if peer in rounds[0] else None) for w, peer in ROWS if w in rounds[0])
    for work, peer in dict.fromkeys(measured):
        cells = [work, f"{statistics.median(times[work] for times in rounds):.1f}", "", "", ""]
        if peer:
            ratios = [times[work] / times[peer] for times in rounds]
            spread = f"{min(ratios):.3f} to {max(ratios):.3f}" if rounds[1:] else ""
            cells[2:] = [f"{statistics.median(ratios):.3f}", spread, peer]
        elif any(other == work and of in rounds[0] for other, of in ROWS):
            continue
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--downloads", type=Path, help="keeps griffe's, and spares the warm-up")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest((options.downloads or Path(scratch)).resolve())
        rounds = [one_round(contest, options.only) for _ in range(options.rounds)]
    print(
        f"{contest.name}, {len(contest.versions)} releases, {CORES} cores, {len(rounds)} rounds\n"
    )
    print_table(rounds)


if __name__ == "__main__":
    main()
