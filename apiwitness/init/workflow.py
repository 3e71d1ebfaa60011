"""Draft the scheduled GitHub Actions workflow."""

import contextlib
import json
from collections.abc import Sequence
from importlib import metadata, resources

from ..errors import InputError
from ..support.redaction import without_credentials

SOURCE_VARIABLE = "APIWITNESS_SOURCE"


def draft_workflow(config: str, source: str | None, pythons: Sequence[str] = ("3.11",)) -> str:
    """Both values reach the shell as variables, so neither can become a command.

    It installs all the `pythons`, and runs apiwitness with the last.
    """
    if source and without_credentials(source) != source and "://git@" not in source:
        raise InputError(
            "--install-from holds credentials, which must not be committed. Leave it out, "
            f"and set {SOURCE_VARIABLE} in the workflow from a secret."
        )
    if "${{" in config + (source or ""):
        raise InputError("A path with '${{' in it cannot be written into a workflow. Rename it.")
    template = (resources.files(__package__) / "workflow.yml").read_text(encoding="utf-8")
    named = json.dumps(source) if source else f"${{{{ vars.{SOURCE_VARIABLE} }}}}"
    template = template.replace("@PYTHONS@", f"\n{' ' * 12}".join(pythons), 1)
    return template.replace("@SOURCE@", named, 1).replace("@CONFIG@", json.dumps(config), 1)


def own_source() -> str | None:
    """The commit that this copy was installed from.

    Its name alone could be a stranger's package.
    """
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(metadata.distribution("apiwitness").read_text("direct_url.json") or "")
        if origin["url"].startswith("https://"):
            vcs = origin["vcs_info"]
            return f"{vcs['vcs']}+{without_credentials(origin['url'])}@{vcs['commit_id']}"
    return None
