"""Build small real wheels."""

import base64
import hashlib
import textwrap
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

BACKEND = """
import shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    open("litter", "w").close()
    shutil.copy("{wheel}", wheel_directory)
    return "{wheel}"
"""


def build_wheel(
    folder,
    name,
    version,
    files,
    requires=(),
    extras=(),
    python=None,
    tag="py3-none-any",
    readme="",
    urls=(),
):
    """`files` maps paths to source text, or is the text of the package's `__init__.py`."""
    stem = name.replace("-", "_")
    if isinstance(files, str):
        files = {f"{stem}/__init__.py": files}
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Python: {python}"] if python else []
    metadata += [f"Provides-Extra: {extra}" for extra in extras]
    metadata += [f"Requires-Dist: {line}" for line in requires]
    metadata += [f"Project-URL: {line}" for line in urls]
    contents = {
        path: text if isinstance(text, bytes) else textwrap.dedent(text).encode()
        for path, text in files.items()
    }
    info = f"{stem}-{version}.dist-info"
    contents[f"{info}/METADATA"] = "\n".join([*metadata, "", readme]).encode()
    contents[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode()
    return _pack(Path(folder) / f"{stem}-{version}-{tag}.whl", contents, info)


def repack(folder, name):
    """Make wheels of an installed distribution and its dependencies, so that tests need no
    index."""
    installed = distribution(name)
    info = next(file.parts[0] for file in installed.files if file.name == "METADATA")
    contents = {
        file.as_posix(): file.locate().read_bytes()
        for file in installed.files
        if file.parts[0] != ".."
        and file.suffix != ".pyc"
        and file.name not in ("RECORD", "INSTALLER")
    }
    tag = installed.read_text("WHEEL").split("Tag: ")[-1].split()[0]  # py3 comes after py2
    _pack(Path(folder) / f"{info.removesuffix('.dist-info')}-{tag}.whl", contents, info)
    for requirement in map(Requirement, installed.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            repack(folder, requirement.name)


def _pack(path, contents, info):
    def digest(content):
        return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()

    record = [
        f"{name},sha256={digest(content)},{len(content)}" for name, content in contents.items()
    ]
    contents[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,"]).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return path


def write_buildable(folder, name, version, files, **options):
    """A project whose build backend is its own, so that building it needs no index."""
    wheel = build_wheel(folder, name, version, files, **options)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (folder / "backend.py").write_text(BACKEND.format(wheel=wheel.name))
