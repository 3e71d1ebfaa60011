"""A failure stops the work that it is part of, and no other."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from apiwitness.support import processes
from apiwitness.support.parallel import in_parallel, meanwhile
from apiwitness.support.progress import Progress

WAITS = """
import os, sys, time
open(sys.argv[1], "w").write(str(os.getpid()))
while not os.path.exists("go"):
    time.sleep(0.01)
"""


def test_a_failure_ends_its_own_children_and_nobody_elses(tmp_path):
    def child(name):
        command = [sys.executable, "-c", WAITS, name]
        return processes.run(command, seconds=60, cwd=tmp_path, env=os.environ)

    def nested(name):
        with meanwhile(lambda: child(name)) as future:
            return future.result()

    def fail(_):
        files = [tmp_path / "own", tmp_path / "other"]
        while not all(file.exists() and file.read_text() for file in files):
            time.sleep(0.01)
        raise ValueError

    def both(*works):
        return in_parallel(lambda pair: pair[0](pair[1]), works, 2, Progress(), "", str)

    with ThreadPoolExecutor(1) as elsewhere:
        other = elsewhere.submit(both, (child, "other"))
        with pytest.raises(ValueError):
            both((fail, ""), (nested, "own"))
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "own").read_text()), 0)
        (tmp_path / "go").touch()
        assert [finished.code for finished in other.result()] == [0]
