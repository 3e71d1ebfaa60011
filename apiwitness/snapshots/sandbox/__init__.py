"""Run a release's code in a restricted process, and call the two witnesses on it."""

from .box import Box, sandbox_notes
from .witnesses import Conditions, LiveWitness, read_source

__all__ = ["Box", "Conditions", "LiveWitness", "read_source", "sandbox_notes"]
