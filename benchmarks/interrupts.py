"""Interrupt the writing of a large fix at random moments, and look at what is left.

Each run is a forked child with the command line's own signal handling and write path.
"""

import argparse
import faulthandler
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NoReturn

from apiwitness.cli.interrupts import interruptible
from apiwitness.support.transaction import Change, Transaction, writes

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
HANG_SECONDS = 120


def write(changes: list[Change], base: Path, pipe: int, stays: bool) -> NoReturn:
    """Be the child. It `stays` until it is stopped, as if it had a long report to print."""
    os.dup2(pipe, 2)
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=2)
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    try:
        with interruptible(["--fix"]):
            os.write(2, b"ready\n")
            Transaction(base / "project", base / "cache").write(changes)
            while stays:
                time.sleep(0.05)
    finally:
        os._exit(0)


def run(changes: list[Change], base: Path, pauses: list[tuple[float, int]]) -> tuple[str, float]:
    """Send each signal after its pause. Returns what is left, and how long the child then took."""
    for change in changes:
        with open(os.open(change.path, os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.truncate(file.write(change.old or b""))  # emptying it first is slow on ext4
    reading, writing = os.pipe()
    if not (child := os.fork()):
        write(changes, base, writing, stays=bool(pauses))
    os.close(writing)
    with open(reading) as messages:
        messages.readline()
        start, sent_midway = time.monotonic(), False
        for pause, number in pauses:
            time.sleep(pause)
            sent_midway = sent_midway or any(base.glob("cache/*/*.json"))
            os.kill(child, number)
            start = time.monotonic()
        said = messages.read()
    code, seconds = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), time.monotonic() - start
    states = {{c.old: "old", c.new: "new"}.get(c.path.read_bytes(), "torn") for c in changes}
    left = {path for path in base.rglob("*") if path.is_file() and path.suffix != ".lock"}
    if left - {change.path for change in changes}:
        return "WRONG: a stray file", seconds
    if states == {"new"} and code == 130 and said.startswith("Interrupted. All the edits"):
        return f"all written, stopped {'during' if sent_midway else 'around'} the write", seconds
    if states == {"old"} and code == 130 and said == f"Interrupted. {writes.NONE}\n":
        return "none written", seconds
    return f"WRONG: {sorted(states)}, exit {code}, {said!r}", seconds


def main() -> int:
    """Print how the runs ended. The exit code is 1 if any went wrong."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=800)
    parser.add_argument("--times", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, endings = random.Random(options.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        base, changes = Path(name), []
        (base / "project").mkdir()
        for at in range(options.files):
            old = b"import lib\n" + b"lib.product(1)\n" * chance.randint(1, 400)
            new = old.replace(b"product", chance.choice([b"prod", b"multiplied"]))
            changes.append(Change(base / "project" / f"m{at}.py", old, new))
        seconds, longest = run(changes, base, [])[1], 0.0
        for _ in range(options.times):
            # Early moments are favoured, since the files change before the slow wait for the disk.
            first = seconds * chance.random() ** 3
            pauses = [first, *(chance.random() / 100 for _ in range(chance.randrange(3)))]
            ending, waited = run(changes, base, [(p, chance.choice(SIGNALS)) for p in pauses])
            endings[ending] += 1
            longest = max(longest, waited)
    for ending, times in endings.most_common():
        print(f"{times:4} {ending}")
    wrong = sum(times for ending, times in endings.items() if ending.startswith("WRONG"))
    print(f"{wrong} of {options.times} runs went wrong.")
    print(f"A whole write took {seconds:.2f} s. The longest wait after a signal: {longest:.2f} s.")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
