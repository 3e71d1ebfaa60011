"""Write a whole report to the folder of `--out`."""

from pathlib import Path

from ..render.data import to_json
from ..render.document import Document
from ..render.markdown import to_markdown
from ..support.files import write_atomically
from .models import Report


def save_report(report: Report, words: Document, folder: Path) -> None:
    """Write report.md and report.json."""
    write_atomically(folder / "report.md", to_markdown(words).encode())
    write_atomically(folder / "report.json", to_json(report).encode())
