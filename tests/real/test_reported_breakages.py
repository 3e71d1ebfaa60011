"""Breakages that people hit in real packages, each cut down to a few lines."""

import pytest

from apiwitness.environments.interpreters import find_interpreter
from tests.support.project import Project

pytestmark = [pytest.mark.real, pytest.mark.reads_only]
AS_OF = "2026-12-24"
OLD_AGENTSCOPE = ["--with=mcp==1.30.0", "--with=sqlalchemy==2.0.59", "--with=openai==3.2.0"]
COMMAND = "--command=python use.py"
READ_ONLY = """
import asyncio
from agentscope.permission import PermissionContext, PermissionEngine
from agentscope.tool import FunctionTool
def look(): "Read."
decision = asyncio.run(PermissionEngine(PermissionContext()).check_permission(FunctionTool(look, is_read_only=True), {}))
assert decision.behavior.name == "ASK"
"""
HEAVY = ("agentscope", "scikit-learn")
CASES = [
    ("httpx 0.27.2 0.28.0", "import httpx\nhttpx.Client(proxies=None)", "unknown-keyword", []),
    ("pillow 9.5.0 10.0.0", "from PIL import Image\nprint(Image.ANTIALIAS)", "missing-name", []),
    ("werkzeug 0.16.1 1.0.0", "import werkzeug.contrib.fixers", "missing-module", ["--python=3.9"]),
    (
        "mcp 1.30.0 2.0.0",
        "from mcp.types import Tool\nTool(name='a', inputSchema={}).inputSchema",
        "missing-name",
        [],
    ),
    (
        "redis 3.3.11 3.4.0",
        "from redis import Redis\nRedis('host', 1, 0, 'secret')",
        "positional-rebound",
        ["--python=3.9"],
    ),
    (
        "marshmallow 3.26.2 4.0.0",
        "import marshmallow\nmarshmallow.fields.Integer(missing=1)",
        "unknown-keyword",
        [],
    ),
    (
        "pydantic 1.10.27 2.0",
        "import pydantic\nclass Settings(pydantic.BaseSettings): ...",
        "missing-name",
        [],
    ),
    (
        "agentscope 1.0.21 2.0.0",
        "from agentscope.agent import ReActAgent",
        "missing-name",
        OLD_AGENTSCOPE,
    ),
    ("agentscope 2.0.4.post1 2.0.5", READ_ONLY, "command-failed", [COMMAND]),
    (
        "scikit-learn 0.24.2 1.0",
        "import numpy\nfrom sklearn.utils.class_weight import compute_class_weight\ncompute_class_weight(None, numpy.array([0]), [0])",
        "too-many-positionals",
        [COMMAND, "--python=3.9", "--as-of=2021-10-01"],
    ),
]


@pytest.mark.parametrize(
    ("releases", "code", "kind", "options"),
    [
        pytest.param(*case, id=case[0], marks=[pytest.mark.slow] * case[0].startswith(HEAVY))
        for case in CASES
    ],
)
def test_it_is_compatible_with_the_last_good_release_only(tmp_path, releases, code, kind, options):
    if "--python=3.9" in options and find_interpreter("3.9") is None:
        pytest.skip("Python 3.9 is not installed")
    name, good, bad = releases.split()
    project = Project(tmp_path, real=True)
    project.write("use.py", code)
    result = project.ask(
        "check", "--against", name, "--release", good, "--release", bad, "--as-of", AS_OF, *options
    )
    assert [release["verdict"] for release in result.package["releases"]] == [
        "compatible",
        "incompatible",
    ]
    assert kind in {
        finding["kind"]
        for finding in result.package["findings"]
        if finding["severity"] == "breaking"
    }
