"""No secret reaches the screen, a report, a store, a site or a caller."""

import os
from unittest import mock

import pytest

from apiwitness import Project

SECRETS = {"variable": "hunter2x", "assigned": "a1b2-c3d4", "option": "tiger", "query": "q9z8y7x6"}
TEST = """
import os, sys, lib
if not hasattr(lib, "old"):
    raise ValueError(f"{'x' * 270} {os.environ['DB_PWD']} {os.environ['API_TOKEN']} {sys.argv[3]}")
"""
COMMAND = (
    "API_TOKEN={assigned} python try.py --password {option} https://host.invalid/?token={query}"
).format(**SECRETS)


def assert_hidden(text):
    assert [secret for secret in SECRETS.values() if secret[:5] in text] == []


@pytest.fixture(scope="module")
def user(shared_project):
    shared_project.wheel("lib", "1.0", "old = 1")
    shared_project.wheel("lib", "2.0", "")
    shared_project.write("try.py", TEST)
    shared_project.env["DB_PWD"] = SECRETS["variable"]
    return shared_project


def test_a_commands_secrets_are_in_no_result_format_or_file(user):
    with mock.patch.dict(os.environ, user.env, clear=True):
        project = Project(user.folder, find_links=user.wheels, no_index=True)
        report = project.check(against="lib", command=COMMAND, checker=False, out="out")
        project.publish("site")
    assert report.standing == "wrong"
    assert "API_TOKEN=<secret> python try.py --password <secret>" in repr(report)
    assert_hidden(repr(report))
    for format in ("text", "markdown", "json", "github", "sarif", "junit"):
        assert_hidden(project.render(report, format))
    for folder in (user.folder / "out", user.folder / "site", user.store):
        files = [path for path in folder.rglob("*.*") if path.suffix in (".md", ".json")]
        assert files or folder == user.store
        assert_hidden("".join(path.read_text() for path in files))


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "--format", "https://me:{query}@host.invalid/"],
        ["clean", "API_TOKEN={assigned}", "{variable}"],
        ["explain", "no-such-{variable}.log"],
    ],
)
def test_an_error_repeats_no_secret(user, arguments):
    result = user.plain(*(argument.format(**SECRETS) for argument in arguments))
    assert (result.code, "<secret>" in result.err) == (2, True)
    assert_hidden(result.out + result.err)


def test_a_secret_in_the_setup_code_is_not_stored(project):
    project.wheel("lib", "1.0", "import os\nassert os.environ['API_TOKEN']")
    setup = "import os; os.environ['API_TOKEN'] = 'q7Zr41xKp09'"
    project.write("apiwitness.toml", f'requirement = "lib"\nsetup = "{setup}"')
    assert project.ask("run").releases["1.0"]["state"] == "ok"
    assert project.snapshot("lib").record.provenance.setup == setup.replace(
        "q7Zr41xKp09", "<secret>"
    )
    assert not [p for p in project.store.rglob("*") if p.is_file() and b"q7Zr41" in p.read_bytes()]
