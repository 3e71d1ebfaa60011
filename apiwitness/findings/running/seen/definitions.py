"""Tell which functions and classes have other source on one side than on another."""

import ast
import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reconcile.symbols import Frozen, Symbol

from ....analysis.reading.syntax import parse
from ....environments.distribution import site_packages
from ....environments.uv import InstallError
from ....execution.runner import Runner
from ....snapshots.store.derived import remembered
from ....support.errors import InputError
from ....support.files import read_python

MOST_FILES = 200
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Definitions(Frozen):
    """Hashes of some definitions in one environment, by their symbols' keys."""

    hashes: dict[str, str] = {}


def rewritten(symbols: Iterable[Symbol], runners: Sequence[Runner]) -> set[str]:
    """The keys of those whose code differs between the first runner's packages and the last's."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for symbol in symbols:
        if symbol.file and (symbol.file in wanted or len(wanted) < MOST_FILES):
            wanted[symbol.file].add(symbol.key)
    if not (wanted and runners[1:]):
        return set()
    files = sorted((file, sorted(keys)) for file, keys in wanted.items())
    old, new = (_definitions(files, runner).hashes for runner in (runners[0], runners[-1]))
    return {key for key in old.keys() & new.keys() if old[key] != new[key]}


def _definitions(files: list[tuple[str, list[str]]], runner: Runner) -> Definitions:
    """They are remembered, so that a command whose runs are known installs nothing."""
    installation = runner.installation

    def read() -> Definitions:
        folder, hashes = site_packages(installation.location())[0], {}
        for file, keys in files:
            with contextlib.suppress(InputError, OSError, SyntaxError, ValueError, RecursionError):
                nodes = dict(_named(parse(read_python(folder / file)).body))
                for key in keys:
                    names = (".".join(key.split(".")[-parts:]) for parts in (2, 1))
                    if node := next(filter(None, map(nodes.get, names)), None):
                        hashes[key] = _hash(node)
        return Definitions(hashes=hashes)

    with contextlib.suppress(InstallError, OSError):  # they only put a list in order
        question = installation.lock.resolution, files
        return remembered(Definitions, question, read, runner.project.settings.cache)
    return Definitions()


def _named(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, DEFINITIONS):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _named(node.body, f"{node.name}.")


def _hash(definition: ast.stmt) -> str:
    """Docstrings and the annotations of functions do not count."""
    for node in ast.walk(definition):
        if isinstance(node, DEFINITIONS) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return hashlib.sha256(ast.dump(definition).encode()).hexdigest()[:16]
