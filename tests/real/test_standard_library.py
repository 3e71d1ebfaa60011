"""The whole standard library of two real interpreters, against the interpreters themselves."""

import subprocess

import pytest

from apiwitness.environments.interpreters import find_interpreter
from tests.support.project import Project

pytestmark = [pytest.mark.real, pytest.mark.slow, pytest.mark.reads_only]

PYTHONS = ("3.9", "3.13")
SNIPPETS = [
    "import collections; collections.Mapping",
    "import inspect; inspect.getargspec(lambda: 0)",
    "import asyncio; asyncio.coroutine",
    "import asyncio; asyncio.Queue(loop=None)",
    "import imp",
    "import cgi",
    "from distutils.version import LooseVersion",
    "import configparser; configparser.SafeConfigParser()",
    "import ssl; ssl.wrap_socket",
    "import unittest\nclass T(unittest.TestCase):\n def f(self): self.assertEquals(1, 1)\nT().f()",
    "from datetime import UTC",
    "import dataclasses; dataclasses.field(kw_only=True)",
    "import ssl; ssl.Purpose.SERVER_AUTH",
    "import asyncio\nasync def f(): await asyncio.ensure_future(asyncio.sleep(0))",
    "import ast; ast.Name(id='x').id",
    "import types; types.SimpleNamespace(a=1).a",
    "import threading; threading.local().__dict__",
    "import typing; typing.TypeVar('T', int, str), typing.NewType('N', int)",
    "import inspect\ntry: inspect.signature(len)\nexcept AttributeError: inspect.getargspec(len)",
]


def test_check_agrees_with_each_interpreter_and_the_digest_can_be_reproduced(tmp_path):
    if not all(map(find_interpreter, PYTHONS)):
        pytest.skip("needs Python 3.9 and 3.13")
    project, failing = Project(tmp_path), set()
    for number, snippet in enumerate(SNIPPETS):
        file = project.write(f"use_{number}.py", snippet)
        for minor in PYTHONS:
            command = [find_interpreter(minor).path, "-I", "-S", file]
            if subprocess.run(command, capture_output=True).returncode:
                failing.add((file.name, minor))
    releases = [word for minor in PYTHONS for word in ("--release", minor)]
    findings = project.ask("check", "--against", "python", *releases).package["findings"]
    breaking = (finding for finding in findings if finding["severity"] == "breaking")
    assert len(failing) == 12
    assert {(f["file"], minor) for f in breaking for minor in f["releases"]} == failing
    project.ask("run", f"python=={PYTHONS[0]}")
    assert project.plain("publish", "site").code == 0
    assert project.cli("verify", "site", "--rebuild").code == 0
