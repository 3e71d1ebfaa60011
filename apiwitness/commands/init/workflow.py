"""Draft the GitHub Actions workflows."""

import contextlib
import json
import re
import shlex
from collections.abc import Sequence
from importlib import metadata, resources

from ...support.errors import InputError
from ...support.redaction import bare_urls

SOURCE_VARIABLE = "APIWITNESS_SOURCE"


def draft_workflow(config: str, source: str | None, pythons: Sequence[str] = ("3.11",)) -> str:
    """The nightly one. It installs all the `pythons`, and runs apiwitness with the last."""
    return _fill("workflow.yml", source, pythons, {"CONFIG": json.dumps(config)})


def draft_upgrade_workflow(
    config: str, lock: str, source: str | None, pythons: Sequence[str], target: str | None = None
) -> str:
    """The one for pull requests that change `lock`. `target` is its `--python`."""
    values = {
        "CONFIG": json.dumps(config),
        "LOCK": json.dumps(lock),
        "PATTERN": json.dumps(re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", lock)),
        "TARGET": f" --python {shlex.quote(target)}" if target else "",
    }
    return _fill("upgrade.yml", source, pythons, values)


def _fill(name: str, source: str | None, pythons: Sequence[str], values: dict[str, str]) -> str:
    """Paths and the source reach the shell as variables, so none can become a command."""
    if source and bare_urls(source) != source and "://git@" not in source:
        raise InputError(
            "--install-from holds credentials, which must not be committed. Leave it out, "
            f"and set {SOURCE_VARIABLE} in the workflow from a secret."
        )
    if any("${{" in value for value in (*values.values(), source or "")):
        raise InputError("A path with '${{' in it cannot be written into a workflow. Rename it.")
    template = (resources.files(__package__) / name).read_text(encoding="utf-8")
    named = json.dumps(source) if source else f"${{{{ vars.{SOURCE_VARIABLE} }}}}"
    values = {**values, "SOURCE": named, "PYTHONS": f"\n{' ' * 12}".join(pythons)}
    return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], template)


def own_source() -> str | None:
    """The commit that this copy was installed from.

    Its name alone could be a stranger's package.
    """
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(metadata.distribution("apiwitness").read_text("direct_url.json") or "")
        if origin["url"].startswith("https://"):
            vcs = origin["vcs_info"]
            return f"{vcs['vcs']}+{bare_urls(origin['url'])}@{vcs['commit_id']}"
    return None
