"""Run a release's code in a restricted process, and call the two witnesses on it."""

from .witnesses import Conditions, LiveWitness, read_source

__all__ = ["Conditions", "LiveWitness", "read_source"]
