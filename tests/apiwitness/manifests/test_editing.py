"""Editing bounds in place, in each kind of manifest."""

import textwrap

import pytest
from packaging.version import Version

from apiwitness.manifests.editing import bounds, manifest_files
from apiwitness.manifests.editing.models import Edit
from apiwitness.manifests.project import read_project_manifest, with_scripts


@pytest.mark.parametrize(
    ("bound", "version", "wanted"),
    [
        ("", "3.1.2", ""),
        (">=1", "3.1.2", ">=1"),
        ("==1.0", "3.1.2", "==3.1.2"),
        ("1.0", "3.1.2", "3.1.2"),
        ("== 1.*", "3.1.2", "== 3.*"),
        (">=1, <2", "3.1.2", ">=1, <4"),
        ("<2.0.0,>=1.2", "3.1.2", "<4.0.0,>=1.2"),
        (">=1.2,<1.5", "1.9.2", ">=1.2,<1.10"),
        ("<0.28", "1", "<1.1"),
        ("<=1.5", "3.1.2", "<=3.1.2"),
        ("~=1.4", "3.1.2", "~=3.1"),
        ("~=1.4.2", "3.1", "~=3.1.0"),
        ("^1.2", "3.1.2", "^3.1"),
        ("^0.2", "0.5.3", "^0.5"),
        ("^1.2", "2.0rc1", "^2.0rc1"),
        ("~1.2", "1.4.1", "~1.4"),
        ("^1 || ^2", "3.1", "^1 || ^2 || ^3"),
        (">=1,!=3.1,<4", "3.1", ">=1,<4"),
        (">2,<3", "1.5", ">=1.5,<3"),
        ("==1.0", "2.0+cpu", "==2.0"),
        ("==1.0+cpu", "2.0+cpu", "==2.0+cpu"),
        ("<2", "1!3.0", "<1!4"),
    ],
)
def test_a_bound_moves_as_little_as_it_must_and_keeps_its_style(bound, version, wanted):
    assert bounds.admitting(bound, Version(version)) == wanted
    assert bounds.admits(wanted, version)


@pytest.mark.parametrize(
    ("bound", "raised", "capped", "loose"),
    [
        ("", ">=2.2.1", "<2.6", ""),
        (">=1, <3", ">=2.2.1, <3", ">=1, <2.6", ">=1"),
        ("<3", ">=2.2.1,<3", "<2.6", ""),
        (">=2.3", ">=2.3", ">=2.3,<2.6", ">=2.3"),
        ("==2.5", "==2.5", "==2.5", ">=2.5"),
        ("^2.0", "^2.2.1", "^2.0,<2.6", ">=2.0"),
        ("~=2.0", ">=2.2.1,~=2.0", "~=2.0,<2.6", ">=2.0"),
        ("^1 || ^2 || ^3", "^2.2.1 || ^3", "^1 || ^2,<2.6", ">=1"),
    ],
)
def test_floors_and_caps(bound, raised, capped, loose):
    assert bounds.from_floor(bound, Version("2.2.1"), Version("2.5")) == raised
    assert bounds.below(bound, Version("2.6")) == capped
    assert bounds.floor_of(bound) == loose


# «a»«b» stands for a before the edit, and for b after it.
FILES = {
    "pyproject.toml": """
        [project]
        name = "app"
        dependencies = [  # ours
            'lib[x] «>=1,<2»«==2» ; os_name != "none"',  # why
            "lib («>=1»«==2»)",«»«
            'new>=1',»
        ]
        optional-dependencies.more = ["LIB«»«==2»", "direct @ https://example.org/direct.zip"]
        [dependency-groups]
        dev = ["lib«~=1.0»«==2»", { include-group = "other" }]
        other = []
        [tool.uv]
        dev-dependencies = ["lib«<2»«==2»"]
        constraint-dependencies = ["lib«<2»«==2»"]
        override-dependencies = ["lib<2"]
        [tool.poetry.group.a.dependencies]
        lib   = '«^1»«==2»'  # why
        [tool.poetry.group.b.dependencies]
        Lib = [{ version = "«*»«==2»", python = "<3.9" }, { version = "«~1»«==2»", python = ">=3.9" }]
        [build-system]
        requires = ["lib<2"]
        """,
    "Pipfile": """
        [packages]
        "lib" = {version = "«*»«==2»", extras = ["x"]}  # why
        «»«new = ">=1"
        »
        [dev-packages]
        lib = "«==1»«==2»"
        [scripts]
        lib = "1"
        """,
    "requirements.txt": """
        --require-hashes
        # lib==1
        lib[x]«==1»«==2» ; os_name != "none" \\
            --hash=sha256:«00»«aa \\
            --hash=sha256:bb»
            # via somebody«»«
        new>=1 \\
            --hash=sha256:cc»
        library==1
        lib «<2»«==2»  # --hash=sha256:00
        """,
    "setup.cfg": """
        [metadata]
        keywords = lib
        [options]
        install_requires =
          lib«>=1,<2»«==2»  # why«»«
          new>=1»
        [options.extras_require]
        lib = lib«»«==2»
        """,
    "setup.py": """
        from setuptools import setup
        REQUIRED = [
            "lib«<2»«==2»",  # café«»«
            "new>=1",»
        ]
        setup(name="x", keywords=["lib"], setup_requires=["lib"], install_requires=REQUIRED,
              extras_require={"lib": ['é', 'lib«»«==2»']})
        """,
    "tool.py": """
        # /// script
        # requires-python = ">=3.9"
        #
        # dependencies = [
        #   "lib«<2»«==2»",  # why«»«
        #   "new>=1",»
        # ]
        # ///
        print("lib<2")
        """,
}


def sides(text):
    parts = textwrap.dedent(text).replace("»«", "«").replace("»", "«").split("«")
    return ("".join(p for at, p in enumerate(parts) if at % 3 != other) for other in (2, 1))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_only_the_bounds_change(tmp_path, name, encoding, ending):
    encoding = "utf-8" if name.endswith(".py") and encoding == "utf-16" else encoding
    before, after = (text.replace("\n", ending).encode(encoding) for text in sides(FILES[name]))
    path = tmp_path / name
    path.write_bytes(before)
    [file] = manifest_files(with_scripts(read_project_manifest(tmp_path), [path]), [])
    own = [entry for entry in file.entries if entry.name == "lib"]
    edits = dict.fromkeys(own, Edit("lib", "==2", ["aa", "bb"]))
    edited = file.edited(edits, [(own[0], Edit("new", ">=1", ["cc"]))])
    assert edited.decode(encoding) == after.decode(encoding)
    assert edited == after


def test_included_files_are_edited_unless_they_are_outside_or_compiled(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / "shared.txt").write_text("outside==1\n")
    for name, text in {
        "requirements.in": "-r ../shared.txt\n-r base.list\n-c limits.txt\n",
        "requirements.txt": "compiled==1\n",
        "base.list": "included==1\n",
        "limits.txt": "limited<2\n",
    }.items():
        (project / name).write_text(text)
    files = manifest_files(read_project_manifest(project), [project / "requirements.txt"])
    found = {(entry.name, entry.is_constraint) for file in files for entry in file.entries}
    assert found == {("included", False), ("limited", True)}
