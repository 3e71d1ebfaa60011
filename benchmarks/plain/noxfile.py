"""The peer: a plain serial nox matrix, as a team would write it by hand."""

import os

import nox


@nox.session(venv_backend="uv")
@nox.parametrize("requirement", os.environ["REQUIREMENTS"].split())
def dump(session: nox.Session, requirement: str) -> None:
    session.install("--only-binary", ":all:", requirement)
    output = os.path.join(session.create_tmp(), "dump.json")
    session.run("python", "naive_dump.py", os.environ["MODULE"], output)
