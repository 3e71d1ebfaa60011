"""Run the tests of other platforms on Python for Windows, under Wine: `nox -s windows`.

The first argument is a folder that keeps that Python and Wine's own files. The rest go to pytest.
"""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[2]
PYTHON = "3.12"
NEEDS = {"wine": "Debian's wine and wine64", "ld": "binutils", "micromamba": "micromamba"}
TESTS = "tests/test_platforms.py"
# Rust's library, and so uv and ty, take random numbers from a DLL that Wine 8 lacks.
RANDOM_NUMBERS = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def run(*command, **options):
    subprocess.run(list(map(os.fspath, command)), check=True, **options)


def as_wine_sees(path):
    return "Z:" + str(path).replace("/", "\\")


def make_python(home):
    run(
        *("micromamba", "create", "-y", "-q", "-p", home, "--platform", "win-64"),
        *("-c", "conda-forge", f"python={PYTHON}"),
    )
    # pip was laid out as on Linux, and Windows could not tell its `lib` from `Lib`.
    for name in ("bin", "lib"):
        shutil.rmtree(home / name, ignore_errors=True)
    # Wine 8 crashes in these two, and Python does without both.
    (home / "DLLs/_wmi.pyd").unlink()
    copying = home / "Lib/shutil.py"
    text = copying.read_text()
    copying.unlink()  # it is a hard link into micromamba's cache
    copying.write_text(text.replace('hasattr(_winapi, "CopyFile2")', "False"))


def install_packages(home):
    site = home / "Lib/site-packages"
    run(
        *(find_uv_bin(), "pip", "install", "-q", "--python", sys.executable, "--target", site),
        *("--python-platform", "windows", "--python-version", PYTHON),
        *("-e", ROOT, "hypothesis", "pytest", "pytest-xdist"),
    )
    for program in site.glob("bin/*.exe"):
        shutil.copy(program, home / "Scripts")
    for editable in site.glob("*apiwitness*.pth"):
        editable.unlink()
        editable.write_text(as_wine_sees(ROOT))


def make_prefix(prefix, variables):
    run("wine", "winecfg", "-v", "win10", env=variables)
    library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        exports = prefix / "random.def"
        exports.write_text(RANDOM_NUMBERS)
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, exports)


def pass_on(stream):
    while chunk := stream.read(4096):
        os.write(1, chunk)


def main(folder, *arguments):
    if missing := [package for name, package in NEEDS.items() if not shutil.which(name)]:
        return f"Install {', and '.join(missing)}, then run this again."
    folder = Path(folder).resolve()
    home, prefix, ready = folder / "python", folder / "wine", folder / "ready"
    variables = {
        **{name: os.environ[name] for name in ("HOME", "PATH", "USER") if name in os.environ},
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # else it offers to download .NET and a browser
    }
    try:
        if not ready.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make_python(home)
            make_prefix(prefix, variables)
            ready.touch()
        install_packages(home)
        command = ["wine", str(home / "python.exe"), "-m", "pytest", "--slow", TESTS, *arguments]
        # Under Wine, Python cannot use every kind of file as a standard stream. Pipes work.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        tests = subprocess.Popen(command, cwd=ROOT, env=variables, bufsize=0, **pipes)
        tests.stdin.close()
        printing = threading.Thread(target=pass_on, args=(tests.stdout,), daemon=True)
        printing.start()
        tests.wait()
        printing.join(2)  # a process that a failed test left behind may hold the pipe
        return tests.returncode
    except subprocess.CalledProcessError as error:
        return f"{error.cmd[0]} failed while Wine was being set up. Its own message is above."
    finally:
        subprocess.run(["wineserver", "-k"], env=variables)  # only this prefix's processes


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
