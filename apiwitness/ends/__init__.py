"""Two whole environments, and the snapshots at each of the packages that the code imports."""

from .end import End
from .subjects import Subject, Subjects

__all__ = ["End", "Subject", "Subjects"]
