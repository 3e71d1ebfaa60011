"""Edits to users' source that write a replacement, and touch no other byte."""

from .arguments import with_keywords
from .checking import objection_to
from .drafts import Draft, Edit, at_odds, patch_of
from .moves import Sides
from .proposing import Declined, Fix, propose
from .uses import Project

__all__ = [
    "Declined",
    "Draft",
    "Edit",
    "Fix",
    "Project",
    "Sides",
    "at_odds",
    "objection_to",
    "patch_of",
    "propose",
    "with_keywords",
]
