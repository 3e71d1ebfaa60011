"""However a command is stopped, it ends, and so does all that it started."""

import signal
import subprocess
import sys

import pytest

from tests.support.waiting import wait_for

# A worker that never looks up from its work, beside a child that will not be asked to stop.
STUBBORN = """
import os, pathlib, threading, time
from apiwitness.cli.interrupts import interruptible
from apiwitness.support import processes
from apiwitness.support.parallel import threads

def work():
    with processes.started(["sh", "-c", "trap '' TERM; echo ready; sleep 600 & sleep 600"]):
        time.sleep(600)

with interruptible(), threads(1) as pool:
    pool.submit(work).result()
"""


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_work_that_will_not_stop_is_cut_short(project, number, code):
    command = [sys.executable, "-c", STUBBORN]
    with subprocess.Popen(command, env=project.env, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        wait_for(lambda: len(project.processes()) >= 3)
        process.send_signal(number)
        assert process.wait(60) == code
    wait_for(lambda: not project.processes())


def test_the_users_command_does_not_outlive_a_killed_check(project):
    project.wheel("lib", "1.0", "")
    mark = project.base / "running"
    script = f"sleep 1; touch {mark}; sleep 600"  # its guard starts just after it does
    command = project.command("check", "--against", "lib", "--command", script)
    project.cli("run", "lib")
    with subprocess.Popen(command, cwd=project.folder, env=project.env) as process:
        wait_for(mark.exists)
        process.kill()
    wait_for(lambda: not project.processes())
