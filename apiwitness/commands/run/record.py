"""What a run was asked, as the store keeps it for the next one."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ...environments.indexes import Sources
from ...findings.models import PackageReport
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...snapshots.store.key import PLATFORM
from ...snapshots.store.runs import Parameters, Run
from ...support.own_code import maker
from ...support.redaction import redacted

if TYPE_CHECKING:
    from ...analysis.flow.codebase import Codebase


def describe_run(
    package: PackageConfig,
    releases: Sequence[str],
    report: PackageReport,
    codebase: Codebase | None,
    settings: Settings,
    sources: Sources,
) -> Run:
    """A run's record, with all but its results."""
    options = settings.options
    code = hashlib.sha256()
    for source in codebase.sources if codebase else ():
        code.update(re.sub(r"\n+", "\n", source.text).encode(errors="replace"))
    run = Run(
        time=datetime.now(UTC),
        parameters=Parameters(
            **options.model_dump(include={"as_of", "allow_builds"}),
            **package.model_dump(
                include={"requirement", "additions", "setup", "event_bases", "claims"}
            ),
            releases=tuple(sorted(set(releases))),
            supports=report.supports,
            offline=sources.offline,
            extras=package.extras,
            python=tuple(sorted(set(options.python))),
            platform=PLATFORM,
            probes={probe.name: (probe.key, probe.expect) for probe in package.probes},
            paths=tuple(
                Path(os.path.relpath(path, settings.project)).as_posix() for path in options.paths
            ),
        ),
        configured=not releases
        and any(p.requirement == package.requirement for p in settings.packages),
        project=settings.project_key,
        origin=sources.origin_of(package.name),
        asked=report.asked,
        maker=maker(),
        code=code.hexdigest()[:16],
    )
    return redacted(run)
