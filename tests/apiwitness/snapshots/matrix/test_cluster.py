"""A real Dask scheduler and two worker processes, on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.project import Project
from tests.support.waiting import wait_for
from tests.support.wheels import write_buildable

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
CONFIG = """
[[packages]]
requirement = "lib"
claims = ["lib.f1"]
probes = [{ name = "answer", code = "import lib; lib.ANSWER" }]
[[packages]]
requirement = "other[fast]"
"""


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.scheduler, self.workers = None, {}

    def ensure(self, workers):
        """Start what no test has started yet, or an earlier one killed."""
        if self.scheduler is None or self.scheduler.poll() is not None:
            for worker in self.workers.values():
                worker.kill()
                worker.wait()
            file = self.folder / "scheduler.json"
            file.unlink(missing_ok=True)
            self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
            text = wait_for(lambda: file.exists() and file.read_text())
            self.address = json.loads(text)["address"]
        while sum(worker.poll() is None for worker in self.workers.values()) < workers:
            self.add_worker(f"worker-{len(self.workers)}")

    def start(self, *arguments, **variables):
        process = subprocess.Popen(
            [*DASK, *map(str, arguments), *LOOPBACK],
            cwd=self.folder,
            env={**os.environ, **variables},
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def add_worker(self, name):
        home = self.folder / name
        places = {
            variable: str(home / variable)
            for variable in ("APIWITNESS_CACHE", "APIWITNESS_STORE", "UV_CACHE_DIR")
        }
        self.workers[home] = self.start(
            "worker",
            self.address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--local-directory",
            home,
            **places,
        )

    def busy_worker(self):
        return next(
            (
                home
                for home, worker in self.workers.items()
                if worker.poll() is None and any(home.glob("APIWITNESS_CACHE/work/*/box/journal"))
            ),
            None,
        )


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster, project, index):
    for number in range(3):
        index.add(
            "lib",
            f"1.{number}",
            f"import time; time.sleep(0.2)\nANSWER = {number}\ndef f{number % 2}(): ...",
        )
    index.add("other", "1.0", "def g(): ...", requires=['lib; extra == "fast"'], extras=["fast"])
    index.add("other", "2.0", "", requires=["missing"])
    project.write("apiwitness.toml", CONFIG)
    return shared_cluster


def start_run(project, cluster):
    command = project.command("run", "--scheduler", cluster.address, "--format", "json")
    return subprocess.Popen(
        command,
        cwd=project.folder,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def rows(report):
    return [(package["window"], package["releases"]) for package in report["packages"]]


@pytest.mark.slow
def test_the_digests_are_a_local_runs_though_a_worker_is_killed_midway(
    project, cluster, index, tmp_path
):
    cluster.ensure(workers=2)
    with start_run(project, cluster) as run:
        wait_for(lambda: any(project.store.glob("*/*/py*.json")))
        victim = wait_for(cluster.busy_worker)
        cluster.workers[victim].kill()
        output, errors = run.communicate(timeout=120)
    assert (run.returncode, "Traceback" in errors) == (0, False), errors
    report = json.loads(output)
    assert [[row["state"] for row in releases] for _, releases in rows(report)] == [
        ["ok"] * 3,
        ["ok", "install-failed"],
    ]

    local = Project(tmp_path / "local")
    local.use_index(index)
    local.write("apiwitness.toml", CONFIG)
    assert rows(report) == rows(local.ask("run").json)
    # The coordinator installed nothing, and the workers kept no snapshot.
    assert not (project.base / "uv").exists() and not any(cluster.folder.glob("*/APIWITNESS_STORE"))
    wait_for(lambda: not [line for line in project.processes() if str(victim) in line])

    again = project.ask("run", "--scheduler", cluster.address)
    assert ([package["run"]["built"] for package in again.json["packages"]], rows(again.json)) == (
        [[], []],
        rows(report),
    )


@pytest.mark.parametrize("lost", ["interest", "scheduler"])
@pytest.mark.slow
def test_a_run_that_loses_the_scheduler_or_is_interrupted_keeps_what_it_has(project, cluster, lost):
    cluster.ensure(workers=1)
    with start_run(project, cluster) as run:
        wait_for(lambda: any(project.store.glob("*/*/py*.json")))
        cluster.scheduler.kill() if lost == "scheduler" else run.send_signal(signal.SIGINT)
        output, errors = run.communicate(timeout=90)
    assert (run.returncode, "Traceback" in errors) == (3 if lost == "scheduler" else 130, False), (
        errors
    )
    assert ("The cluster could not run it" in output) == (lost == "scheduler")
    assert 0 < len(list(project.store.glob("*/*/py*.json"))) < 4


TESTS = """
import os, unittest, lib, mine
class Case(unittest.TestCase):
    def test_gets_tracked_files_alone(self):
        assert os.path.exists("../setup.cfg") and os.access("link", os.X_OK)
        assert not (os.path.exists(".env") or os.path.exists("leak") or os.getenv("PRIVATE"))
    def test_answer(self):
        self.assertLess(lib.ANSWER, 2)
"""


@pytest.mark.slow
def test_workers_run_the_command_and_the_results_are_remembered(project, cluster, monkeypatch):
    cluster.ensure(workers=2)
    project.write("setup.cfg", "")
    top, project.folder = project.folder, project.folder / "inner"
    project.write("apiwitness.toml", 'requirement = "lib"\ncommand = "python -m unittest"')
    write_buildable(project.folder, "mine", "1.0", "")
    project.write("test_it.py", TESTS).chmod(0o755)
    (project.folder / "link").symlink_to("test_it.py")
    (project.folder / "leak").symlink_to(".env")
    subprocess.run("git init -q && git add -A", shell=True, cwd=top, check=True)
    project.write(".env", "")
    project.env["PRIVATE"] = "1"
    monkeypatch.delattr("apiwitness.execution.launching.Launch.sandboxed")
    first = project.ask("run", "--scheduler", cluster.address)
    assert [(r["verdict"], r["tests"]["passed"]) for r in first.releases.values()] == [
        ("compatible", 2),
        ("compatible", 2),
        ("incompatible", 1),
    ]
    # The second shows that the recordings came back too.
    assert [(f["kind"], f["file"], f["line"]) for f in first.package["findings"]] == [
        ("test-failed", "test_it.py", 8),
        ("behaviour-changed", "test_it.py", 8),
    ]

    monkeypatch.delattr("apiwitness.execution.remote.ClusterWorkers.run")
    assert rows(project.ask("run", "--scheduler", cluster.address).json) == rows(first.json)


def test_a_bad_address(project):
    project.wheel("lib", "1.0", "")
    result = project.cli("run", "lib", "--scheduler", "pigeon://127.0.0.1:9")
    assert (result.code, "tcp://host:8786" in result.error) == (2, True)


def test_a_port_that_accepts_and_is_no_schedulers(project):
    project.wheel("lib", "1.0", "")
    # In a child, since Dask's thread never gives up.
    impatient = "from apiwitness import __main__; from apiwitness.snapshots.matrix import cluster; cluster.CONNECT_SECONDS = 0.5; __main__.main()"
    project.command = lambda *words: [sys.executable, "-c", impatient, *words, *project.source]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = project.cli(
            "run", "lib", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}", timeout=90
        )
    assert (result.code, "does not answer" in result.error) == (3, True)
