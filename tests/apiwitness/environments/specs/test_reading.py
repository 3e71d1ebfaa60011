"""Every kind of listing, however it was saved, gives the same packages."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from apiwitness.environments.specs.content import read_content
from apiwitness.environments.specs.reading import read_spec
from apiwitness.manifests.config.settings import load_settings
from apiwitness.manifests.origins import Index, Origins, Unfollowed, public_url
from apiwitness.support.errors import InputError
from tests.support.folders import SAVED, write_files

PINS = {"my-lib": "1.0", "dep": "2.0.post1"}
STAMP = "2026-08-27T12:00:01.1234567Z "
PIP_LOG = f"""\
{STAMP}Successfully set up CPython (3.12.4)
{STAMP}\x1b[36;1mpip install -U pip\x1b[0m
{STAMP}Requirement already satisfied: pip in /opt/lib/site-packages (24.0)
{STAMP}Successfully installed pip-26.0
{STAMP}Collecting My_Lib>=1 (from -r requirements.txt (line 1))
{STAMP}Requirement already satisfied: dep>1 in /opt/lib/site-packages (from My_Lib>=1->-r requirements.txt (line 1)) (2.0.post1)
{STAMP}  Building editable for mine (pyproject.toml): started
{STAMP}\x1b[32mSuccessfully installed My_Lib-1.0 mine-0.1\x1b[0m
"""
UV_LOG = f"""\
test\tInstall\t{STAMP}Using CPython 3.12.4
test\tInstall\t{STAMP}Installed 3 packages in 9ms
test\tInstall\t{STAMP} - dep==1.0
test\tInstall\t{STAMP} \x1b[32m+\x1b[39m \x1b[1mdep\x1b[0m\x1b[2m==2.0.post1\x1b[0m
test\tInstall\t{STAMP} + mine==0.1 (from file:///work)
test\tInstall\t{STAMP} + my-lib==1.0
"""
UV_LOCK = """\
version = 1
[[package]]
name = "mine"
version = "0.1"
source = { editable = "." }
dependencies = [{ name = "my-lib", extra = ["x"] }, { name = "colour", marker = "sys_platform == 'none'" }, { name = "fork" }]
[[package]]
name = "my-lib"
version = "1.0"
source = { registry = "somewhere" }
optional-dependencies = { x = [{ name = "dep", version = "1.0", marker = "python_version < '3'" }, { name = "dep", version = "2.0.post1", marker = "python_version >= '3'" }] }
[[package]]
name = "dep"
version = "1.0"
[[package]]
name = "dep"
version = "2.0.post1"
[[package]]
name = "colour"
version = "1"
[[package]]
name = "fork"
source = { git = "somewhere" }
"""
POETRY_LOCK = """\
[[package]]
name = "My.Lib"
version = "1.0"
[[package]]
name = "dep"
version = "2.0.post1"
markers = { main = "python_version >= '3'" }
[[package]]
name = "colour"
version = "1"
markers = "sys_platform == 'none'"
[[package]]
name = "fork"
version = "1"
source = { type = "git" }
[metadata]
lock-version = "2.1"
"""
PYLOCK = """\
lock-version = "1.0"
packages = [{ name = "my-lib", version = "1.0" }, { name = "dep", version = "2.0.post1" }, { name = "colour", version = "1", marker = "os_name == 'none'" }, { name = "mine", directory = { path = "." } }]
"""
OLD_POETRY_LOCK = """\
[[package]]
name = "my-lib"
version = "1.0"
extras = { x = ["dep"] }
[package.dependencies]
colour = { version = "*", markers = "os_name == 'none'" }
dep = [{ version = "<2", python = "<3" }, { version = "^2 || ^4", optional = true, markers = "extra == 'x'" }]
[[package]]
name = "colour"
version = "1"
dependencies = { paint = "*" }
[[package]]
name = "paint"
version = "1"
[[package]]
name = "dep"
version = "2.0.post1"
[[package]]
name = "dep"
version = "1.0"
[[package]]
name = "fork"
version = "1"
source = { type = "directory", url = "../fork" }
[metadata]
lock-version = "2.0"
"""
PDM_LOCK = """\
package = [{ name = "my-lib", version = "1.0", groups = ["default"] }, { name = "dep", version = "2.0.post1" }, { name = "colour", version = "1", marker = "os_name == 'none'" }, { name = "fork", path = "../fork" }]
[metadata]
lock_version = "4.5.0"
"""
OLD_PDM_LOCK = PDM_LOCK.replace(""", marker = "os_name == 'none'\"""", "").replace(
    'groups = ["default"]', """dependencies = ["dep", "colour ; os_name == 'none'"]"""
)
PIPFILE_LOCK = {
    "_meta": {"sources": [{"name": "pypi", "url": public_url()}]},
    "develop": {
        "my-lib": {"version": "==0.9"},
        "dep": {"version": "==2.0.post1", "markers": "'dev' in dependency_groups"},
    },
    "default": {
        "my-lib": {"version": "==1.0", "index": "pypi"},
        "colour": {"version": "==1", "markers": "os_name == 'none'"},
        "fork": {"git": "somewhere"},
    },
}
CONDA_JSON = json.dumps(
    [
        {"name": name, "version": version, "build_string": build, "channel": "pypi"}
        for name, version, build in [
            ("my-lib", "1.0", "pypi_0"),
            ("dep", "2.0.post1", "pypi_0"),
            ("mine", "0.1", "dev_0"),
            ("python", "3.12.4", "h1_0"),
        ]
    ]
)
FORMS = {
    "freeze": "# frozen\nMy_Lib==1.0\n\ndep==2.0.post1\n-e git+https://me:secret@example.invalid/mine#egg=mine\n",
    "requirements": "my-lib == 1.0 \\\n  --hash=sha256:ab  # why\ndep===2.0.post1 ; python_version >= '3'\ncolour==1 ; os_name == 'none'\nmine @ file:///work\n",
    "columns": "Package Version   Editable project location\n------- -------   ----\nMy_Lib  1.0\ndep     2.0.post1\nmine    0.1       /work\n\n[notice] A new release of pip is available\n",
    "json": json.dumps(
        [
            {"name": " My_Lib ", "version": "1.0"},
            {"name": "dep", "version": "2.0.post1"},
            {"name": "mine", "version": "0.1", "editable_project_location": "/w"},
        ]
    ),
    "pip log": PIP_LOG,
    "uv log": UV_LOG,
    "uv.lock": UV_LOCK,
    "poetry.lock": POETRY_LOCK,
    "pylock": PYLOCK,
    "pylock with groups": PYLOCK.replace(
        "os_name == 'none'", "os_name == 'none' and 'a' in dependency_groups or 'x' in extras"
    ).replace('"1.0" }', """"1.0", marker = "'a' in dependency_groups" }""")
    + 'default-groups = ["a"]',
    "poetry.lock 2.0": OLD_POETRY_LOCK,
    "pdm.lock": PDM_LOCK,
    "pdm.lock without markers": OLD_PDM_LOCK,
    "Pipfile.lock": json.dumps(PIPFILE_LOCK, indent=2),
    "columns without a header": "My_Lib   1.0\ndep      2.0.post1\nmine     0.1   /work\n",
    "poetry log": f"{STAMP}Using CPython 3.12.4\nPackage operations: 2 installs, 1 update\n\n  - Installing my-lib (1.0)\n  • Downgrading dep (3.0 -> 2.0.post1)\n  - Removing gone (1.0)\n  - Installing colour (1): Skipped for the following reason: Not needed for the current environment\n\nInstalling the current project: mine (0.1)\n",
    "pdm log": "Python 3.12.4\n  ✔ Install my-lib 1.0 successful\n  ✔ Update dep 1.0 -> 2.0.post1 successful\n  ✔ Install mine file:///work successful\n",
    "tox 3 log": "Python 3.12.4\nunit inst: /w/.tox/dist/mine-0.1.zip\nunit installed: dep==2.0.post1,mine==0.1,My_Lib==1.0\n",
    "tox 4 log": "Python 3.12.4\nunit: freeze> python -m pip freeze --all\nunit: dep==2.0.post1,mine @ file:///w/mine-0.1.tar.gz#sha256=ab,My_Lib==1.0\nunit: commands[0]> pytest\n",
    "conda list": "# packages in environment at /e:\n#\n# Name  Version  Build  Channel\ndep  2.0.post1  pyh1_0  conda-forge\nmine  0.1  dev_0  <develop>\nmy_lib  1.0  pypi_0  pypi\nopenssl  3.3.1  h4_0\npython  3.12.4  h1_0_cpython\n",
    "conda list without a header": "dep  2.0.post1  py312h1_0\nmine  0.1  py_0  our-channel\nmy_lib  1.0  pypi_0  pypi\npython  3.12.4  h1_0_cpython\n",
    "conda export": "# platform: linux-64\ndep=2.0.post1=py312_0\nmine=0.1=dev_0\nmy-lib=1.0=pypi_0\npython=3.12.4=h1_0\ntk=8.6=h1_0\n",
    "conda explicit": "@EXPLICIT\n"
    + "".join(
        f"https://host.invalid/{file}\n"
        for file in (
            "conda-forge/noarch/my-lib-1.0-pyh1_0.conda#ab",
            "pkgs/main/linux-64/dep-2.0.post1-py312_0.tar.bz2",
            "ours/noarch/mine-0.1-py_0.conda",
            "conda-forge/linux-64/python-3.12.4-h1_0_cpython.conda",
        )
    ),
    "conda json": CONDA_JSON,
    "conda json of mamba": '{"log_history": [], "packages": ' + CONDA_JSON + "}",
    "conda environment.yml": "name: e\ndependencies:\n  - python=3.12.4\n  - conda-forge::dep=2.0.post1=py_0\n  - zlib=1.3=h1_0\n  - _mutex=4.5=2_gnu\n  - pip:\n    - My_Lib==1.0\n    - -e .\n",
}


def read(folder, content, *requirements, **options):
    settings = load_settings(folder=folder, **options)
    (folder / "given").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_spec(str(folder / "given"), settings.wanted_packages(requirements), settings)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_pins_and_names_what_it_cannot_use(tmp_path, form, saved):
    listing = read(tmp_path, SAVED[saved](FORMS[form]))
    assert (listing.pins, len(listing.unusable)) == (PINS, 1)
    assert "secret" not in listing.unusable[0]
    assert listing.python == ("3.12.4" if "log" in form or "conda" in form else None)


def test_a_log_says_which_install_was_taken(tmp_path):
    log = PIP_LOG + f"{STAMP}Successfully installed dep-3.0 lint-1.0 other-1.0\n"
    largest, wanted = read(tmp_path, log), read(tmp_path, log, "my-lib")
    assert largest.notes == [
        "It holds 3 installs. The one at line 9 was taken, with 3 packages: the largest."
    ]
    assert (wanted.pins, wanted.requested) == (PINS, {"my-lib"})
    assert "at line 8 was taken, with 2 packages: the last that has my-lib." in wanted.notes[0]
    assert "The install at line 9 has dep 3.0." in wanted.notes[1]


def test_includes_are_followed_once(tmp_path):
    (tmp_path / "more.txt").write_text("-r given\ndep==2.0.post1")
    assert read(tmp_path, "--requirement=more.txt\nmy-lib==1.0").pins == PINS


@pytest.mark.parametrize("kind", ["venv", "conda"])
def test_a_folder_is_read_without_running_it(tmp_path, kind):
    site = tmp_path / "env/lib/python3.12/site-packages"
    files = {
        "My_Lib-1.0.dist-info/REQUESTED": "",
        "dep-2.0.post1-py3.12.egg-info": "",
        "mine-0.1.dist-info/direct_url.json": "{}",
        "run.pth": "import sys; sys.exit(1)",
    }
    files.update(
        {"../../../pyvenv.cfg": "version_info = 3.12.4"}
        if kind == "venv"
        else {"../../../conda-meta/python-3.12.4-h1_0.json": "{}"}
    )
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    listing = read_spec(str(tmp_path / "env"), [], load_settings(folder=tmp_path))
    assert (listing.pins, listing.python, listing.requested, len(listing.unusable)) == (
        PINS,
        "3.12.4",
        {"my-lib"},
        1,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no packages"),
        ("The build failed.\nAsk again later.\nFAILED", "shows no install"),
        ("-e .", "an editable install"),
        ("-r nowhere.txt", "does not exist"),
        ('[{"name": "a"', "malformed"),
        ("[[package]]\nversion = 1", "malformed"),
        ('{"a": 1}', "not a whole snapshot"),
        ('lock-version = "2.0"', "version 2.0 of its format"),
        ('[project]\ndependencies = ["a"]', "declares a project"),
        ("dependencies:\n  - a\n - b: [", "not valid YAML: .* at line 3"),
        ("dependencies:\n- openssl=3.0\n- libffi=3.4\n- ca-certificates=2024.1", "without builds"),
        (
            "Successfully installed dep-2.0 my-lib-1.1\n6.0",
            "line 1: .* wrapped, so my-lib-1.1 may be cut from my-lib-1.16.0",
        ),
        (b"PK\x03\x04", "zip archive"),
    ],
)
def test_what_is_no_listing_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("2026-01-01", "needs something to resolve"),
        ("2026-13-01", "is no file, folder or time"),
        (sys.prefix + "/bin", "is not a Python environment"),
    ],
)
def test_other_arguments_are_refused(tmp_path, argument, message):
    with pytest.raises(InputError, match=message):
        read_spec(argument, [], load_settings(folder=tmp_path))


@pytest.mark.parametrize(
    "log",
    [
        "Processing ./.\nCollecting dep (from mine==0.1)\nBuilding wheel for mine (pyproject.toml): started\n",
        "Processing /work\nCollecting dep (from mine==0.1)\n",
        "Obtaining file:///work\nCollecting dep\n",
        "Processing ./dist/mine-0.1-py3-none-any.whl\n",
        "Collecting git+https://host.invalid/other-name.git\nCollecting dep\nBuilding wheel for dep\nBuilding wheel for mine\n",
        "Collecting mine@ https://host.invalid/x.zip (from dep)\n",
        "Building editable for mine\nSuccessfully installed mine-0.1\nRequirement already satisfied: mine in /site (0.1)\n",
    ],
)
def test_what_pip_did_not_look_up_is_never_looked_up(tmp_path, log):
    listing = read(tmp_path, log + "Successfully installed dep-2.0 mine-0.1")
    assert listing.pins == {"dep": "2.0"}
    assert isinstance(listing.origins.of("mine"), Unfollowed)


def test_a_quiet_log_leaves_out_the_project_unless_pip_fetched_it(tmp_path):
    write_files(tmp_path, {"pyproject.toml": '[project]\nname = "Mine"'})
    done = "Successfully installed dep-2.0 mine-0.1"
    assert read(tmp_path, done).unusable == ["mine 0.1: the project itself"]
    assert "mine" in read(tmp_path, f"Collecting mine\n{done}").pins


def test_a_listing_keeps_the_indexes_that_it_records(tmp_path):
    url, done = "https://private.invalid/simple", "Successfully installed dep-2.0"
    private = Origins([Index(url, default=True)])
    assert (
        read(tmp_path, f"Looking in indexes: {url.replace('//', '//me:****@')}\n{done}").origins
        == private
    )
    assert read(tmp_path, f"Looking in indexes: {public_url()}, {url}\n{done}").origins == Origins(
        [Index(url)]
    )
    assert read(tmp_path, f"Looking in indexes: {public_url()}\n{done}").origins == Origins()
    listing = read(tmp_path, f"-i {url}\ndep==2.0")
    assert (listing.origins, listing.unusable) == (private, [])
    assert read(tmp_path, UV_LOCK.replace("somewhere", url)).origins.of("my-lib").url == url


def test_a_file_locked_by_its_url_is_followed_only_on_the_host_of_an_index(tmp_path):
    wheel = '[[packages]]\nname = "{}"\nversion = "1"\nwheels = [{{ url = "https://{}/x.whl" }}]\n'
    lock = 'lock-version = "1.0"\n' + wheel.format("a", "private.invalid")
    lock += wheel.format("b", "mirror.invalid/packages/ab/cd/" + "e" * 60)
    assert list(read(tmp_path, lock).pins) == ["b"]
    assert list(read(tmp_path, lock, index_url="https://private.invalid/simple").pins) == ["a", "b"]


def test_a_lock_is_read_for_a_python_that_it_was_made_for(tmp_path):
    lock = 'requires-python = ">=3.30"\n' + UV_LOCK.replace("< '3'", "< '3.30'").replace(
        ">= '3'", ">= '3.30'"
    )
    listing = read(tmp_path, lock)
    assert (listing.python, listing.pins) == ("3.30", PINS)
    chosen = read(tmp_path, lock, python=["3.12"])
    assert (chosen.pins["dep"], chosen.notes) == (
        "1.0",
        ["It was made for Python >=3.30, and read for 3.12."],
    )
    (tmp_path / ".python-version").write_text("3.31\n")
    assert read(tmp_path, lock).python == "3.31"
    pipenv = {**PIPFILE_LOCK, "_meta": {"requires": {"python_version": "3.11"}}}
    assert read(tmp_path, json.dumps(pipenv)).python == "3.11"
    pdm = PDM_LOCK + 'targets = [{ requires_python = "==3.29.*" }]'
    assert read(tmp_path, pdm).python == "3.29"


def test_an_old_lock_keeps_what_the_project_itself_asks_for(tmp_path):
    write_files(tmp_path, {"pyproject.toml": '[tool.poetry.dependencies]\ncolour = "*"'})
    assert read(tmp_path, OLD_POETRY_LOCK).pins == {**PINS, "colour": "1", "paint": "1"}


def test_of_extras_that_conflict_the_first_is_taken(tmp_path):
    lock = """
        conflicts = [[{ package = "mine", extra = "cpu" }, { package = "mine", extra = "gpu" }]]
        package = [
          { name = "mine", source = { virtual = "." }, dependencies = [{ name = "b", marker = "extra == 'extra-4-mine-cpu' and extra != 'extra-4-mine-gpu'" }], optional-dependencies = { cpu = [{ name = "a", version = "1" }], gpu = [{ name = "a", version = "2" }] } },
          { name = "a", version = "1" }, { name = "a", version = "2" }, { name = "b", version = "1" },
        ]
        """
    listing = read(tmp_path, lock)
    assert listing.pins == {"a": "1", "b": "1"}
    assert listing.notes == ["The extra 'gpu' conflicts with another, and was left out."]


def test_a_file_is_read_as_it_was_at_a_revision(tmp_path):
    write_files(
        tmp_path, {"app/pins.txt": "-r more.txt\nmy-lib==1.0", "app/more.txt": "dep==2.0.post1"}
    )
    for command in (
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@a.invalid commit -qm first",
    ):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    write_files(tmp_path, {"app/pins.txt": "my-lib==9", "app/more.txt": "dep==9"})
    settings = load_settings(folder=tmp_path / "app")
    assert read_spec("HEAD:pins.txt", [], settings).pins == PINS
    assert read_spec("HEAD:app/pins.txt", [], settings).pins == PINS
    for argument, message in (
        ("other:pins.txt", "no revision 'other'"),
        ("HEAD:x", "no file x at"),
    ):
        with pytest.raises(InputError, match=message):
            read_spec(argument, [], settings)


@pytest.mark.parametrize(
    "log",
    [
        "Successfully installed dep-2.0.\npost1 my-lib-1.0",
        "  Successfully installed dep-2.0.   \n  post1 my-lib-1.0   ",
        "Successfully installed dep-2.0\n.post1 my-lib-1.0",
        "Successfully installed dep-2.0.post1\nmy-lib-1.0",
        "  Downloading dep-2.0.post1-py3-none-any.whl\nSuccessfully installed my-lib-1.0 dep-2.0\n.post1",
        "  Using cached my_lib-1.0.tar.gz\nSuccessfully installed dep-2.0.post1 my-lib-1.0\n3.12",
        "Requirement already satisfied: dep in /a/long/\npath (from my-lib) (2.0.p\nost1)\nSuccessfully installed my-lib-1.0\n12 passed",
        "unit: dep==2.0.p\nost1,my-lib==1.0",
    ],
)
def test_a_wrapped_log_is_joined(tmp_path, log):
    assert read(tmp_path, log).pins == PINS


@pytest.mark.parametrize("printed", ['[[package]]\nname = "a"', "dependencies:\n  - a"])
def test_a_log_that_prints_another_kind_of_file_is_still_a_log(tmp_path, printed):
    assert read(tmp_path, f"{printed}\n{PIP_LOG}").pins == PINS


def test_a_hand_written_conda_file_gives_ranges(tmp_path):
    text = "dependencies:\n- python=3.10\n- a\n- b=1.2\n- c >=1, <2\n- d=1.2.3\n- e==1.0\n- f=1.*"
    listing = read_content(text.encode(), tmp_path / "e.yml", load_settings(folder=tmp_path))
    assert (listing.python, listing.pins) == ("3.10", {"d": "1.2.3", "e": "1.0"})
    assert listing.open_requirements == ["a", "b==1.2.*", "c>=1, <2", "f==1.*"]


def test_a_time_resolves_what_the_project_ships(project):
    project.wheel("lib", "1.0", {"lib.py": ""})
    project.write("pyproject.toml", '[project]\ndependencies = ["lib", "ours @ file:///x"]')
    project.write("requirements-dev.txt", "tool")
    options = {"no_index": True, "find_links": [str(project.wheels)], "cache": project.cache}
    listing = read_spec("now", [], load_settings(folder=project.folder, **options))
    assert (listing.pins, len(listing.unusable)) == ({"lib": "1.0"}, 1)


def test_a_log_that_is_cut_off_names_what_it_lost(tmp_path):
    listing = read(tmp_path, "Installing collected packages: b, a\nSuccessfully installed a-1.0")
    assert listing.unusable == ["b: the log is cut off before its version"]


@pytest.mark.parametrize(
    "filler", [".", "\n", " \n", ". .\n", "+ a", "12:00:00 ", "a\t", "http://"]
)
def test_a_long_run_of_anything_is_passed_over(tmp_path, filler):
    """At this size, a pattern that backtracks would take minutes."""
    assert read(tmp_path, filler * 30_000 + "\n" + PIP_LOG).pins == PINS


names = st.sampled_from(["a", "b2", "my-lib", "py-x2", "types-long-name", "2to3", "x-y-z", "zope"])
versions = st.sampled_from(["1.0", "12.34.5", "2.0rc1", "0.9.post1", "2.1+cpu", "2024.2.2"])


@limits(max_examples=30)
@given(
    st.dictionaries(names, versions, min_size=1, max_size=5),
    st.sampled_from(["", STAMP, "[12:00:01] ", "#8 12.34 "]),
)
def test_a_log_and_a_freeze_of_one_environment_agree(tmp_path_factory, pins, prefix):
    folder = tmp_path_factory.getbasetemp()
    pip = (
        prefix
        + "Successfully installed "
        + " ".join(f"{name}-{version}" for name, version in pins.items())
    )
    uv = "\n".join(
        [
            f"{prefix}Installed 2 packages in 1ms",
            *(f"{prefix} + {name}=={version}" for name, version in pins.items()),
        ]
    )
    freeze = "\n".join(f"{name}=={version}" for name, version in pins.items())
    assert [read(folder, text).pins for text in (pip, uv, freeze)] == [pins] * 3


@limits(max_examples=30)
@given(st.dictionaries(names, versions, min_size=3, max_size=8), st.integers(30, 80))
def test_a_log_wrapped_at_any_width_is_read_whole_or_refused(tmp_path_factory, pins, width):
    line = "Successfully installed " + " ".join(f"{n}-{v}" for n, v in pins.items())
    wrapped = "\n".join(line[at : at + width] for at in range(0, len(line), width))
    try:
        assert read(tmp_path_factory.getbasetemp(), wrapped).pins == pins
    except InputError as error:
        assert "seems to be wrapped" in str(error)
