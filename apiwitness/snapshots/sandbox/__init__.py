"""Run a release's code in a restricted process, and call the two witnesses on it."""

from .box import Box, sandbox_notes
from .witnesses import LiveWitness, WitnessSettings, read_source

__all__ = ["Box", "LiveWitness", "WitnessSettings", "read_source", "sandbox_notes"]
