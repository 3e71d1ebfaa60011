"""Every kind of listing, however it was saved, gives the same packages."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.config.settings import load_settings
from apiwitness.errors import InputError
from apiwitness.listings.reading import read_listing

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
}
SAVED = {
    "clean": str.encode,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "BOM": lambda text: ("\n" + text).encode("utf-8-sig"),
}


def read(folder, content, *requirements):
    settings = load_settings(folder=folder)
    (folder / "given").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_listing(str(folder / "given"), settings.wanted_packages(requirements), settings)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_pins_and_names_what_it_cannot_use(tmp_path, form, saved):
    listing = read(tmp_path, SAVED[saved](FORMS[form]))
    assert (listing.pins, len(listing.unusable)) == (PINS, 1)
    assert "secret" not in listing.unusable[0]
    assert listing.python == ("3.12.4" if "log" in form else None)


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
    listing = read_listing(str(tmp_path / "env"), [], load_settings(folder=tmp_path))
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
        read_listing(argument, [], load_settings(folder=tmp_path))


names = st.from_regex(r"[a-z][a-z0-9]{0,4}(-[a-z0-9]{1,3})?", fullmatch=True)
versions = st.from_regex(r"[1-9]\.[0-9](rc1|\.post1|\+cpu)?", fullmatch=True)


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
