"""Where a project says that its packages come from."""

import json

import pytest

from apiwitness.manifests.origins import Index, Origins, Unfollowed, public_url
from apiwitness.manifests.project import (
    declared_origins,
    declared_requirements,
    read_project_manifest,
)
from apiwitness.support.errors import InputError
from tests.support.folders import write_files

URL = "https://private.invalid/simple"
OTHER = "https://other.invalid/simple"
PROJECT = '[project]\nname = "mine"\ndependencies = ["My_Lib"]\n'
UV_INDEX = f'[[tool.uv.index]]\nname = "corp"\nurl = "{URL}"\n'
UV_SOURCE = '[tool.uv.sources]\nMy_Lib = { index = "corp" }\n'
POETRY_SOURCE = f'[[tool.poetry.source]]\nname = "corp"\nurl = "{URL}"\n'
PDM_SOURCE = f'[[tool.pdm.source]]\nname = "corp"\nurl = "{URL}"\n'
PIPENV_PUBLIC = f'[[source]]\nname = "pypi"\nurl = "{public_url()}"\n'
PIPENV_SOURCE = f'[[source]]\nname = "corp"\nurl = "{URL}"\n'
WORKSPACE = '[tool.uv.workspace]\nmembers = ["member"]\n'


def origins(folder, files):
    write_files(
        folder, {".git": ""} | ({"pyproject.toml": files} if isinstance(files, str) else files)
    )
    return declared_origins(
        read_project_manifest(folder / "member" if (folder / "member").is_dir() else folder)
    )


@pytest.mark.parametrize(
    "files",
    [
        PROJECT + UV_INDEX + "explicit = true\n" + UV_SOURCE,
        PROJECT
        + UV_INDEX
        + 'explicit = true\n[tool.uv.sources]\nmy-lib = [{ path = "x", marker = "os_name == \'none\'" }, { index = "corp" }]',
        {"pyproject.toml": WORKSPACE + UV_INDEX + UV_SOURCE, "member/pyproject.toml": PROJECT},
        {"pyproject.toml": WORKSPACE + UV_INDEX, "member/pyproject.toml": PROJECT + UV_SOURCE},
        POETRY_SOURCE + 'priority = "explicit"\n[tool.poetry.dependencies]\nmy-lib = { version = "*", source = "Corp" }',
        PROJECT + POETRY_SOURCE + '[tool.poetry.dependencies]\nmy-lib = { source = "corp" }',
        PROJECT + PDM_SOURCE + 'include_packages = ["my-*"]',
        PROJECT + f'[[tool.pdm.source]]\nname = "pypi"\nurl = "{OTHER}"\nexclude_packages = ["my-*"]\n' + PDM_SOURCE,
        {"Pipfile": PIPENV_PUBLIC + PIPENV_SOURCE + '[packages]\nmy-lib = { index = "corp" }'},
        {"requirements.txt": "other", "requirements-gpu.txt": f"-i {URL}\nmy-lib\nother"},
        {"uv.lock": f'[[package]]\nname = "my-lib"\nversion = "1"\nsource = {{ registry = "{URL}" }}'},
        {"poetry.lock": f'[[package]]\nname = "my-lib"\nversion = "1"\nsource = {{ type = "legacy", url = "{URL}" }}\n[metadata]'},
        {"pylock.toml": f'lock-version = "1.0"\npackages = [{{ name = "my-lib", version = "1", index = "{URL}" }}]'},
        {"Pipfile.lock": json.dumps({"_meta": {"sources": [{"name": "corp", "url": URL}]}, "default": {"my-lib": {"version": "==1", "index": "corp"}}})},
    ],
)  # fmt: skip
def test_a_package_is_assigned_to_its_index(tmp_path, files):
    found = origins(tmp_path, files)
    assert (found.by_package["my-lib"].url, found.of("other")) == (URL, None)


@pytest.mark.parametrize(
    ("files", "searched"),
    [
        (UV_INDEX, [(URL, False)]),
        (UV_INDEX + "explicit = true", []),
        (f'[tool.uv]\nindex-url = "{URL}"\nextra-index-url = ["{OTHER}"]', [(OTHER, False), (URL, True)]),
        ({"uv.toml": f'[pip]\nindex-url = "{URL}"'}, [(URL, True)]),
        ({"pyproject.toml": WORKSPACE + UV_INDEX + "default = true", "member/pyproject.toml": PROJECT}, [(URL, True)]),
        ({"uv.toml": f'[[index]]\nurl = "{URL}"', "member/pyproject.toml": PROJECT}, [(URL, False)]),
        (POETRY_SOURCE, [(URL, True)]),
        (POETRY_SOURCE + '[[tool.poetry.source]]\nname = "PyPI"', [(URL, False)]),
        (POETRY_SOURCE + 'priority = "supplemental"', [(URL, False)]),
        (POETRY_SOURCE + f'secondary = true\n[[tool.poetry.source]]\nname = "b"\nurl = "{OTHER}"', [(OTHER, False), (URL, True)]),
        (PDM_SOURCE.replace("corp", "pypi"), [(URL, True)]),
        ({"pyproject.toml": PROJECT, "pdm.toml": f'[pypi.corp]\nurl = "{URL}"'}, [(URL, False)]),
        ({"Pipfile": PIPENV_SOURCE + PIPENV_PUBLIC}, [(URL, True)]),
        ({"Pipfile": PIPENV_PUBLIC + PIPENV_SOURCE}, []),
        ({"requirements.txt": f"-r more.in\n--extra-index-url={OTHER}", "more.in": f"--index-url '{URL}'"}, [(OTHER, False), (URL, True)]),
        ({"requirements.txt": f"-i {URL} --extra-index-url {public_url()}"}, [(URL, False)]),
        ({"requirements.txt": f"-i {public_url()}"}, []),
    ],
)  # fmt: skip
def test_indexes_are_searched_in_their_tools_order(tmp_path, files, searched):
    found = origins(tmp_path, files)
    assert [(i.url, i.default) for i in found.indexes if not i.explicit] == searched


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (PROJECT + '[tool.uv.sources]\nmy-lib = { git = "https://host.invalid/x" }', "repository"),
        (PROJECT + '[tool.uv.sources]\nmy-lib = { workspace = true }', "workspace"),
        (PROJECT + '[tool.uv.sources]\nmy-lib = "corp"', "cannot be read"),
        (PROJECT + UV_SOURCE, "'corp', which the project does not define"),
        ('[project]\ndependencies = ["my-lib[x] @ https://host.invalid/x.zip"]', "URL"),
        ('[dependency-groups]\ndev = ["-e my-lib @ file:///${PROJECT_ROOT}/x"]', "folder"),
        ('[tool.poetry.dependencies]\nmy-lib = { path = "../x" }', "folder"),
        ('[tool.poetry.dependencies]\nmy-lib = { version = "*", source = "corp" }', "does not define"),
        (PROJECT + '[[tool.pdm.source]]\nname = "corp"\ninclude_packages = ["my-*"]', "does not define"),
        ('[[tool.poetry.source]]\nname = "corp"\n[tool.poetry.dependencies]\nmy-lib = { source = "corp" }', "does not define"),
        ({"Pipfile": '[packages]\nmy-lib = { git = "x" }'}, "repository"),
        ({"Pipfile": '[packages]\ne1839a8 = { path = "./x" }', "x/setup.py": "setup(name='my_lib')"}, "folder"),
        ({"requirements.txt": "-e git+ssh://git@host.invalid/x.git@v1#egg=my_lib"}, "repository"),
        ({"requirements.txt": "git+https://host.invalid/us/My-Lib.git@a/b"}, "repository"),
        ({"requirements.txt": "https://host.invalid/us/my-lib/archive/v1.zip"}, "URL"),
        ({"requirements.txt": "wheels/my_lib-1.0-py3-none-any.whl"}, "file"),
        ({"requirements/dev.txt": "-e ./x[all]", "x/setup.cfg": "[metadata]\nname = my-lib"}, "folder"),
        ({"uv.lock": '[[package]]\nname = "my-lib"\nsource = { editable = "../x" }'}, "folder"),
        ({"pdm.lock": '[metadata]\nlock_version = "4"\n[[package]]\nname = "my-lib"\ngit = "x"'}, "repository"),
    ],
)  # fmt: skip
def test_a_package_from_elsewhere_is_never_looked_up(tmp_path, files, why):
    origin = origins(tmp_path, files).of("my-lib")
    assert isinstance(origin, Unfollowed)
    assert why in origin.why
    assert "my-lib" not in declared_requirements(read_project_manifest(tmp_path))


def test_the_public_index_and_the_project_itself_are_no_origins(tmp_path):
    lock = f"""
        [[package]]
        name = "mine"
        source = {{ editable = "." }}
        dependencies = [{{ name = "my-lib" }}]
        [[package]]
        name = "my-lib"
        version = "1"
        source = {{ registry = "{public_url()}" }}
        """
    files = {"pyproject.toml": PROJECT, "uv.lock": lock, "requirements.txt": "-e ."}
    assert origins(tmp_path, files) == Origins()


def test_paths_start_from_the_file_that_gives_them(tmp_path):
    root = WORKSPACE + '[[tool.uv.index]]\nname = "corp"\nurl = "wheels"\nformat = "flat"\n'
    found = origins(
        tmp_path,
        {
            "pyproject.toml": root + '[tool.uv]\nfind-links = ["a"]\nno-index = true',
            "member/pyproject.toml": PROJECT + UV_SOURCE,
            "member/requirements.txt": "-f b",
        },
    )
    assert found.of("my-lib") == Index(str(tmp_path / "wheels"), "corp", flat=True, tool="uv")
    assert (found.find_links, found.no_index) == (
        [str(tmp_path / "member/b"), str(tmp_path / "a")],
        True,
    )


@pytest.mark.parametrize(
    ("files", "password"),
    [
        ({"requirements.txt": "-i https://me:${WORD}@private.invalid/simple"}, "s@me"),
        ({"Pipfile": PIPENV_SOURCE.replace("//", "//me:$WORD@")}, "s%40me"),
        (PDM_SOURCE.replace("//", "//me:${WORD}@"), "s%40me"),
        (PDM_SOURCE + 'username = "me"\npassword = "s@me"', "s%40me"),
    ],
)
def test_variables_are_expanded_as_the_tool_would(tmp_path, monkeypatch, files, password):
    monkeypatch.setenv("WORD", "s@me")
    found = origins(tmp_path, files)
    assert (found.indexes[0].url, found.indexes[0].address) == (
        URL.replace("//", f"//me:{password}@"),
        URL,
    )
    assert password not in repr(found)


def test_a_locked_package_gets_the_credentials_of_the_declared_index(tmp_path):
    lock = f'[[package]]\nname = "deep"\nversion = "1"\nsource = {{ registry = "{URL}/" }}'
    found = origins(
        tmp_path, {"pyproject.toml": UV_INDEX.replace("corp", "my-corp"), "uv.lock": lock}
    )
    assert found.of("deep").credential_variables == (
        "UV_INDEX_MY_CORP_USERNAME",
        "UV_INDEX_MY_CORP_PASSWORD",
    )
    poetry = origins(tmp_path, POETRY_SOURCE).indexes[0]
    assert poetry.credential_variables[1] == "POETRY_HTTP_BASIC_CORP_PASSWORD"


def test_a_lock_that_cannot_be_read_does_not_mean_the_public_index(tmp_path):
    with pytest.raises(InputError, match=r"uv\.lock is malformed"):
        origins(tmp_path, {"uv.lock": "<<<<<<< HEAD"})


def test_a_source_keeps_its_location(tmp_path):
    sources = """
        [tool.uv.sources]
        a = { path = "libs/a", editable = true }
        b = { git = "git@host.invalid:us/b.git", tag = "v1", subdirectory = "py" }
        mine = { workspace = true }
        """
    lock = '[[package]]\nname = "c"\nsource = { git = "https://host.invalid/c?branch=x#ab12" }'
    files = {
        "pyproject.toml": WORKSPACE + sources,
        "member/pyproject.toml": PROJECT,
        "uv.lock": lock,
    }
    assert {name: o.location for name, o in origins(tmp_path, files).by_package.items()} == {
        "a": str(tmp_path / "libs/a"),
        "b": "git+ssh://git@host.invalid/us/b.git@v1#subdirectory=py",
        "c": "git+https://host.invalid/c@ab12",
        "mine": str(tmp_path / "member"),
    }
