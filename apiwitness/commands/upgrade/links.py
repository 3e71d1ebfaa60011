"""Where to read on about the packages whose breaks are left."""

import contextlib

from ...findings.models import PackageUpgrade
from ...snapshots.loader import SnapshotLoader
from ...support.errors import ApiwitnessError
from ...support.installed import PYTHON
from .report import UpgradeReport


def with_links(report: UpgradeReport, loader: SnapshotLoader) -> UpgradeReport:
    """The report, with what each incompatible release gives as its changelog and its page."""

    def linked(row: PackageUpgrade) -> PackageUpgrade:
        links = {}
        if row.verdict == "incompatible" and row.name == PYTHON:
            links = {"changelog": f"https://docs.python.org/3/whatsnew/{row.b}.html"}
        elif row.verdict == "incompatible" and row.b:
            with contextlib.suppress(ApiwitnessError):
                links = loader.links(row.name, row.b).model_dump()
        return row.model_copy(update=links)

    return report.model_copy(update={"packages": tuple(map(linked, report.packages))})
