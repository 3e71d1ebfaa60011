"""A side of a diff that is a wheel or a project folder."""

import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from ...environments.copies import build_wheel
from ...manifests.config.settings import Settings
from ...manifests.finding import BUILD_FILES
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.errors import InputError
from ...support.progress import Progress


def want_local(
    path: Path, snapshots: Snapshots, settings: Settings, folder: Path, progress: Progress
) -> SnapshotKey:
    """The snapshot of a wheel, or of the one that a project builds into `folder`."""
    path = path.absolute()
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give name==version, a wheel, "
            "a project folder or a snapshot file."
        )
    if path.is_dir() and not any((path / name).is_file() for name in BUILD_FILES):
        raise InputError(f"{path} has no pyproject.toml or setup.py. Give a project's top folder.")
    wheel = build_wheel(path, settings, folder, progress) if path.is_dir() else path
    try:
        name, version, _, _ = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise InputError(
            f"{wheel.name} is not named as a wheel is. Give it back its original name."
        ) from error
    if not zipfile.is_zipfile(wheel):
        raise InputError(f"{wheel} is not a whole wheel. Download or build it again.")
    wanted = snapshots.want(settings.package(name), [version])[0]
    return wanted.model_copy(update={"wheel": str(wheel)})
