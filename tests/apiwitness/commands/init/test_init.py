import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from apiwitness.commands.init import (
    UPGRADE_WORKFLOW,
    WORKFLOW,
    Initialized,
    Written,
    describe_init,
    draft_upgrade_workflow,
    draft_workflow,
)
from apiwitness.output.terminal import to_text
from tests.support.project import ROOT
from tests.support.sandboxes import needs_bubblewrap
from tests.support.sites import contents

PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])


@pytest.fixture
def app(project):
    for version in ("0.9", "1.0", "2.0"):
        project.wheel("lib", version, "def connect(): ..." if version != "2.0" else "")
        project.wheel("py-other", version, {"other/__init__.py": ""})
        project.wheel("unused", version, "")
    project.write(
        "pyproject.toml",
        '[project]\nname = "app"\ndependencies = ["lib>=1,<2", "py-other", "unused"]',
    )
    project.write("app.py", "import other\nfrom lib import connect")
    return project


def with_tests(app):
    """They need `helper`, which the project declares, and `mocker`, which only its CI installs."""
    for name in ("helper", "mocker"):
        app.wheel(name, "1.0", "")
    app.write("requirements-dev.txt", "helper")
    steps = "[run: pip install mocker, run: coverage run -m unittest -v]"
    app.write(".github/workflows/ci.yml", f"jobs: {{test: {{steps: {steps}}}}}")
    app.write(
        "test_it.py",
        "import unittest, helper, mocker, lib\n\nclass It(unittest.TestCase):\n"
        "    def test_it(self):\n        assert len(vars(lib).keys() & {'connect'}) == 1\n",
    )


def test_what_init_writes_works(app):
    result = app.ask("init")
    assert (result.code, [file["written"] for file in result.json["files"]]) == (0, [True] * 3)
    config = tomllib.loads((app.folder / "apiwitness.toml").read_text())
    assert config["packages"] == [{"requirement": "lib>=1"}, {"requirement": "py-other>=2.0"}]
    app.source = []
    table = app.ask("run")
    assert (table.code, table.package["window"], table.releases["2.0"]["verdict"]) == (
        0,
        "==1.0",
        "incompatible",
    )
    listed = subprocess.check_output(
        [sys.executable, "-m", "nox", "-l"], cwd=app.folder, env=app.env, text=True
    )
    assert "lib-2.0" in listed and "py-other-2.0" in listed


def test_nothing_is_overwritten(app):
    for name in ("noxfile.py", WORKFLOW):
        app.write(name, "# mine")
    app.write("pyproject.toml", '[tool.apiwitness]\nrequirement = "lib"')
    app.write("test_app.py", "def test_it(): ...")
    before = contents(app.folder)
    result = app.cli("init", "unused>=1")
    assert '[[tool.apiwitness.packages]] requirement = "unused>=1"' in result.words
    assert (result.code, contents(app.folder)) == (0, before)
    assert "register_sessions()" in result.out and 'command = "python -m pytest"' in result.out


def test_with_nothing_to_watch_nothing_is_written(project):
    result = project.cli("init")
    assert (result.code, "Name a package" in result.error, contents(project.folder)) == (
        2,
        True,
        {},
    )


def test_credentials_reach_no_file(app):
    assert (
        app.cli("init", "lib", "--install-from", "git+https://me:secret@example.invalid/a").code
        == 2
    )
    app.source = ["--index-url", "http://me:secret@127.0.0.1:9/simple"]
    assert "lib (not counted)" in app.cli("init", "lib", "--offline").words
    assert not any(b"secret" in content for content in contents(app.folder).values())


def test_in_a_sub_folder_the_workflow_goes_to_the_repositorys_top(app):
    (app.base / ".git").mkdir()
    app.cli("init", "lib")
    assert (
        yaml.safe_load((app.base / WORKFLOW).read_text())["jobs"]["witness"]["env"]["CONFIG"]
        == "project/apiwitness.toml"
    )


@pytest.mark.slow
@needs_bubblewrap
def test_the_workflows_own_steps_run(app):
    with_tests(app)
    (app.wheels / "driver-1.0.tar.gz").touch()
    app.write("tests/requirements.txt", "driver")
    said = app.cli("init", "lib>=1").words
    assert "in a sandbox: python -m unittest, as in .github/workflows/ci.yml." in said
    assert tomllib.loads((app.folder / "apiwitness.toml").read_text())["with"] == ["mocker"]
    job = yaml.safe_load((app.folder / WORKFLOW).read_text())["jobs"]["witness"]
    scripts = {step.get("name"): step.get("run") for step in job["steps"]}

    def play(temporary):
        temporary.mkdir()
        env = {
            **app.env,
            **job["env"],
            "PATH": PATH,
            "RUNNER_TEMP": str(temporary),
            "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
        }
        codes = [
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", scripts[name]],
                cwd=app.folder,
                env=env,
                capture_output=True,
            ).returncode
            for name in ("Try the releases", "Write the job summary", "Write the site")
        ]
        return codes, (temporary / "summary").read_text()

    codes, summary = play(app.base / "first")
    assert (codes, "| 2.0 | incompatible |" in summary) == ([0, 0, 0], True)
    assert (app.base / "first/kept/site/manifest.json").exists()
    assert "without its own release of driver" in summary
    assert "test_it.It.test_it" in summary and any((app.cache / "results").iterdir())
    app.write("apiwitness.toml", 'requirement = "lib"\nindex_url = "http://127.0.0.1:9/simple"')
    codes, summary = play(app.base / "down")
    assert (codes[0], "nothing is known of tonight" in summary, "unreachable" in summary) == (
        3,
        True,
        True,
    )


@pytest.fixture
def workflows(tmp_path):
    """Each kind that `init` writes, with awkward values, and this repository's own."""
    config, odd = "it's here/apiwitness.toml", 'git+https://example.invalid/a "b" #c: $(d)'
    texts = {
        "nightly": draft_workflow(config, None),
        "odd": draft_workflow(config, odd, has_own_site=True),
        "pulls": draft_upgrade_workflow(config, "it's [c++]/uv.lock", None, ["3.9", "3.11"], "3.9"),
    }
    assert yaml.safe_load(texts["odd"])["jobs"]["witness"]["env"]["SOURCE"] == odd
    paths = yaml.safe_load(texts["pulls"])[True]["pull_request"]["paths"]
    assert paths == [r"it's \[c\+\+\]/uv.lock"]
    for name, text in texts.items():
        (tmp_path / f"{name}.yml").write_text(text)
    return [*tmp_path.glob("*.yml"), *ROOT.glob(".github/workflows/*.yml")]


@pytest.mark.parametrize("command", ["actionlint", "zizmor --offline --strict-collection"])
def test_the_workflows_pass_the_linters(workflows, command):
    name, *options = command.split()
    program = shutil.which(name, path=PATH) or pytest.skip(f"needs {name}")
    done = subprocess.run([program, *options, *workflows], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_job_that_can_write_runs_nobodys_code(workflows):
    jobs = [job for path in workflows for job in yaml.safe_load(path.read_text())["jobs"].values()]
    writing = [job for job in jobs if "write" in job.get("permissions", {}).values()]
    assert len(writing) == 3
    for job in writing:
        assert [step["run"] for step in job["steps"] if "run" in step] == [
            "tar -xf artifact.tar ./manifest.json"
        ]
        assert not any("checkout" in step.get("uses", "") for step in job["steps"])


def test_the_caches_serve_a_fork_and_the_night_after_a_red_one():
    def cached(text, action):
        (job, *_) = yaml.safe_load(text)["jobs"].values()
        steps = (step for step in job["steps"] if f"cache{action}@" in step.get("uses", ""))
        return {step["with"]["path"]: step for step in steps}

    nightly = draft_workflow("a.toml", None)
    saved, restored = cached(nightly, "/save"), cached(nightly, "/restore")
    assert cached(nightly, "") == {}, "it saves only after a green job"
    assert all(saved[path]["if"].startswith("${{ !cancelled() &&") for path in restored)
    (results,) = (step for path, step in saved.items() if "/cache/results" in path)
    assert "github.run_id" in results["with"]["key"], "a key is saved only once"
    ((path, step),) = cached(draft_upgrade_workflow("a", "b", None, ["3.11"]), "/restore").items()
    assert saved[path]["with"]["key"].startswith(step["with"]["restore-keys"])


def test_a_site_is_published_unasked_only_if_it_is_public_and_replaces_none(app):
    def publish(text):
        return yaml.safe_load(text)["jobs"]["publish"]

    is_public, asked = "github.event.repository.visibility == 'public'", "vars.APIWITNESS_PUBLISH"
    usual = publish(draft_workflow("a.toml", None))
    assert usual["if"].endswith(f"has_pages && ({asked} == 'true' || {is_public})")
    assert [s.get("if") for s in usual["steps"] if "attest" in s.get("uses", "")] == [is_public]
    app.write(".github/workflows/docs.yml", "jobs: {docs: {steps: [run: mkdocs gh-deploy]}}")
    said = app.cli("init", "lib").words
    assert "it would replace your own" in said and 'such as command = "pytest"' in said
    assert publish((app.folder / WORKFLOW).read_text())["if"].endswith(f"&& {asked} == 'true'")
    assert "command" not in (app.folder / "apiwitness.toml").read_text()


def test_the_cost_is_told_and_an_import_for_typing_is_not_watched(app):
    app.write(
        "typed.py",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import lib, unused\n"
        "def f(thing: 'unused.Thing'): thing.go()",
    )
    said = app.cli("init").words
    assert "Watching lib>=1 (2 snapshots) and py-other>=2.0 (1 snapshot)." in said
    assert "takes 3 snapshots" in said and "TYPE_CHECKING imports: unused." in said


@pytest.mark.slow
@needs_bubblewrap
def test_a_changed_lock_file_is_tested_annotated_and_summed_up(app):
    app.write("app.py", "from lib import connect")
    with_tests(app)
    # The release of it that the tests ask for rules the new pin out.
    app.wheel("helper", "0.5", "", requires=["lib<2"])
    app.write("requirements-dev.txt", "helper<1")
    app.write("requirements.txt", "lib==1.0")
    git = ["git", "-C", app.folder, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    app.cli("init", "lib>=1")
    for version in ("1.0", "2.0"):
        app.write("requirements.txt", f"lib=={version}")
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", version], check=True)
    job = yaml.safe_load((app.folder / UPGRADE_WORKFLOW).read_text())["jobs"]["upgrade"]
    env = {
        **app.env,
        **job["env"],
        "PATH": PATH,
        "RUNNER_TEMP": str(app.base),
        "GITHUB_STEP_SUMMARY": str(app.base / "summary"),
    }
    script = ["bash", "-ec", job["steps"][-1]["run"]]
    done = subprocess.run(script, cwd=app.folder, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:27]) == (1, "::error file=app.py,line=1,"), done.stderr
    assert "::error file=test_it.py,line=5," in done.stdout and "without its own" not in done.stdout
    assert "found for `apiwitness`" not in done.stdout, "the noxfile imports it"
    assert "your project breaks in 2 places" in (app.base / "summary").read_text()
    assert job["permissions"] == {"contents": "read"}


def test_this_repositorys_workflow_is_the_one_that_init_writes():
    assert (ROOT / WORKFLOW).read_text() == draft_workflow("apiwitness.toml", ".")


def test_the_workflow_installs_the_configured_pythons_and_survives_a_rerun(app):
    app.write("apiwitness.toml", 'requirement = "lib"\npython = ["3.10", "3.8"]')
    app.cli("init")
    jobs = yaml.safe_load((app.folder / WORKFLOW).read_text())["jobs"]
    inputs = {
        step["uses"].partition("@")[0].removeprefix("actions/"): step.get("with")
        for job in jobs.values()
        for step in job["steps"]
        if "uses" in step
    }
    own = "{}.{}".format(*sys.version_info)
    assert inputs["setup-python"]["python-version"].split() == ["3.10", "3.8", own]
    # The job that publishes may be run again by itself, in a later attempt than the upload's.
    uploaded = inputs["upload-pages-artifact"]["name"]
    assert "github.run_attempt" in uploaded and jobs["witness"]["outputs"]["artifact"] == uploaded
    asked = {inputs["download-artifact"]["name"], inputs["deploy-pages"]["artifact_name"]}
    assert asked == {"${{ needs.witness.outputs.artifact }}"}


def test_many_watched_packages_get_a_table():
    costs = {"a>=1": 2, "b>=1": 1, "c>=1": 30, "d>=1": None}
    result = Initialized(
        files=(Written(path="file", written=False),) * 3,
        requirements=tuple(costs),
        add_to_configuration=None,
        add_to_noxfile=None,
        needs_source=False,
        first_run=costs,
    )
    said = " ".join(to_text(describe_init(result, True)).split())
    assert "Watching 4 packages. The first night takes at least 33 snapshots" in said
    assert "c>=1 30 snapshots d>=1 not counted" in said


def test_the_workflow_installs_the_projects_python(app):
    app.write(".python-version", "3.9\n")
    app.cli("init", "lib")
    steps = yaml.safe_load((app.folder / WORKFLOW).read_text())["jobs"]["witness"]["steps"]
    (setup,) = (step for step in steps if "setup-python" in step.get("uses", ""))
    assert setup["with"]["python-version"].split() == ["3.9", "{}.{}".format(*sys.version_info)]


def test_a_break_after_the_pin_fails_the_run_wherever_the_pin_has_moved(app):
    (app.folder / "pyproject.toml").unlink()
    app.write("app.py", "from lib import connect")
    app.write("requirements.txt", "lib==0.9")
    assert "You pin lib, so the run fails when a later release breaks" in app.cli("init").words
    app.write("requirements.txt", "lib==1.0")
    table = app.ask("run", "--no-run")
    assert (table.code, table.package["supports"]) == (1, ">=1.0")
    assert [row["supported"] for row in table.releases.values()] == [False, True, True]
