"""Edits to users' source that write a replacement, and touch no other byte."""

from .drafts import Draft, Edit
from .moves import Sides
from .positionals import by_keyword, keeps_positions
from .proposing import Fix, propose
from .sharing import Sharing

__all__ = ["Draft", "Edit", "Fix", "Sharing", "Sides", "by_keyword", "keeps_positions", "propose"]
