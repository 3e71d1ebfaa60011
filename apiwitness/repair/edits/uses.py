"""What the project does with a name: who calls it, on which objects, and who may import it."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from reconcile.api import Api

from ...analysis.flow.codebase import Codebase, Question
from ...analysis.flow.recording import Use
from ...analysis.flow.references import (
    Called,
    Derived,
    Either,
    Imported,
    Member,
    OneOf,
    Reference,
    Settled,
    Unbound,
    dotted,
    start_of,
)
from ...analysis.reading.discovery import INSTALLED, list_files
from ...analysis.reading.sources import LARGEST_SOURCE, Source
from ...analysis.reading.spans import Placed, extent_of
from ...support.errors import InputError
from ...support.files import decode, read_bytes
from ...support.words import code
from ..certainty.judging import Call, Uses
from ..certainty.steps import Doubt
from ..certainty.values import Given, literal_of
from .editor import Editor, Scopes, bound_by

WORD_OR_STAR = re.compile(r"\w+|(?<=import)\s*\*")
MOST_SKIPPED = 2000
"""With more skipped files than this, any name is taken to be in one of them."""
DISPLAYS = (ast.Lambda, ast.List, ast.Tuple, ast.Set, ast.Dict)


class Project:
    """What the project's files, read or skipped, mean for an edit to one of them."""

    def __init__(self, codebase: Codebase, is_whole: bool) -> None:
        self.codebase = codebase
        self.sources = {source.path: source for source in codebase.sources}
        self._is_whole = is_whole

    def is_private(self, source: Source, name: str) -> bool:
        """Whether no other file may take a name from this one.

        It goes by the text alone, since a name may also be taken by `patch` or by `import *`.
        """
        if source.path.stem == "__init__" or not self._is_whole or self._skipped is None:
            return False
        return not any(_takers(words, source, name) for words in (self._read, self._skipped))

    def is_taken_unseen(self, source: Source, name: str) -> bool:
        """Whether a file that was skipped may take a name from this one."""
        return bool(self._skipped and _takers(self._skipped, source, name))

    @cached_property
    def modules(self) -> set[str]:
        """The top-level names whose import may give a module of the project."""
        paths = (source.path for source in self.codebase.sources)
        modules = (path.parent if path.stem == "__init__" else path for path in paths)
        return {module.stem for module in modules if not (module.parent / "__init__.py").exists()}

    def check_owner(
        self, node: Placed, path: str, api: Api, editor: Editor, scopes: Scopes
    ) -> None:
        """Raise a `Doubt` unless what is used there is the package's on every path."""
        holder, _, name = path.rpartition(".")
        there, extent = self.uses[editor.source.path], extent_of(node)
        references = [question.reference for question, use in there if use.extent == extent]
        owner = api.resolve(holder).symbol
        if owner and owner.kind == "class" and _maker_of(node, scopes) == holder:
            return
        if any(map(_is_one_of_several, references)):
            raise Doubt(f"the value here may be something other than {code(holder)}")
        if owner is None or owner.kind != "class" or (references and all(map(dotted, references))):
            return
        if references and all(map(_is_spelled_out, references)) and self._is_steady(node, scopes):
            return
        if name in self.codebase.subclass_members:
            raise Doubt(f"a subclass of yours overrides {code(name)}")
        # A parameter, an attribute or an item may hold any object that has such a member.
        is_own = name in self.codebase.members or name in self.codebase.stored
        if is_own or self._skipped_texts is None or name in self._defined_in_skipped:
            raise Doubt(f"the object may be one of yours, with a {code(name)} of its own")

    def _is_steady(self, node: ast.AST, scopes: Scopes) -> bool:
        """Whether the variable that a use starts from is bound only once, in any file."""
        while isinstance(node, ast.Attribute | ast.Call):
            node = node.value if isinstance(node, ast.Attribute) else node.func
        if not isinstance(node, ast.Name) or node.id in self.codebase.stored:
            return False
        return len(scopes.visible(node.id, node)) == 1 or scopes.meaning(node.id, node) is not None

    @cached_property
    def uses(self) -> defaultdict[Path, list[tuple[Question, Use]]]:
        """Those of each file, with the ones on objects of which nothing is known."""
        found: defaultdict[Path, list[tuple[Question, Use]]] = defaultdict(list)
        for question, occurrences in (
            *self.codebase.questions.items(),
            *self.codebase.untyped.items(),
        ):
            for source, use in occurrences:
                found[source.path].append((question, use))
        return found

    @cached_property
    def calls(self) -> dict[str, list[Question]]:
        """The calls of each dotted path, in all the files that were read."""
        found: dict[str, list[Question]] = {}
        for question in self.codebase.questions:
            if question.arguments and (path := dotted(question.reference)):
                found.setdefault(path.removesuffix(".__init__"), []).append(question)
        return found

    @cached_property
    def _read(self) -> defaultdict[str, set[Path]]:
        return _files_by_word({source.path: source.text for source in self.codebase.sources})

    @cached_property
    def _skipped_texts(self) -> dict[Path, str] | None:
        unread = self.codebase.unread
        skipped = [entry.path for entry in unread if entry.is_skipped and entry.reason != INSTALLED]
        files = list(islice(_files_in(skipped), MOST_SKIPPED + 1))
        return None if len(files) > MOST_SKIPPED else {file: _text_of(file) for file in files}

    @cached_property
    def _skipped(self) -> defaultdict[str, set[Path]] | None:
        return None if self._skipped_texts is None else _files_by_word(self._skipped_texts)

    @cached_property
    def _defined_in_skipped(self) -> set[str]:
        texts = (self._skipped_texts or {}).values()
        return {name for text in texts for name in re.findall(r"\bdef +(\w+)", text)}


def _text_of(file: Path) -> str:
    try:
        return decode(read_bytes(file, LARGEST_SOURCE), errors="replace")
    except InputError:
        return ""


def _files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """The files that may hold code, with those that would be skipped in turn."""
    waiting, seen = list(paths), set()
    for path in waiting:
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in seen:
            seen.add(path.resolve())
            with contextlib.suppress(InputError):
                listed = list_files([path], path)
                waiting += (inner for inner, why in listed if why != INSTALLED)


def _files_by_word(texts: dict[Path, str]) -> defaultdict[str, set[Path]]:
    files: defaultdict[str, set[Path]] = defaultdict(set)
    for path, text in texts.items():
        for word in set(WORD_OR_STAR.findall(text)):
            files[word.strip()].add(path)
    return files


def _takers(files: defaultdict[str, set[Path]], source: Source, name: str) -> set[Path]:
    """The other files that mention both a file's module and the name."""
    module = source.path.parent.name if source.path.stem == "__init__" else source.path.stem
    return files[module] & (files[name] | files["*"]) - {source.path}


def _maker_of(use: ast.AST, scopes: Scopes) -> str | None:
    """What was called, in the same function, to make the object whose member is used."""
    member = use.func if isinstance(use, ast.Call) else use
    made = scopes.value_of(member.value) if isinstance(member, ast.Attribute) else None
    return scopes.dotted(made.func) if isinstance(made, ast.Call) else None


def _is_one_of_several(reference: Reference) -> bool:
    start = start_of(reference)
    return isinstance(start, OneOf | Either) and len(set(map(_origin, start.choices))) > 1


def _origin(choice: Reference | None) -> object:
    """The same for two ways of making an object of one class."""
    while isinstance(choice, Derived) and not isinstance(choice, Member):
        choice = choice.base
    return object() if choice is None else dotted(choice) or choice


def _is_spelled_out(reference: Reference) -> bool:
    """Whether it is a name of the package, or a member of what calling one gave."""
    while isinstance(reference, Member | Called | Settled):
        reference = reference.base
    return isinstance(reference, Imported | Unbound)


def call_in(question: Question, path: str, api: Api | None) -> Call:
    """A call as reading recorded it. Through its class, a method is given its instance first."""
    arguments = question.arguments
    assert arguments is not None
    symbol = api.resolve(path).symbol if api else None
    reference = question.reference
    is_method = bool(symbol and symbol.kind == "method") or _is_constructor(reference)
    given = [
        literal[1] if literal else Given(str(at))
        for at, (_, literal) in enumerate(arguments.positional)
    ]
    return Call(
        tuple(given[is_method and dotted(reference) is not None :]),
        tuple(
            (name, literal[1] if literal else Given(name)) for name, literal in arguments.keywords
        ),
        is_discarded=question.usage == "discarded",
        is_spread=arguments.more_positional or arguments.more_keywords,
    )


def _is_constructor(reference: Reference) -> bool:
    return isinstance(reference, Member) and reference.name == "__init__"


def uses_at(
    nodes: Sequence[ast.AST],
    path: str,
    api: Api | None,
    editor: Editor,
    scopes: Scopes,
    project: Project,
) -> Uses:
    """What is done with the name that these nodes spell or, if they import it, bind."""
    calls: list[Call] = []
    reads: list[ast.AST] = []
    escapes = is_shared = is_inspected = False
    for node in nodes:
        alias = node.names[0] if isinstance(node, ast.ImportFrom) else node
        if isinstance(alias, ast.alias):
            name, source = bound_by(alias) or "", editor.source
            reads += scopes.reads.get(name, ())
            escapes |= project.is_taken_unseen(source, name)
            if not project.is_private(source, name):
                is_shared = True
                calls += (call_in(asked, path, api) for asked in project.calls.get(path, ()))
        else:
            reads.append(node)
    for read in reads:
        parent = editor.parents[read]
        if isinstance(parent, ast.Call) and parent.func is read:
            calls.append(_call_at(parent, path, api, editor, scopes))
        elif isinstance(parent, ast.ClassDef) and read in parent.bases:
            is_shared = True
        elif read in getattr(parent, "decorator_list", ()):
            calls.append(Call((Given("function", truth=True),)))
        elif isinstance(parent, ast.Attribute):
            is_inspected = is_shared = True
        else:
            escapes |= not is_annotation(read, editor)
    return Uses(tuple(calls), escapes, is_shared, is_inspected, scopes.words)


def _call_at(node: ast.Call, path: str, api: Api | None, editor: Editor, scopes: Scopes) -> Call:
    def value(argument: ast.expr, name: str) -> object:
        if isinstance(argument, ast.Constant | ast.UnaryOp):
            return literal_of(argument, Given(name))
        is_full = isinstance(argument, DISPLAYS) and ast.unparse(argument) not in ("[]", "()", "{}")
        return Given(name, True if is_full and "*" not in ast.unparse(argument) else None)

    given = [value(argument, str(at)) for at, argument in enumerate(node.args)]
    holder, _, name = path.rpartition(".")
    symbol = api.resolve(path).symbol if api else None
    if isinstance(function := node.func, ast.Attribute):
        receiver = function.value
        spelled = getattr(receiver, "attr", None) or getattr(receiver, "id", "")
        meant = (scopes.meaning(spelled, node) or spelled).rpartition(".")[2]
        is_method = symbol is not None and symbol.kind == "method"
        is_constructor = function.attr == "__init__" and meant == name
        given = given[is_constructor or (is_method and meant == holder.rpartition(".")[2]) :]
    return Call(
        tuple(given),
        tuple((k.arg, value(k.value, k.arg)) for k in node.keywords if k.arg),
        is_discarded=isinstance(editor.parents[node], ast.Expr) and not editor.source.is_notebook,
        is_spread=any(isinstance(argument, ast.Starred) for argument in node.args)
        or any(keyword.arg is None for keyword in node.keywords),
    )


def is_annotation(node: ast.AST, editor: Editor) -> bool:
    """Whether a node is in an annotation."""
    return any(
        getattr(editor.parents.get(part), field, None) is part
        for part in (node, *editor.above(node))
        for field in ("annotation", "returns")
    )
