"""Edits to users' source that write a replacement, and touch no other byte."""

from .drafts import Draft, Edit
from .moves import Sides
from .positionals import by_keyword, keeps_positions
from .proposing import Fix, propose

__all__ = ["Draft", "Edit", "Fix", "Sides", "by_keyword", "keeps_positions", "propose"]
