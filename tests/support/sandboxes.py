"""Machines that lack one sandbox or another."""

import errno
import shutil
import sys

import pytest

BWRAP = shutil.which("bwrap")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")
needs_bubblewrap = pytest.mark.skipif(not BWRAP, reason="bubblewrap is not installed")


def has_landlock():
    if sys.platform != "linux":
        return False
    from apiwitness.snapshots.sandbox.landlock import kernel

    try:
        return kernel.call("landlock_create_ruleset", None, 0, 1) > 0
    except OSError:
        return False


needs_landlock = pytest.mark.skipif(not has_landlock(), reason="the kernel has no Landlock")


def put_bwrap(folder, script=None):
    """A PATH on which `bwrap` is that script, or is missing."""
    (folder / "tools").mkdir(exist_ok=True)
    if script:
        (folder / "tools/bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "tools/bwrap").chmod(0o755)
    return str(folder / "tools")


def without_landlock():
    """For `preexec_fn`: the kernel then answers as one that was built without Landlock."""
    import ctypes
    import struct

    from apiwitness.snapshots.sandbox.landlock import kernel

    steps = [
        (kernel.LOAD, 0, 0, 0),
        (kernel.IF_EQUAL, 0, 1, kernel.NUMBERS["landlock_create_ruleset"][0]),
        (kernel.RETURN, 0, 0, kernel.FAIL | errno.ENOSYS),
        (kernel.RETURN, 0, 0, kernel.ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    kernel.call("prctl", kernel.PR_SET_NO_NEW_PRIVS, 1)
    kernel.call("seccomp", 1, 0, struct.pack("HP", len(steps), ctypes.addressof(code)))
