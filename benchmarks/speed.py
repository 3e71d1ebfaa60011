"""apiwitness beside griffe and a plain nox matrix. Linux only; run it on an idle machine.

    python benchmarks/speed.py [ROUNDS]

The tools take turns in each round, since a shared machine's speed drifts. A ratio is taken within
a round, and the table gives the median and the range over the rounds. Downloads are cached for
all three tools, and nothing else is warm.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import growth
import tomli_w
from measuring import APIWITNESS, ROOT, environment, measure

RUN = [*APIWITNESS, "run", "--format", "json"]
ROWS = (
    ("griffe, the upgrades", None, None),
    ("Plain serial nox matrix", None, None),
    ("Empty store", "griffe, the upgrades", 1.0),
    ("Empty store", "Plain serial nox matrix", 0.45),
    ("Empty store, without the probe", "griffe, the upgrades", None),
    ("Empty store, without the probe", "Plain serial nox matrix", None),
    ("Nothing new", "Empty store", 0.1),
    ("One new release", "Empty store", 0.2),
    ("griffe, the last pair", None, None),
    ("diff, the last pair", "griffe, the last pair", 0.2),
    ("diff, never compared before", "griffe, the last pair", 0.2),
    ("Floor: only the imports", "griffe, the upgrades", None),
)


class Contest:
    def __init__(self, scratch: Path) -> None:
        """Fill the download caches."""
        self.scratch = scratch
        (scratch / "griffe").mkdir()
        package = json.loads(measure(RUN, environment(scratch / "warm-up")).output)["packages"][0]
        self.name, self.stem = package["name"], package["requirement"].partition(">")[0]
        self.versions = [release["version"] for release in package["releases"]]
        self.digests = [release["digest"] for release in package["releases"]]
        self.griffe()

    def round(self, folder: Path) -> dict[str, float]:
        times = self.plain(folder / "nox")
        times.update(self.without_probes(folder / "bare"))
        upgrades = self.griffe()
        times.update({"griffe, the upgrades": sum(upgrades), "griffe, the last pair": upgrades[-1]})
        times.update(self.ours(folder))
        shutil.rmtree(folder)
        return times

    def griffe(self) -> list[float]:
        variables = environment(self.scratch, XDG_CACHE_HOME=str(self.scratch))
        return [
            measure(
                [
                    sys.executable,
                    "-m",
                    "griffe",
                    "check",
                    self.name,
                    "-a",
                    f"=={old}",
                    "-b",
                    f"=={new}",
                ],
                variables,
                self.scratch,
                (0, 1),
            ).seconds
            for old, new in pairwise(self.versions)
        ]

    def ours(self, folder: Path) -> dict[str, float]:
        variables = environment(folder / "all")
        first = measure(RUN, variables)
        if [
            r["digest"] for r in json.loads(first.output)["packages"][0]["releases"]
        ] != self.digests:
            raise SystemExit("Two runs gave different digests. Did a dependency just move?")
        diff = [*APIWITNESS, "diff", f"{self.name}=={self.versions[-2]}", self.versions[-1]]
        times = {
            "Empty store": first.seconds,
            "Nothing new": measure(RUN, variables).seconds,
            "diff, the last pair": measure(diff, variables, codes=(0, 1)).seconds,
        }
        shutil.rmtree(folder / "all/cache")
        times["diff, never compared before"] = measure(diff, variables, codes=(0, 1)).seconds
        # Last night's store and cache have never seen the newest release.
        variables = environment(folder / "yesterday")
        measure([*RUN, f"{self.stem}>={self.versions[0]},<{self.versions[-1]}"], variables)
        return {**times, "One new release": measure(RUN, variables).seconds}

    def without_probes(self, folder: Path) -> dict[str, float]:
        """Neither peer runs one, and each imports the release once more."""
        config = tomllib.loads((ROOT / "apiwitness.toml").read_text(encoding="utf-8"))
        folder.mkdir()
        (folder / "apiwitness.toml").write_text(
            tomli_w.dumps({**config, "probes": []}), encoding="utf-8"
        )
        return {"Empty store, without the probe": measure(RUN, environment(folder), folder).seconds}

    def plain(self, folder: Path) -> dict[str, float]:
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
        with ThreadPoolExecutor(growth.CORES) as pool:
            list(pool.map(lambda command: measure(command, variables), imports))
        return {
            "Plain serial nox matrix": matrix.seconds,
            "Floor: only the imports": time.perf_counter() - began,
        }


def main(rounds: str = "3") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(Path(scratch))
        results = [contest.round(Path(scratch, "round")) for _ in range(int(rounds))]
    print(
        f"{contest.name}, {len(contest.versions)} releases, {growth.CORES} cores, {rounds} rounds\n"
    )
    print("| Work | Seconds | Ratio | Range | Of | Target |\n" + "| --- " * 6 + "|")
    for work, peer, target in ROWS:
        cells = [work, f"{statistics.median(times[work] for times in results):.1f}", "", "", "", ""]
        if peer:
            ratios = [times[work] / times[peer] for times in results]
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            cells[2:] = [f"{statistics.median(ratios):.2f}", spread, peer, str(target or "")]
        print(f"| {' | '.join(cells)} |", flush=True)
    growth.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
