"""Jobs of several threads share the cores."""

import threading
import time

from apiwitness.snapshots.matrix.cores import Cores
from apiwitness.support.parallel import threads, together


def test_a_job_is_told_of_an_idle_core_only_while_there_is_one(tmp_path):
    cores, first, second = Cores(2), tmp_path / "first", tmp_path / "second"
    with cores.one(1, first):
        assert first.exists()
        with cores.one(1, second):
            assert not (first.exists() or second.exists())
        assert first.exists()


def test_the_largest_waiting_job_gets_the_next_core(tmp_path):
    cores, order = Cores(1), []

    def job(size):
        with cores.one(size, tmp_path / str(size)):
            order.append(size)

    with threads(3) as pool, cores.one(0, tmp_path / "running"):
        for size in (1, 3, 2):
            pool.submit(job, size)
        while len(cores._waiting) < 3:
            time.sleep(0.01)
    assert order == [3, 2, 1]


def test_threads_share_the_cores_of_the_block_that_starts_them():
    cores, seen, both = Cores(2), [], threading.Barrier(2, timeout=30)
    with cores.shared():
        together([lambda: seen.append((both.wait(), Cores.of(2))[1])] * 2, workers=2)
    assert seen == [cores, cores]
    assert Cores.of(2) is not cores
