"""An index on which an upgrade meets a rename, a break, and a release that has no wheel."""

import contextlib
import hashlib
import io
import os
import subprocess
import tarfile

from .index import Index, Upload
from .wheels import build_wheel

BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import shutil
open({mark!r}, "w").close()
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy({wheel!r}, wheel_directory)
    return {name!r}
"""
RENAMED = "def prod(x): return x * 2\n"
STEADY = "def run(): return 1\n"
TRIM, STRIP = (f"def {name}(text): return text.strip()\n" for name in ("trim", "strip"))
FORWARDS = """
import warnings
def trim(text):
    warnings.warn("trim is deprecated; use strip instead", DeprecationWarning)
    return strip(text)
"""
# `lib.product` goes in 2.0, and `frail.run` in 3.0. Each new release comes a month later.
OLD = [
    ("lib", "1.0", RENAMED + "product = prod\n", ["under"]),
    ("frail", "1.0", STEADY, []),
    ("under", "1.0", "", []),
    ("built", "1.0", "", []),
    ("tidy", "1.0", TRIM, []),
    ("shaky", "1.0", STEADY, ["under"]),
]
NEW = [
    ("lib", "2.0", RENAMED, ["under"]),
    ("frail", "1.5", STEADY, []),
    ("frail", "2.0", STEADY, []),
    ("frail", "3.0", "", []),
    ("frail", "3.1", "", []),
    ("under", "2.0", "", []),
    ("tidy", "1.1", STRIP + FORWARDS, []),
    ("tidy", "2.0", STRIP, ["fresh"]),
    ("fresh", "1.0", "", []),
    ("shaky", "1.1", STEADY, []),
    ("shaky", "2.0", STEADY + "import signal\nsignal.raise_signal(9)\n", []),  # as if out of memory
]
USE = "import frail\nimport lib\n\nassert lib.product(2) == 4\nassert frail.run() == 1\n"
FIXED = USE.replace("product", "prod")


class Shop(Index):
    """A source archive leaves the file `built` in the folder, if anything builds it."""

    def __init__(self, folder):
        super().__init__(folder)
        self.mark = folder / "built"
        for name, version, code, needs in OLD:
            self.add(name, version, code, requires=needs)
        self.add_source("ancient", "1.0")
        self._early = dict(self.uploads)
        for at, (name, version, code, needs) in enumerate(NEW):
            self.add(name, version, code, f"2022-{at + 1:02}-01T00:00:00Z", requires=needs)
        self.add_source("built", "2.0")
        self.add_source("lib", "2.0")

    def add_source(self, name, version):
        about = f"Metadata-Version: 1.0\nName: {name}\nVersion: {version}\n"
        wheel = build_wheel(self.folder / "unlisted", name, version, "")
        files = {
            "PKG-INFO": about,
            "pyproject.toml": BUILD_SYSTEM,
            "backend.py": BACKEND.format(mark=str(self.mark), wheel=str(wheel), name=wheel.name),
        }
        stream = io.BytesIO()
        with tarfile.open(fileobj=stream, mode="w:gz") as archive:
            for file, text in files.items():
                member = tarfile.TarInfo(f"{name}-{version}/{file}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        upload = Upload(name, stream.getvalue(), "2020-01-01T00:00:00Z", False, None)
        self.uploads[f"{name}-{version}.tar.gz"] = upload

    def digest(self, file):
        return hashlib.sha256(self.uploads[file].content).hexdigest()

    @contextlib.contextmanager
    def adding(self):
        """Releases for one test."""
        before = dict(self.uploads)
        try:
            yield self.add
        finally:
            self.uploads = before

    @contextlib.contextmanager
    def as_it_was(self):
        """Only the first releases, for a tool to lock."""
        everything, self.uploads = self.uploads, self._early
        try:
            yield
        finally:
            self.uploads = everything


def tool(user, *command):
    """Run one of the user's own tools in the project. It must succeed."""
    options = {"cwd": user.folder, "env": user.env, "capture_output": True, "text": True}
    done = subprocess.run(list(map(os.fspath, command)), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of(user):
    return {
        path.relative_to(user.folder).as_posix(): path.read_bytes()
        for path in user.folder.rglob("*")
        if path.is_file()
    }


def apply(user, *options):
    return user.cli("upgrade", "--apply", "--no-checker", "--jobs", "1", *options)


def moved(result):
    return {move["name"]: move["b"] for move in result.json["applied"]["moved"]}


def held(result):
    return {one["name"]: (one["version"], one["cause"]) for one in result.json["applied"]["held"]}
