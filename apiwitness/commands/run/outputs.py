"""The files that a run writes: its report, and the table in the user's own Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...findings.models import MarkedTable, Report
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...output.formats import save_report
from ...output.markdown import to_markdown
from ...output.run import describe_report, describe_tables
from ...support.errors import InputError
from ...support.files import refuse_file_as_folder
from ...support.marked import MarkedFile


@dataclass(frozen=True)
class Outputs:
    """`--out`, `--update` and `--check`."""

    out: Path | None = None
    update: Path | None = None
    check: bool = False

    def refuse_mistakes(self, packages: Sequence[PackageConfig], settings: Settings) -> None:
        """Raise before the run for what would only fail after it."""
        if self.out:
            refuse_file_as_folder(self.out, f"--out {self.out}")
        if self.check and not self.update:
            raise InputError("--check needs the file to check. Add --update FILE.")
        if self.update:
            _refuse_other_markers(self.update, [package.name for package in packages], settings)

    def write(self, report: Report) -> Report:
        """Write the files, and return the report with what became of the table."""
        if self.out:
            save_report(report, describe_report(report, brief=False), self.out)
        table = _update_table(self.update, report, write=not self.check) if self.update else None
        return report.model_copy(update={"table": table})


def _refuse_other_markers(path: Path, names: list[str], settings: Settings) -> None:
    file = MarkedFile(path)
    parts = file.parts
    if len(names) < len(settings.packages) and not all(part.package for part in parts):
        raise InputError(
            f"The table in {path} names none of the configured packages, and this run tries one. "
            f"Write {names[0]} after `start` in the marker."
        )
    if not all(part.package for part in parts) and not _meant(file, names):
        raise InputError(
            f"A marker in {path} names no package, and this run tries {', '.join(names)}. "
            f"Say whose table it is for, as in: <!-- apiwitness:start {names[0]} -->"
        )
    named = {part.package or names[0] for part in parts}
    if named.isdisjoint(names):
        raise InputError(
            f"The markers in {path} name {', '.join(sorted(named))}, "
            f"and this run tries {', '.join(names)}. Correct the marker or the requirement."
        )


def _meant(file: MarkedFile, names: list[str]) -> list[str]:
    """Whose tables a marker without a name is for: the only package's, else those that it has."""
    held = {name for part in file.parts if not part.package for name in file.headings(part)}
    return [name for name in names if name in held] if names[1:] else names


def _update_table(path: Path, report: Report, write: bool) -> MarkedTable:
    if any(release.transient for package in report.packages for release in package.releases):
        return MarkedTable(file=str(path), result="left alone")
    file = MarkedFile(path)
    meant = _meant(file, [package.name for package in report.packages])

    def table(name: str | None) -> str:
        titled = name is None and len(report.packages) > 1
        return to_markdown(describe_tables(report, [name] if name else meant, titled))

    if file.update(table, write):
        return MarkedTable(file=str(path), result="updated" if write else "stale")
    return MarkedTable(file=str(path), result="up to date")
