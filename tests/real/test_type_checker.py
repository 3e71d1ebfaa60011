"""Real breaks that only the type checker finds, and working code that it objects to."""

import pytest

from tests.support.project import Project

pytestmark = pytest.mark.real
CASES = {
    "pyjwt 1.7.1 2.0.0": (
        "import jwt\njwt.encode({}, 'key').decode()",
        ("changed-type", "risky", "jwt.encode"),
    ),
    "starlette 0.52.1 1.0.0": (
        "from starlette.templating import Jinja2Templates\nJinja2Templates('.').TemplateResponse('page.html', {})",
        ("wrong-argument-type", "risky", "starlette.templating.Jinja2Templates.TemplateResponse"),
    ),
    "pillow 9.5.0 10.0.0": (
        "from PIL import Image, ImageDraw\nImageDraw.Draw(Image.new('L', (9, 9))).textsize('a')",
        ("missing-name", "breaking", "PIL.ImageDraw.ImageDraw.textsize"),
    ),
    "traitlets 5.3.0 5.14.3": (
        "import traitlets\nclass Sign(traitlets.HasTraits):\n    text = traitlets.Unicode()\nSign().text.upper()",
        None,
    ),
}
SLOW_CASES = {
    "numpy 2.2.6 2.3.2": (
        "import numpy\nnumpy.zeros(4).tostring()",
        ("missing-name", "breaking", "numpy.ndarray.tostring"),
    ),
    "mcp 1.29.0 2.0.0": (
        "from mcp.client.streamable_http import streamable_http_client as client\nasync def go():\n    async with client('') as (read, write, session): ...",
        ("changed-type", "risky", "mcp.client.streamable_http.streamable_http_client"),
    ),
}


@pytest.mark.parametrize(
    "releases", [*CASES, *(pytest.param(case, marks=pytest.mark.slow) for case in SLOW_CASES)]
)
def test_only_the_release_that_breaks_it_has_a_finding(tmp_path, releases):
    name, good, bad = releases.split()
    code, expected = {**CASES, **SLOW_CASES}[releases]
    project = Project(tmp_path, real=True)
    project.write("use.py", code)
    options = ["--release", good, "--release", bad, "--as-of", "2026-12-24", "--no-run"]
    options += ["--with", "jinja2"] if name == "starlette" else []
    package = project.ask("check", "--against", name, *options).package
    assert package["checker"]["ran_on"] == [good, bad]
    assert [
        (f["kind"], f["severity"], f["path"], f["releases"], f["grounds"])
        for f in package["findings"]
        if f["kind"] != "deprecated"
    ] == ([(*expected, [bad], "checker")] if expected else [])
