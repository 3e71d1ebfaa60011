"""Write a document as GitHub-flavoured Markdown, in which text stays text."""

import re

from ..support.redaction import printable, redacted
from .document import Block, Bullets, Code, Document, Heading, Paragraph, Patch

CODE_SPAN = re.compile(r"(?<!`)``?([^`]+)``?(?!`)")
# An underscore inside a word is no emphasis; a colon before `//` would start a link.
SPECIAL = re.compile(r"[\\`*\[\]<|~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[#>+=-]|#$")
CRLF, LF = "\r\n", "\n"
LIST_NUMBER = re.compile(r"^(\d+)([.)] )")


def to_markdown(document: Document) -> str:
    """The document as Markdown."""
    return "\n\n".join(map(_block, redacted(document))) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * (block.level + 1)} {_inline(block.text)}"
    if isinstance(block, Paragraph):
        return _inline(block.text)
    if isinstance(block, Bullets):
        return "\n".join(f"- {_inline(item)}" for item in block.items)
    if isinstance(block, Code | Patch):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", block.text)), default=0))
        if isinstance(block, Patch):
            return f"{fence}diff\n{printable(block.text.replace(CRLF, LF))}{fence}"
        return f"{fence}text\n{printable(block.text)}\n{fence}"
    rows = [[_inline(cell, in_table=True) for cell in row] for row in (block.header, *block.rows)]
    rows.insert(1, ["---"] * len(block.header))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _inline(text: str, in_table: bool = False) -> str:
    parts = CODE_SPAN.split(" ".join(printable(text).split()))
    for at, part in enumerate(parts):
        if at % 2:
            parts[at] = "`" + (part.replace("|", "\\|") if in_table else part) + "`"
        else:
            parts[at] = SPECIAL.sub(r"\\\g<0>", part)
    return LIST_NUMBER.sub(r"\1\\\2", "".join(parts))
