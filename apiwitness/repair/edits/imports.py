"""Rewrite an import statement, some of whose names have moved."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from reconcile.api import Api

from ...analysis.flow.references import is_under
from .drafts import Edit
from .editor import Editor, NeedsJudgement, Point, Scopes, bound_by, end_of, start_of
from .names import Respelling, Speller

AFTER_LONE_NAME = re.compile(rb"[ \t]*,?[ \t]*(?=#|$)")


def imported_path(alias: ast.alias, statement: ast.AST) -> str:
    """The module or name that one part of an import statement asks for."""
    if not isinstance(statement, ast.ImportFrom):
        return alias.name
    module = "." * statement.level + (statement.module or "")
    return module if alias.name == "*" else f"{module}.{alias.name}"


def can_import(path: str, move: Respelling) -> bool:
    """Whether an import can ask for a path after the move. It cannot for a class's member."""
    is_module = move.new == move.module
    is_in_module = path == move.old and move.new.rpartition(".")[0] == move.module
    return is_under(path, [move.old]) and (is_module or is_in_module)


class ImportRewriter:
    """Rewrites the imports of one file. Each name keeps its meaning for the code that reads it."""

    def __init__(self, editor: Editor, scopes: Scopes, is_private: Callable[[str], bool]) -> None:
        """`is_private` tells whether no other file can be taking a name from this one."""
        self._editor, self._scopes, self._is_private = editor, scopes, is_private
        self._claimed: set[str] = set()

    def module(
        self, alias: ast.alias, statement: ast.Import, move: Respelling, api: Api
    ) -> list[Edit]:
        """`import old`, as it is now."""
        editor, old = self._editor, alias.name
        new, top = move.applied_to(old), old.partition(".")[0]
        if move.new != move.module:
            raise NeedsJudgement
        if alias.asname or ("." in old and is_under(new, [top])):
            return [editor.replace_name(start_of(alias), old, new)]
        if "." not in old:
            code, renamed = self._part(alias, new)
            return [editor.replace_name(start_of(alias), old, code), *renamed]
        if old != move.old:
            raise NeedsJudgement
        # The statement binds its first name, which other lines may read.
        added = Speller(editor, self._scopes, move, api).spell(alias, [statement]).edits
        return [editor.replace_name(start_of(alias), old, top), *added]

    def names(self, statement: ast.ImportFrom, moves: Mapping[ast.alias, Respelling]) -> list[Edit]:
        """`from module import names`, split if they are now in several modules."""
        editor, module = self._editor, statement.module or ""
        paths = {a: move.applied_to(imported_path(a, statement)) for a, move in moves.items()}
        module_start = editor.next_token((statement.lineno, statement.col_offset + len("from")))[0]
        if statement.names[0].name == "*":
            return [editor.replace_name(module_start, module, paths[statement.names[0]])]
        homes = {a: paths[a].rpartition(".")[0] if a in paths else module for a in statement.names}
        kept = module if module in homes.values() else next(filter(None, homes.values()), "")
        edits: list[Edit] = []
        added: defaultdict[str, list[str]] = defaultdict(list)
        for alias, path in sorted(paths.items(), key=lambda item: start_of(item[0])):
            name = path.rpartition(".")[2]
            code, renamed = self._part(alias, name)
            edits += renamed
            if homes[alias] != kept:
                added[homes[alias]].append(code)
            elif name != alias.name:
                edits.append(editor.replace(start_of(alias), end_of(alias), code))
        if not kept:
            edits.append(self._as_plain_import(statement, module_start))
        elif kept != module:
            edits.append(editor.replace_name(module_start, module, kept))
        edits += self._without(statement, [a for a in statement.names if homes[a] != kept])
        for home, parts in added.items():
            start = f"from {home} " if home else ""
            edits.append(editor.add_after(statement, f"{start}import {', '.join(parts)}"))
        return edits

    def _part(self, alias: ast.alias, name: str) -> tuple[str, list[Edit]]:
        """How a statement asks for `name` in place of the alias, and the uses that are renamed."""
        local = bound_by(alias) or ""
        if local == name:
            return (f"{name} as {name}" if alias.asname == alias.name else name), []
        if not alias.asname and (renamed := self._renamed(local, name)):
            self._claimed.add(name)
            return name, renamed
        return f"{name} as {local}", []

    def _renamed(self, old: str, new: str) -> list[Edit]:
        """Each use under the new name; none where the old name may have to stay."""
        editor, scopes = self._editor, self._scopes
        reads, alias = scopes.reads.get(old, []), scopes.bindings[old][0]
        is_taken = not (new.isidentifier() and scopes.is_free(new)) or new in self._claimed
        is_attribute = isinstance(scopes.scope_of(alias), ast.ClassDef)
        is_mentioned = scopes.words[old] > len(reads) + 1
        if is_taken or is_attribute or is_mentioned or scopes.stars:
            return []
        is_plain = all(
            scopes.visible(old, read) == [alias]
            and not any(isinstance(above, ast.JoinedStr) for above in editor.above(read))
            for read in reads
        )
        if not (is_plain and self._is_private(old)):
            return []
        return [editor.replace_name(start_of(read), old, new) for read in reads]

    def _as_plain_import(self, statement: ast.ImportFrom, module_start: Point) -> Edit:
        """`from a import b` becomes `import b`, which takes no parentheses."""
        first = start_of(statement.names[0])
        if set("(#") & set(self._editor.written(module_start, first)):
            raise NeedsJudgement
        return self._editor.replace(start_of(statement), first, "import ")

    def _without(self, statement: ast.ImportFrom, gone: Sequence[ast.alias]) -> Iterator[Edit]:
        """Take names out of a statement that keeps at least one. Comments stay."""
        last_kept = [alias for alias in statement.names if alias not in gone][-1]
        cuts = sorted(
            self._cut(alias, last_kept if start_of(alias) > start_of(last_kept) else None)
            for alias in gone
        )
        done = start_of(statement)
        for start, end in cuts:
            if end > done:
                yield self._editor.replace(max(start, done), end, "")
                done = end

    def _cut(self, alias: ast.alias, previous: ast.alias | None) -> tuple[Point, Point]:
        """What goes with a name: its line, or a comma. `previous` is the last name that stays,
        if that comes before this one."""
        editor, start, end = self._editor, start_of(alias), end_of(alias)
        line, above = editor.line(end[0]), editor.line(start[0] - 1)
        comma, following = editor.next_token(end)
        rest = AFTER_LONE_NAME.match(line, end[1])
        is_first = not editor.line(start[0])[: start[1]].strip() and not above.endswith(b"\\")
        if is_first and rest and (following != "," or comma[0] == end[0]):
            is_bare = rest.end() == len(line) and above
            return (start[0] - 1, len(above)) if is_bare else start, (end[0], rest.end())
        if previous and "#" not in editor.written(end_of(previous), start):
            return end_of(previous), end
        if following != ",":
            return start, end
        if "#" in editor.written(end, comma):
            raise NeedsJudgement
        after = comma[0], comma[1] + 1
        next_name = editor.next_token(after)[0]
        return start, after if "#" in editor.written(after, next_name) else next_name
