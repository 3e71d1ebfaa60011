"""Write a whole report to the folder of `--out`."""

from pathlib import Path

from pydantic import BaseModel

from ..support.files import write_atomically
from ..support.redaction import redacted
from .data import to_json
from .document import Document
from .markdown import to_markdown


def save_report(report: BaseModel, words: Document, folder: Path, stem: str = "report") -> None:
    """Write its words as Markdown and its data as JSON, in two files of that stem."""
    write_atomically(folder / f"{stem}.md", to_markdown(words).encode())
    write_atomically(folder / f"{stem}.json", to_json(redacted(report)).encode())
