"""Whatever a spec does not pin is kept with a reason, and is listed if it moves."""

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from apiwitness.environments.specs.changes import unchecked_changes
from apiwitness.environments.specs.content import read_content
from apiwitness.environments.specs.current import current_environment, declared_spec
from apiwitness.manifests.conda import own_platform
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.errors import InputError
from tests.support.folders import SAVED, write_files

GIT = "git+https://example.invalid/lib.git"
WHEEL = "https://example.invalid/lib-2.0%2Blocal-py3-none-any.whl"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    settings = load_settings(folder=folder)
    return lambda text: read_content(text.encode(), folder / "given", settings)


def moves(old, new):
    return [change[:3] for change in unchecked_changes(old, new, {"mine"})]


def left_out(spec):
    return [(entry.cause, entry.name, entry.version) for entry in spec.left_out]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("lib==1.0", f"lib @ {WHEEL}", [("lib", "1.0", "2.0+local")]),
        (f"lib @ {WHEEL}", "lib==2.0", [("lib", "2.0+local", "2.0")]),
        (f"lib @ {GIT}@v1", f"lib @ {GIT}@{COMMIT}", [("lib", "@v1", "@0123456789ab")]),
        (f"lib @ {GIT}@v1", "", [("lib", "@v1", None)]),
        (f"lib @ {GIT}@v1", f"-e {GIT.replace('//', '//me:secret@')}@v1#egg=lib", []),
        ("mine @ file:///a", "mine @ file:///b", []),
        ("", "-r https://example.invalid/more.txt", [(None, None, None)]),
        ("no requirement", "--pre\nno requirement", []),
    ],
)
def test_what_moved_is_listed(read, old, new, expected):
    assert moves(read(f"a==1\nb==1\n{old}"), read(f"a==1\nb==2\n{new}")) == expected


def test_a_reason_shows_no_credentials(read):
    new = read("a==1\nlib @ https://me:secret@example.invalid/lib.zip?token=secret@secret")
    (change,) = unchecked_changes(read("lib==1"), new)
    assert "secret" not in str(change)


LINES = [
    "",
    "lib==1.0",
    "lib==2.0",
    f"lib @ {WHEEL}",
    f"lib @ {GIT}@a",
    f"lib @ {GIT}@b",
    "lib @ ./x",
]


@limits(max_examples=60, derandomize=True)
@given(st.sampled_from(LINES), st.sampled_from(LINES))
def test_a_change_is_in_the_pins_or_is_listed(read, old, new):
    before, after = read(f"a==1\n{old}"), read(f"a==1\n{new}")
    is_direct = "@" in old + new
    assert bool(moves(before, after)) == (old != new and is_direct)
    assert is_direct or (before.pins != after.pins) == (old != new)


@pytest.mark.parametrize(
    ("key", "ref", "is_listed"), [("tag", "v1.2", False), ("branch", "main", True)]
)
def test_a_locked_tag_stays_and_a_branch_may_move(tmp_path, key, ref, is_listed):
    url = GIT.removeprefix("git+")
    project = f"""
        [project]
        name = "mine"
        dependencies = ["lib"]
        [tool.uv.sources]
        lib = {{ git = "{url}", {key} = "{ref}" }}
    """
    lock = f'[[package]]\nname = "lib"\nversion = "1.2"\nsource.git = "{url}?{key}={ref}#{COMMIT}"'
    write_files(tmp_path, {"pyproject.toml": project, "uv.lock": lock})
    settings = load_settings(folder=tmp_path)
    old = current_environment(settings).spec
    assert bool(moves(old, declared_spec(settings, None))) == is_listed


def poetry_lock(cpu, gpu):
    builds = ((cpu, "cpu", "gpu"), (gpu, "gpu", "cpu"))
    return "".join(
        f'[[package]]\nname = "lib"\nversion = "{version}"\ngroups = ["main"]\n'
        f"markers = \"extra == '{own}' and extra != '{other}'\"\n"
        for version, own, other in builds
    ) + ('[extras]\ncpu = ["lib"]\ngpu = ["lib"]\n[metadata]\nlock-version = "2.1"')


def test_of_poetrys_either_or_extras_the_first_is_pinned_and_the_other_kept(read):
    old = read(poetry_lock("1.0", "1.5"))
    assert (old.pins, left_out(old)) == ({"lib": "1.0"}, [("conflict", "lib", "1.5")])
    assert moves(old, read(poetry_lock("1.0", "2.0"))) == [("lib", "1.5", "2.0")]
    assert moves(old, read(poetry_lock("2.0+cpu", "2.0+gpu"))) == []  # the pin stands for both


MEMBERS = """\
version = 1
conflicts = [[{ package = "a" }, { package = "b" }]]
manifest.members = ["a", "b"]
[[package]]
name = "a"
source.virtual = "a"
dependencies = [{ name = "lib", version = "1.0", marker = "extra == 'project-1-a'" }]
dev-dependencies.docs = [{ name = "writer" }]
[[package]]
name = "b"
source.virtual = "b"
dependencies = [{ name = "lib", version = "2.0", marker = "extra == 'project-1-b'" }]
[[package]]
name = "lib"
version = "1.0"
[[package]]
name = "lib"
version = "2.0"
[[package]]
name = "writer"
version = "4.0"
"""


def test_uvs_members_that_conflict_and_its_other_groups(read):
    spec = read(MEMBERS)
    assert spec.pins == {"lib": "1.0"}
    assert left_out(spec) == [("conflict", "lib", "2.0"), ("optional", "writer", "4.0")]
    spec.take_optional()
    assert (spec.pins["writer"], left_out(spec)) == ("4.0", [("conflict", "lib", "2.0")])


def test_a_manifests_conflicting_extras_are_not_resolved_together(tmp_path):
    project = """
        [project]
        name = "mine"
        optional-dependencies = { gpu = ["lib==2", "kernels"], cpu = ["lib==1"] }
        [tool.uv]
        conflicts = [[{ extra = "gpu" }, { extra = "cpu" }]]
    """
    write_files(tmp_path, {"pyproject.toml": project})
    spec = declared_spec(load_settings(folder=tmp_path), None)
    assert spec.open_requirements == ["lib==1"]
    assert left_out(spec) == [("conflict", "lib", "2"), ("conflict", "kernels", None)]


CHANNEL = f"https://example.invalid/conda-forge/{own_platform()}"
PIXI_LOCK = f"""\
version: 6
environments:
  default:
    packages:
      other-64:
      - conda: https://example.invalid/conda-forge/other-64/elsewhere-1.0-py_0.conda
      {own_platform()}:
      - conda: {CHANNEL}/python-3.10.4-h0_0_cpython.conda
      - conda: {CHANNEL}/openssl-3.1-h0_0.conda
      - conda: {CHANNEL}/py-lib-1.10-py310h0_0.conda
      - conda: https://example.invalid/ours/noarch/inner-2.0-pyh0_0.conda
      - pypi: https://example.invalid/dep-3.0-py3-none-any.whl
      - pypi: ./
  test:
    packages:
      {own_platform()}:
      - conda: {CHANNEL}/python-3.10.4-h0_0_cpython.conda
      - conda: {CHANNEL}/tester-7.0-pyh0_0.conda
  old:
    packages:
      {own_platform()}:
      - conda: {CHANNEL}/python-3.9.1-h0_0_cpython.conda
      - conda: {CHANNEL}/tester-6.0-pyh0_0.conda
packages:
- conda: {CHANNEL}/py-lib-1.10-py310h0_0.conda
  purls:
  - pkg:pypi/lib?source=hash-mapping
- pypi: https://example.invalid/dep-3.0-py3-none-any.whl
  name: dep
  version: '3.0'
- pypi: ./
  name: mine
"""
PIXI_TOML = """\
[workspace]
channels = ["conda-forge"]
[dependencies]
python = "3.10.*"
openssl = "*"
py-lib = "=1.10"
inner = ">=2"
[pypi-dependencies]
dep = {
  version = ">=3",
  extras = ["x"],
}
[feature.test.dependencies]
tester = "7*|>=9"
[target.other-64.dependencies]
elsewhere = "*"
"""


@pytest.mark.parametrize("saved", SAVED)
def test_a_pixi_project(tmp_path, monkeypatch, saved):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    files = {"pixi.lock": PIXI_LOCK, "pixi.toml": PIXI_TOML}
    write_files(tmp_path, {name: SAVED[saved](text) for name, text in files.items()})
    settings = load_settings(folder=tmp_path)
    found = current_environment(settings)
    assert (found.source, found.python) == ("lock", "3.10")
    assert found.spec.pins == {"lib": "1.10", "dep": "3.0", "tester": "7.0"}
    assert left_out(found.spec) == [("source", "inner", "2.0"), ("library", "openssl", "3.1")]
    target = declared_spec(settings, found.python)
    assert target.open_requirements == ["lib==1.10.*", "dep[x]>=3", "tester>=7"]
    assert moves(found.spec, target) == [("inner", "2.0", "an unknown version")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MEMBERS.replace("version = 1", "version = 2"), "version 2 of its format.*Upgrade"),
        (PIXI_LOCK.replace("version: 6", "version: 99"), "version 99 of its format"),
        ("version: 6\nenvironments: " + "[" * 99 + "]" * 99, "nested more than 50 deep"),
        ("version: 6\nenvironments:\n  a: [", "malformed: while parsing"),
    ],
    ids=["uv", "pixi", "deep", "cut off"],
)
def test_a_lock_that_is_not_understood_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
