"""The answer of `init`."""

from reconcile.symbols import Frozen


class Written(Frozen):
    """A file that `init` would write."""

    path: str
    written: bool
    """False if it was there already, and was left alone."""


class Initialized(Frozen):
    """What `init` wrote, and what is left for the user."""

    files: tuple[Written, ...]
    requirements: tuple[str, ...]
    add_to_configuration: str | None
    """What an existing configuration lacks."""
    add_to_noxfile: str | None
    """What an existing noxfile lacks."""
    needs_source: bool
    """The new workflow does not know where to install apiwitness from."""
    first_run: dict[str, int | None] = {}
    """For each requirement, the snapshots that an empty store needs; None if they are not known."""
    typing_only: tuple[str, ...] = ()
    """The packages that are not watched, since they are imported only under `TYPE_CHECKING`."""
    lock: str | None = None
    """The file whose changes the workflow for pull requests checks."""
