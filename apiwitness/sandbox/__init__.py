"""Run a release's code where it can do no harm, and call the two witnesses on it."""

from .witnesses import Conditions, LiveWitness, read_source

__all__ = ["Conditions", "LiveWitness", "read_source"]
