"""The copy of a project in which the user's command runs."""

import os
import subprocess

import pytest

from apiwitness.environments.contents import Contents
from apiwitness.environments.copies import copy_project
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.errors import InputError
from tests.support.sites import contents

GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}
# What a release script or a careless test may do.
MEDDLING = """
echo more >> app.py; git stash -q; git stash pop -q; git commit -qam more; git tag v2; git tag -d v1
git checkout -qb other; git config user.name b; echo exit > "$(git rev-parse --git-path hooks)/pre-push"
git push -q origin other; git push -q "$(git remote get-url origin)" other
git reflog expire --expire=now --all; git gc -q --prune=now; git worktree prune; git log --format=%s
"""


def shell(line, folder, variables=os.environ):
    variables = {**variables, **GIT}
    done = subprocess.run(
        line, shell=True, cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def copied(folder, tmp_path):
    return copy_project(Contents(folder, load_settings(None, folder)), tmp_path / "copy")


def test_environments_in_the_project_are_not_copied(project):
    for name in ("app.py", "env/pyvenv.cfg", "tools/conda/conda-meta/history"):
        project.write(name, "")
    assert list(contents(copied(project.folder, project.base).path)) == ["app.py"]


@pytest.fixture
def real(tmp_path):
    """A repository with a tag, a subfolder and a remote."""
    (tmp_path / "real").mkdir()
    shell(
        "git init -q --bare remote; git init -q main; cd main; mkdir sub other build node_modules;"
        "touch app.py sub/app.py other/data build/kept node_modules/left; ln -s $PWD/app.py link;"
        "git add .; git commit -qm first; git tag -am v1 v1; git remote add origin $PWD/../remote",
        tmp_path / "real",
    )
    return tmp_path / "real"


@pytest.mark.parametrize(
    ("making", "folder", "inner"),
    [
        ("true", "main", "."),
        ("true", "main/sub", "."),
        ("git -C main worktree add -q ../linked", "linked", "."),
        ("git clone -q --depth 1 file://$PWD/main shallow", "shallow", "."),
        (
            "git init -q outer; cd outer; git -c protocol.file.allow=always submodule -q add ../main",
            "outer",
            "main",
        ),
    ],
)
def test_git_works_in_the_copy_and_changes_nothing_outside(
    real, tmp_path, monkeypatch, making, folder, inner
):
    shell(making, real)
    asking = "git describe --dirty; git rev-parse HEAD --abbrev-ref HEAD --show-prefix; git remote -v | head -1"
    expected, before = shell(asking, real / folder / inner), contents(real)
    for name, path in {"DIR": ".git", "INDEX_FILE": ".git/index", "WORK_TREE": ""}.items():
        monkeypatch.setenv(f"GIT_{name}", str(real / "main" / path))  # as under a hook
    copy = copied(real / folder, tmp_path)
    variables = copy.variables(os.environ)
    assert not list(copy.top.glob("**/objects/??"))
    assert shell(asking, copy.path / inner, variables) == expected
    assert shell(MEDDLING, copy.path / inner, variables)[-2:] == ["more", "first"]
    assert contents(real) == before


def test_a_subfolder_is_copied_without_its_neighbours_and_with_its_changes(real, tmp_path):
    shell("echo edited > sub/app.py", real / "main")
    copy = copied(real / "main/sub", tmp_path)
    assert sorted(path.name for path in copy.top.iterdir()) == [".git", "app.py", "link", "sub"]
    assert shell("git status --porcelain", copy.path) == ["M", "sub/app.py"]


@pytest.mark.parametrize(("change", "version"), [("true", "v1"), ("echo 1 > app.py", "v1-dirty")])
def test_our_edits_do_not_change_the_version_that_git_describes(real, tmp_path, change, version):
    shell(change, folder := real / "main")
    listed, before = Contents(folder, load_settings(None, folder)), contents(real)
    copy = copy_project(listed, tmp_path / "copy", {folder / "app.py": b"edited"})
    assert shell("git describe --dirty; cat app.py", copy.path) == [version, "edited"]
    assert contents(real) == before


def test_a_copy_does_not_belong_to_a_repository_around_the_cache(real, project):
    copy = copy_project(
        Contents(project.folder, load_settings(None, project.folder)), real / "main/cache"
    )
    assert shell("git rev-parse HEAD || echo none", copy.path, copy.variables(os.environ)) == [
        "none"
    ]


def test_no_link_leads_out_of_the_copy(tmp_path):
    real = tmp_path / "real"
    real.mkdir()
    shell(
        "mkdir project shared; echo own > project/own; echo far > shared/far; cd project;"
        "ln -s own near; ln -s $PWD/own absolute; ln -s ../project/own around; ln -s ../shared out;"
        "ln -s $PWD ../shared/back; ln -s $PWD/../new dangling; ln -s .. up; ln -s loop loop;"
        "ln -s /dev/null null",
        real,
    )
    before, copy = contents(real), copied(real / "project", tmp_path)
    assert shell("cat near absolute around out/back/own out/far", copy.path) == [
        *["own"] * 4,
        "far",
    ]
    shell("echo x | tee near absolute around out/far out/back/new dangling up/new null", copy.path)
    assert (contents(real), (copy.path / "own").read_text()) == (before, "x\n")


def test_a_link_to_too_much_data_is_named(project, monkeypatch):
    monkeypatch.setattr("apiwitness.environments.contents.LARGEST_PROJECT", 3)
    (project.wheels / "data").write_text("large")
    (project.folder / "data").symlink_to(project.wheels)
    with pytest.raises(InputError, match="wheels, which it links to"):
        copied(project.folder, project.base)
