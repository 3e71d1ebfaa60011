"""What uv is asked to resolve, written so that no package can come from the wrong index.

uv assigns only direct requirements to an index. So each other package that has a source of its own
is constrained to a file that does not exist. If something needs it, uv stops there without asking
any index, and the package is made a direct requirement.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import tomli_w
from packaging.utils import canonicalize_name

from .indexes import Sources
from .uv import InstallError, uv_project

NAME = re.compile(r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?\s*(@)?")
BARRED = re.compile(r"apiwitness-barred/(\w+)-0-py3-none-any\.whl")


class NeedsUnfollowed(InstallError):
    """Something requires a package that no index may be asked for, such as the project itself."""

    def __init__(self, name: str, sources: Sources) -> None:
        super().__init__(f"It needs {name}. {sources.refusal(name)}")
        self.name = name


class ResolverInput:
    """The requirements and constraints of one resolution."""

    def __init__(
        self, sources: Sources, requirements: Sequence[str], constraints: Sequence[str]
    ) -> None:
        self._sources = sources
        self._requirements = list(requirements)
        self._constraints = constraints

    def write(self, folder: Path) -> list[str]:
        """Write the files into a folder, and return the arguments that name them."""
        sources = self._sources
        named = [match for line in self._requirements if (match := NAME.match(line))]
        by_url = {canonicalize_name(match[1]) for match in named if match[2]}
        by_name = {canonicalize_name(match[1]) for match in named} - by_url
        assigned = sorted(name for name in by_name if sources.index_of(name))
        # What is assigned to the first index that is searched comes from there anyway.
        elsewhere = (n for n, index in sources.assigned.items() if (index,) != sources.searched[:1])
        barred = {*sources.unfollowed, *filter(NAME.fullmatch, elsewhere)} - {*by_url, *assigned}
        nowhere = (folder / "apiwitness-barred").as_uri()
        constraints = [
            *self._constraints,
            *(f"{n} @ {nowhere}/{n.replace('-', '_')}-0-py3-none-any.whl" for n in sorted(barred)),
        ]
        file = "pyproject.toml" if assigned else "requirements.in"
        text = (
            tomli_w.dumps(uv_project(sources, self._requirements, assigned))
            if assigned
            else "\n".join(self._requirements)
        )
        (folder / "request").mkdir(exist_ok=True)
        (folder / "request" / file).write_text(text, encoding="utf-8")
        arguments = [f"request/{file}"]
        for option, lines in (("constraints", constraints), ("excludes", sources.provided)):
            if lines:
                (folder / f"{option}.in").write_text("\n".join(lines), encoding="utf-8")
                arguments += [f"--{option}", f"{option}.in"]
        return arguments

    def let_through(self, error: InstallError) -> bool:
        """Whether uv stopped at a barred package, which it may now take from its own index."""
        match = BARRED.search(re.sub(r"(?m)^DEBUG .*", "", error.output))
        if match is None:
            return False
        name = canonicalize_name(match[1])
        if name in self._sources.unfollowed:
            raise NeedsUnfollowed(name, self._sources) from error
        if name in self._requirements:
            return False
        self._requirements.append(name)
        return True
