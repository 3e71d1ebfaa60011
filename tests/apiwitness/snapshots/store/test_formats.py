"""What an earlier apiwitness stored still opens. The samples are never written again."""

import shutil
from pathlib import Path

import pytest

from apiwitness.snapshots.store.runs import Run

SAMPLES = Path(__file__).with_name("formats")


def test_a_format_1_site_verifies_answers_and_can_be_added_to(project):
    site = shutil.copytree(SAMPLES / "site-1", project.folder / "site")
    assert project.plain("verify", site).code == 0
    assert project.plain("history", "old", "--store", site, "--format", "json").json["present"] == [
        "1.0"
    ]
    kept = {path: path.read_bytes() for path in site.rglob("*.gz")}
    project.wheel("other", "1.0", "")
    project.cli("run", "other")
    assert project.plain("publish", site, "--format", "json").package["window"] == "==1.0"
    assert (len(kept), kept) == (2, {path: path.read_bytes() for path in kept})
    checked = project.plain("verify", site, "--format", "json")
    assert (checked.code, checked.json["unlisted"]) == (0, [])
    assert len(list(site.glob("packages/lib/2.0/changes-*.js"))) == 1


@pytest.mark.parametrize(
    "resave", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")]
)
def test_a_format_1_run_gives_the_next_its_news(project, resave):
    (project.store / "lib").mkdir(parents=True)
    (project.store / "lib/run-sample.json").write_bytes(
        resave((SAMPLES / "run-1.json").read_text())
    )
    for version in ("1.0", "2.0", "3.0"):
        project.wheel("lib", version, "def old(): ..." if version != "2.0" else "")
    project.write("apiwitness.toml", 'requirement = "lib"\nclaims = ["lib.old"]')
    news = project.ask("run").package["news"]
    assert [(item["kind"], item["version"]) for item in news if item["kind"] != "parameters"] == [
        ("new-release", "3.0"),
        ("window", None),
    ]


def test_a_format_1_run_with_tests_opens():
    run = Run.model_validate_json((SAMPLES / "run-1-tests.json").read_bytes())
    tests = run.rows[-1].tests
    assert (tests.score, tests.failures[0].exception) == ("1 of 2", "AssertionError")
