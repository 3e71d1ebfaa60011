"""Several files change together, or not at all, whatever happens meanwhile."""

import errno
import os
import signal
import stat
import subprocess
import sys
import threading
from unittest import mock

import pytest

from apiwitness.support import transaction
from apiwitness.support.errors import CouldNotFindOut, InputError
from apiwitness.support.transaction import Change, Transaction
from tests.support.project import ROOT

OLD = {"a.py": b"lib.product(1)\n", "b.py": b"lib.plot(1, 2)\n", "c.py": b"lib.product(3)\n"}
NEW = {"a.py": b"lib.prod(1)\n", "b.py": b"lib.plot(1, size=2)\n", "c.py": b"lib.prod(3)\n"}


class Folder:
    def __init__(self, base):
        self.path, self.cache = base / "project", base / "cache"
        self.path.mkdir()
        for name, content in OLD.items():
            (self.path / name).write_bytes(content)
        self.transaction = Transaction(self.path, self.cache)

    def write(self, *more):
        self.transaction.write([*more, *(Change(self.path / n, OLD[n], NEW[n]) for n in OLD)])

    def killed_at(self, step):
        """Write in a child that dies at that call of a file's `write` or `truncate`."""
        script = f"""
import os, sys, pathlib
from apiwitness.support.transaction import Change, Transaction
folder, old, new, steps = pathlib.Path({str(self.path)!r}), {OLD!r}, {NEW!r}, []
def watch(frame, event, called):
    if event == "c_call" and frame.f_code.co_name == "_overwrite":
        steps.extend({{called.__name__}} & {{"write", "truncate"}})
        len(steps) == {step} and os.kill(os.getpid(), 9)
sys.setprofile(watch)
Transaction(folder, folder.with_name("cache")).write(Change(folder / n, old[n], new[n]) for n in old)
"""
        assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL

    @property
    def contents(self):
        return {path.name: path.read_bytes() for path in self.path.iterdir()}

    @property
    def journals(self):
        return list(self.cache.rglob("*.json"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def meanwhile(action):
    """Call `action` with each file and its content, just before that is written."""
    overwrite = transaction._overwrite
    return mock.patch.object(
        transaction, "_overwrite", lambda *arguments: (action(*arguments), overwrite(*arguments))
    )


def test_a_file_keeps_its_owner_mode_links_and_attributes(folder, tmp_path):
    file, twin = folder.path / "a.py", tmp_path / "twin.py"
    os.link(file, twin)
    if os.geteuid() == 0:
        os.chown(file, 1234, 4321)
    file.chmod(0o2754)
    try:
        os.setxattr(file, "user.note", b"mine")
    except (AttributeError, OSError):
        attributes = None
    else:
        attributes = b"mine"
    before = file.stat()[: stat.ST_SIZE]
    folder.write(Change(twin, OLD["a.py"], NEW["a.py"]))
    assert (folder.contents, twin.read_bytes(), folder.journals) == (NEW, NEW["a.py"], [])
    assert file.stat()[: stat.ST_SIZE] == before
    assert attributes is None or os.getxattr(file, "user.note") == attributes


def test_a_file_that_changed_before_or_during_the_write_is_not_overwritten(folder):
    mine = {**OLD, "c.py": b"# mine"}
    with meanwhile(lambda *_: (folder.path / "c.py").write_bytes(mine["c.py"])):
        for _ in range(2):
            with pytest.raises(InputError, match=r"c\.py changed .* No file was changed"):
                folder.write()
            assert (folder.contents, folder.journals) == (mine, [])


def test_a_full_disk_leaves_every_file_as_it_was_and_no_new_one(folder):
    def fill(file, content):
        if content == NEW["b.py"]:
            file.seek(0)
            file.write(content[:17])
            raise OSError(errno.ENOSPC, "No space left on device")

    with meanwhile(fill), pytest.raises(CouldNotFindOut, match=r"b\.py: No space.* No file was"):
        folder.write(Change(folder.path / "uv.lock", None, b"new"))
    assert (folder.contents, folder.journals) == (OLD, [])
    folder.write(Change(folder.path / "uv.lock", None, b"new"))
    assert folder.contents == {**NEW, "uv.lock": b"new"}


def test_what_cannot_be_put_back_is_named_and_restored_later(folder):
    def fail(file, content):
        if content != NEW["a.py"]:
            raise OSError(errno.EIO, "Input/output error")

    with meanwhile(fail), pytest.raises(CouldNotFindOut, match=r"Only some .*a\.py could not be"):
        folder.write()
    assert folder.transaction.recover() == [folder.path / "a.py"]
    assert (folder.contents, folder.journals) == (OLD, [])


@pytest.mark.parametrize("step", [2, 3, 6])
def test_a_kill_leaves_whole_files_and_the_next_run_undoes_it(folder, step):
    folder.killed_at(step)
    assert folder.contents not in (OLD, NEW)
    for name, content in folder.contents.items():
        assert content.strip() in (OLD[name].strip(), NEW[name].strip())
    assert folder.transaction.recover()
    assert (folder.contents, folder.journals) == (OLD, [])


def test_what_the_user_wrote_after_a_kill_is_kept(folder):
    folder.killed_at(5)
    (folder.path / "a.py").write_bytes(b"lib.prod(100)\n")
    assert folder.transaction.recover() == [folder.path / "b.py"]
    assert folder.contents == {**OLD, "a.py": b"lib.prod(100)\n"}


def test_a_program_gets_its_ctrl_c_when_the_write_is_done(folder):
    with meanwhile(lambda *_: signal.raise_signal(signal.SIGINT)), pytest.raises(KeyboardInterrupt):
        folder.write()
    assert (folder.contents, signal.getsignal(signal.SIGINT)) == (NEW, signal.default_int_handler)


def test_any_thread_may_write(folder):
    thread = threading.Thread(target=folder.write)
    thread.start()
    thread.join()
    assert folder.contents == NEW


def test_interrupts_at_random_moments_leave_no_mixed_tree_and_no_stray_file():
    script = ROOT / "benchmarks" / "interrupts.py"
    done = subprocess.run(
        [sys.executable, script, "--files", "40", "--times", "12"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "0 of 12 runs went wrong" in done.stdout
