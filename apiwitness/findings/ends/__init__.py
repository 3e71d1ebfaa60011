"""Two whole environments, and the snapshots at each of the packages that the code imports."""

from .asking import ask
from .companions import Companions
from .end import End
from .providers import Providers
from .subjects import Subject, Subjects
from .taking import Taking

__all__ = ["Companions", "End", "Providers", "Subject", "Subjects", "Taking", "ask"]
