"""The parts of Windows's way that can run anywhere."""

import sys
from pathlib import Path, PureWindowsPath

import pytest

from apiwitness.environments import interpreters
from apiwitness.support.files import local_path
from apiwitness.support.shells import WindowsShell

CMD = WindowsShell()


def test_a_command_reaches_cmd_as_it_was_written(monkeypatch):
    monkeypatch.setenv("COMSPEC", r"C:\Windows\cmd.exe")
    assert (
        CMD.invocation('pytest -k "a or b"')
        == r'"C:\Windows\cmd.exe" /d /s /c "pytest -k "a or b""'
    )


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (r"tools\test.bat it's", r"tools\test.bat"),
        (r'"C:\Program Files\a.exe" -x', r"C:\Program Files\a.exe"),
        ("(pytest&&mypy)", "pytest"),
        (" ", None),
    ],
)
def test_the_program_of_a_command(command, program):
    assert CMD.program_of(command) == program


@pytest.mark.parametrize(
    ("command", "code", "is_missing"),
    [
        ("missing -x", 1, True),
        ("test.bat", 9009, True),
        ("there -x", 1, False),
        ("there -x", 127, False),
        ("CD tests && there", 1, False),
        (r"tools\test", 1, False),
    ],
)
def test_a_missing_program_is_told_from_a_failure(tmp_path, command, code, is_missing):
    (tmp_path / "there").touch(0o755)
    assert CMD.found_no_program(command, code, str(tmp_path)) == is_missing


def test_commands_to_paste():
    assert (
        CMD.join(["pip", "install", "a==1", "b>=2", r"C:\my logs"])
        == r'pip install a==1 "b>=2" "C:\my logs"'
    )
    assert CMD.activation(PureWindowsPath("my env")) == r'"my env\Scripts\activate"'


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="Windows's reader is no module of its own")
@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file:///C:/my%20wheels", r"C:\my wheels"),
        ("FILE://localhost/C:/wheels", r"C:\wheels"),
        ("file://server/share/wheels", r"\\server\share\wheels"),
        (r"C:\wheels", r"C:\wheels"),
    ],
)
def test_a_file_url_is_read_as_windows_does(monkeypatch, url, path):
    import nturl2path

    assert local_path("file:///my%20wheels") == Path("/my wheels")
    monkeypatch.setattr("urllib.request.url2pathname", nturl2path.url2pathname)
    assert str(local_path(url)) == path


def test_pythons_are_found_by_their_folders_names(tmp_path, monkeypatch):
    folders = [
        "on-path/Python312",
        "pyenv/pyenv-win/versions/3.9.13",
        "local/Programs/Python/Python37",
    ]
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "python.exe").touch()
    for name, value in (("PATH", folders[0]), ("PYENV_ROOT", "pyenv"), ("LOCALAPPDATA", "local")):
        monkeypatch.setenv(name, str(tmp_path / value))
    found = interpreters._candidates.__wrapped__()
    assert {minor for minor, paths in found.items() if paths[-1].endswith(".exe")} == {
        "3.9",
        "3.12",
    }
