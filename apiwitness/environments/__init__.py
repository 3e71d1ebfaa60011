"""uv, interpreters, virtual environments, and the user's project installed in one."""

from .copies import LEFT_OUT, build_wheel
from .distribution import (
    Distribution,
    installed_distributions,
    installed_versions,
    read_distribution,
    site_packages,
)
from .faults import LOOKED_AT
from .installer import Lock, Resolver, install
from .interpreters import (
    OLDEST_MINOR,
    Interpreter,
    by_nearness,
    find_interpreter,
    interpreters_by_nearness,
    own_interpreter,
    python_in,
)
from .lenient import NearestLock, lock_nearest
from .project import UserProject, user_project
from .source_files import SourceFiles
from .standard import read_standard_library, standard_roots
from .uv import LONGEST_LOG, InstallError, run_uv, uv_environment, uv_program
from .virtual import Environment, Ran
from .wheels import wheel_requires_python

__all__ = [
    "LEFT_OUT",
    "LONGEST_LOG",
    "LOOKED_AT",
    "OLDEST_MINOR",
    "Distribution",
    "Environment",
    "InstallError",
    "Interpreter",
    "Lock",
    "NearestLock",
    "Ran",
    "Resolver",
    "SourceFiles",
    "UserProject",
    "build_wheel",
    "by_nearness",
    "find_interpreter",
    "install",
    "installed_distributions",
    "installed_versions",
    "interpreters_by_nearness",
    "lock_nearest",
    "own_interpreter",
    "python_in",
    "read_distribution",
    "read_standard_library",
    "run_uv",
    "site_packages",
    "standard_roots",
    "user_project",
    "uv_environment",
    "uv_program",
    "wheel_requires_python",
]
