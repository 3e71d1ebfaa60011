"""How long a command that hangs is waited for."""

from apiwitness.execution.hangs import Hangs
from apiwitness.execution.results import Run
from apiwitness.execution.runner import Runner
from apiwitness.manifests.config.settings import Command

LIMIT = 3600


class Timed(Runner):
    """Its command takes so long, and nobody has to wait."""

    def __init__(self, takes):
        self.command, self.label, self.runs = Command("pytest"), str(takes), []
        self.takes, self.seconds, self.waited = takes, LIMIT, 0

    def at_least(self, times):
        if not self.runs:
            self.waited = min(self.takes, self.seconds)
            late = {"timed_out": True, "obstacle": "it hung"}
            ending = late if self.takes > self.seconds else {"code": 0}
            self.runs = [Run("pytest", self.label, seconds=self.waited, **ending)]
        return self.runs


def started(*times):
    hangs, runners = Hangs(), list(map(Timed, times))
    for runner in runners:
        hangs.start(runner)
    return runners


def test_the_whole_limit_is_waited_out_once_and_a_slow_release_gets_it():
    runners = started(2, 100, 9999, 9999, 500)
    assert [runner.waited for runner in runners] == [2, 100, LIMIT, 1030, 500]


def test_a_command_that_hangs_everywhere_is_not_started_a_third_time():
    *tried, spared = started(9999, 9999, 9999)
    assert ([runner.waited for runner in tried], spared.waited) == ([LIMIT, LIMIT], 0)
    assert "was not started" in spared.first.obstacle
