"""Add the matrix to a project's noxfile."""

import logging
from pathlib import Path

import nox

from .commands.run.sessions import register_test_session
from .environments.releases import JUST_LISTED
from .manifests.config.settings import load_settings
from .snapshots.matrix.sessions import TAG, register_session
from .snapshots.route import Snapshots
from .support.errors import ApiwitnessError
from .support.progress import Progress


def register_sessions(requirement: str | None = None, config: str | Path | None = None) -> None:
    """Register one session for each release, named like `httpx-0.28.1` and tagged `apiwitness`.

    Each stores a snapshot, and runs the configured command if there is one. `apiwitness run` then
    uses their results. The arguments are those of that command.
    """
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # nox shows every logger's debug lines
    try:
        # The noxfile beside it already runs with the user's rights.
        settings = load_settings(Path(config) if config else None, trusts_file=True)
        settings.need_own_store("nox")
        snapshots = Snapshots(settings, Progress(), JUST_LISTED)
        for package in settings.chosen_packages(requirement):
            versions = [release.version for release in snapshots.choose(package)]
            for wanted in snapshots.want(package, versions):
                if settings.command:
                    register_test_session(package, wanted, list(map(str, versions)), settings)
                else:
                    register_session(snapshots.job(wanted))
    except ApiwitnessError as error:
        _register_failure(str(error))


def _register_failure(message: str) -> None:
    """The noxfile's other sessions must keep working when the index is down."""

    def fail(session: nox.Session) -> None:
        session.error(message)

    fail.__doc__ = message
    nox.session(name=TAG, python=False, tags=[TAG])(fail)
