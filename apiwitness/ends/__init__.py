"""Two whole environments, and the snapshots at each of the packages that the code imports."""

from .companions import Companions
from .end import End
from .subjects import Subject, Subjects

__all__ = ["Companions", "End", "Subject", "Subjects"]
