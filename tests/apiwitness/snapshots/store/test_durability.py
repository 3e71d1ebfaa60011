"""Nothing is lost, whatever happens to a run."""

import codecs
import gzip
import json
import resource
import signal
import subprocess

import pytest

from apiwitness.snapshots.store.folder import Store
from apiwitness.support.snapshot_files import read_snapshot
from reconcile.symbols import FORMAT
from tests.support.project import ROOT
from tests.support.waiting import wait_for

SAMPLES = ROOT / "tests/apiwitness/snapshots/store/formats"


def start(project):
    return subprocess.Popen(
        project.command("run", "lib", "--jobs", "1", "--format", "json"),
        cwd=project.folder,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def stored(project):
    """The versions in the store, every file of which must be a whole snapshot."""
    return sorted(read_snapshot(path).record.version for path in project.store.glob("*/*/*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_no_process_and_the_next_one_finishes(project, number):
    project.wheel("lib", "2.0", "")
    project.wheel("lib", "1.0", "import time; time.sleep(600)")  # the newest is tried first
    with start(project) as process:
        wait_for(
            lambda: (
                Store(project.store).records()
                and any("/box/request.json" in line for line in project.processes())
            )
        )
        process.send_signal(number)
        _, errors = process.communicate()
    assert "Traceback" not in errors
    if number == signal.SIGKILL:
        wait_for(lambda: not project.processes())
    else:
        assert (process.returncode, project.processes()) == (130, [])
    assert stored(project) == ["2.0"]
    project.wheel("lib", "1.0", "")
    assert project.ask("run", "lib").package["run"]["built"] == ["1.0"]
    assert stored(project) == ["1.0", "2.0"]
    assert list((project.cache / "work").iterdir()) == []


@pytest.mark.slow
def test_two_runs_can_share_a_store(project):
    for version in ("1.0", "2.0"):
        project.wheel("lib", version, "def f(): ...")
    with start(project) as first, start(project) as second:
        reports = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert reports[0]["packages"][0]["releases"] == reports[1]["packages"][0]["releases"]
    assert stored(project) == ["1.0", "2.0"]


@pytest.mark.slow
def test_a_write_that_fails_leaves_the_store_whole(project):
    project.wheel("lib", "1.0", "")
    # Small as source, and larger as a snapshot than any other file of the run.
    project.wheel(
        "lib",
        "2.0",
        "".join(
            f"class C{n}(Base): ...\n"
            if n
            else f"class Base:\n def __init__(self, {', '.join(f'p{m}={m}' for m in range(100))}): ...\n"
            for n in range(100)
        ),
    )

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    result = project.ask("run", "lib", "--jobs=1", preexec_fn=small_disk)
    assert (result.code, result.releases["2.0"]["state"]) == (3, "install-failed")
    assert "File too large" in result.releases["2.0"]["error"]
    assert stored(project) == ["1.0"]
    assert project.ask("run", "lib").releases["2.0"]["state"] == "ok"


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b.replace(b'"lib.f"', b'"lib.g"'),
        lambda b: b"",
        lambda b: b"[]",
    ],
)
def test_a_damaged_snapshot_is_named_and_rebuilt(project, damage):
    project.api_of("def f(): ...")
    (path,) = project.store.rglob("py*.json")
    digest = read_snapshot(path).record.digest
    path.write_bytes(damage(path.read_bytes()))
    release = project.ask("run", "lib").releases["1.0"]
    assert path.name in release["notes"][0]
    assert release["digest"] == read_snapshot(path).record.digest == digest


def test_a_snapshot_of_a_newer_format_is_not_overwritten(project):
    project.api_of("")
    (path,) = project.store.rglob("py*.json")
    newer = path.read_bytes().replace(b'"format":%d' % FORMAT, b'"format":99')
    path.write_bytes(newer)
    assert "Upgrade apiwitness" in project.cli("run", "lib").error
    assert path.read_bytes() == newer


@pytest.mark.parametrize(
    "resave",
    [
        lambda content: content,
        gzip.compress,
        lambda content: codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"),
        lambda content: json.dumps(json.loads(content), indent=2).encode("utf-16"),
    ],
)
def test_a_format_1_snapshot_opens_however_it_was_saved(tmp_path, resave):
    (tmp_path / "copy").write_bytes(resave((SAMPLES / "snapshot-1.json").read_bytes()))
    snapshot = read_snapshot(tmp_path / "copy")
    assert len(list(snapshot.api.symbols.values())) > 50
    assert [
        parameter.name for parameter in snapshot.api.resolve("lib.Agent").symbol.parameters
    ] == ["name", "toolkit"]
