"""What a release says of a name or keyword, gathered from its notices."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconcile.api import Api
from reconcile.keywords import bodies_of
from reconcile.symbols import Notice, Symbol

from ...support.words import code, shorten
from .sentences import Pointer, pointers_in, speaks_of, successions_in, without_markup

# What helpers and decorators call their parameters.
SUCCESSOR = re.compile(
    r"(?:alt|alternat(?:ive|e)s?|new|replacement|successor|substitute|preferred|target)"
    r"(?:_?(?:arg|kwarg|param|parameter|api|func|function|class|cls|method|attr|module))?"
    r"(?:_?name|_path)?|replaced?_(?:by|with)|(?:use_)?instead|use|(?:renamed?_|moved_)?to"
)
FOR_KEYWORDS = re.compile(r"(?i)arg|param|keyword|kw|option|positional")
CONVERTS = re.compile(r"(?i)map|conver|transform")
RETIRED = re.compile(
    r"(?i)(?:^|[.:,(] ?|\b(?:is|are|was|been|now|a) )\W*(?:deprecated|obsolete)\b"
    r"(?! [a-z]+s\b(?<!as))"  # "Deprecated features are listed" speaks of others
    r"|\b(?:will be|has been|was) (?:(?:re)?moved|renamed)"
)
PART = re.compile(r"(?i)\b(?:parameter|argument|keyword|kwarg)s?\b")
NOTE = re.compile(r"\.\. (?:deprecated|version\w+)::")
UNEXPLAINED = "deprecated"
LONGEST_QUOTE = 300
LONGEST_LIST = 6
"""With more spaces than this, what should name a successor is a sentence."""


class Statement(NamedTuple):
    """One thing that a release says."""

    version: str
    text: str
    pointers: tuple[Pointer, ...] = ()
    deprecates: bool = True
    source: str = "warning"
    """As a notice's, or `call` where the text only spells what a helper is given."""

    @property
    def quote(self) -> str:
        """The statement as a sentence of the evidence."""
        if self.source == "call":
            return f"{self.version} marks it with {code(shorten(self.text, LONGEST_QUOTE))}."
        # A parameter's description comes to the point only in its note.
        note = NOTE.search(self.text)
        text = without_markup(self.text[note.start() if note else 0 :])
        words = re.sub(r"\.\. (\w+):: ?(\d[\w.]*)? ?", _directive, text).strip()
        return f'{self.version} says: "{shorten(words, LONGEST_QUOTE)}"'


def _directive(found: re.Match[str]) -> str:
    opening = {"deprecated": "Deprecated in", "versionchanged": "Changed in"}.get(found[1])
    return f"{opening} {found[2]}. " if opening and found[2] else ""


def of_name(path: str, api: Api) -> list[Statement]:
    """What a release says when the name is reached or called, and in its docstring."""
    parent, _, name = path.rpartition(".")
    found, owner = api.resolve(path), api.resolve(parent).symbol
    symbol, version = found.symbol, api.package.version
    direct = [found.refusal if found.missing == name else None]
    direct.append(owner.deprecated_names.get(name) if owner else None)
    direct.append(symbol.raises if symbol and symbol.says_removed else None)
    subjects = (name, *(owner.path.split(".")[-1:] if owner and owner.kind == "module" else ()))
    said = [
        Statement(version, text, tuple(pointers_in(text, subjects)))
        for text in direct
        if text and not text.startswith(("it needs `import", "`import "))
    ]
    if symbol is not None:
        subjects += (symbol.name,)
        for notice in _own_notices(symbol, api):
            said += _statements(notice, subjects, version)
        if symbol.deprecated and symbol.deprecated != UNEXPLAINED:
            pointers = tuple(pointers_in(symbol.deprecated, subjects))
            said.append(Statement(version, symbol.deprecated, pointers))
    return said


def of_keyword(keyword: str, callee: Symbol, api: Api, owner: Symbol | None) -> list[Statement]:
    """What is said of a keyword by a function, or by those that it hands its keywords to."""
    version, said = api.package.version, []
    for body in bodies_of(callee, api, owner):
        for notice in body.notices:
            if new := _renames(notice, keyword):
                is_same = not any(map(CONVERTS.search, notice.arguments))
                is_same &= notice.source in ("decorator", "wrapper")
                pointers = pointers_in(f"Use {new}.", ())
                marked = (pointer._replace(is_same=is_same) for pointer in pointers)
                said.append(Statement(version, _as_call(notice), tuple(marked), source="call"))
            for key, text in _texts(notice):
                is_named = re.search(rf"\b{re.escape(keyword)}\b", text)
                if keyword in (*notice.about, key) and (is_named or len(notice.about) < 2):
                    pointers = pointers_in(_without_heading(text), (keyword,))
                    if speaks_of(_without_heading(text), (keyword,)):
                        deprecates = notice.source != "docstring" or bool(RETIRED.search(text))
                        said.append(
                            Statement(version, text, tuple(pointers), deprecates, notice.source)
                        )
                elif is_named and (told := _successions(text, keyword, notice.about)):
                    said.append(Statement(version, text, told, notice.source != "docstring"))
        for parameter in body.parameters or ():
            if parameter.name == keyword and (text := parameter.deprecated or ""):
                said.append(Statement(version, text, tuple(pointers_in(text, (keyword,)))))
    field = api.members(callee).get(keyword) if callee.model else None
    return said + (of_name(field.path, api) if field else [])


def of_successors(name: str, siblings: Iterable[Symbol], version: str) -> Iterator[Statement]:
    """Where the docstrings of other names say that they took this one's place."""
    for sibling in siblings:
        for notice in sibling.notices:
            is_whole = name in notice.text and not notice.about and not PART.search(notice.text)
            if is_whole and (told := _successions(notice.text, name, (sibling.name,))):
                yield Statement(version, notice.text, told, deprecates=False)


def _successions(text: str, old: str, subject: tuple[str, ...]) -> tuple[Pointer, ...]:
    found = successions_in(_without_heading(text), old)
    return tuple(pointer._replace(names=pointer.names or subject) for pointer in found)


def _without_heading(text: str) -> str:
    """A parameter's description without its name and type."""
    return re.sub(r"^(?::\w+ [^:]*:|\w+(?: \([^)]*\))? ?:) ", "", text)


def _own_notices(symbol: Symbol, api: Api) -> Iterator[Notice]:
    """Those about the whole of it, which for a class include its own constructor's."""
    makers = ("__init__", "__new__") if symbol.kind == "class" else ()
    constructors = [api.symbols[f"{symbol.key}.{n}"] for n in makers if n in symbol.members]
    for holder in (symbol, *constructors):
        for notice in holder.notices:
            is_for_keyword = notice.source == "decorator" and FOR_KEYWORDS.search(notice.by)
            if not (notice.about or notice.conditional or is_for_keyword):
                yield notice


def _statements(notice: Notice, subjects: tuple[str, ...], version: str) -> Iterator[Statement]:
    if notice.source == "docstring":
        is_history = notice.text.startswith((".. versionchanged", ".. versionadded"))
        opening = without_markup(notice.text).partition(". ")[0 if notice.text[0] != "." else 2]
        if not PART.search(opening.partition(". ")[0]) and speaks_of(notice.text, subjects):
            pointers = tuple(pointers_in(notice.text, subjects))
            deprecates = bool(RETIRED.search(notice.text)) and not is_history
            if deprecates or (pointers and not is_history):
                yield Statement(version, notice.text, pointers, deprecates, "docstring")
        return
    texts = [text for _, text in _texts(notice)]
    if not all(speaks_of(text, subjects) for text in texts):
        return
    for text in texts:
        yield Statement(version, text, tuple(pointers_in(text, subjects)))
    named = (value for key, value in notice.arguments.items() if SUCCESSOR.fullmatch(key))
    pointers = tuple(p for value in named for p in pointers_in(f"Use {value}.", subjects))
    if pointers or not texts:
        is_same = bool(re.search(r"(?i)renam|alias|moved", notice.by))
        marked = tuple(pointer._replace(is_same=is_same) for pointer in pointers)
        if notice.source != "decorator" or re.search(r"(?i)deprecat|obsolet", notice.by) or marked:
            yield Statement(version, _as_call(notice), marked, source="call")


def _texts(notice: Notice) -> list[tuple[str, str]]:
    """The passage, or the arguments that are sentences, each with its key."""
    prose = [
        (key, text)
        for key, text in notice.arguments.items()
        if text.count(" ") > (LONGEST_LIST if SUCCESSOR.fullmatch(key) else 1)
    ]
    return [("", notice.text)] if notice.text else prose


def _renames(notice: Notice, keyword: str) -> str | None:
    """The new name that a helper or decorator is given along with the keyword."""
    arguments = notice.arguments
    named = {key: value for key, value in arguments.items() if SUCCESSOR.fullmatch(key)}
    is_table = notice.source in ("decorator", "wrapper") and not named  # as `renamed(old="new")`
    if is_table and arguments.get(keyword, "").isidentifier():
        return arguments[keyword]
    others = [value for key, value in arguments.items() if key not in named]
    if keyword in others or notice.about == (keyword,):
        is_pair = arguments.get("0") == keyword and arguments.get("1", "").isidentifier()
        return next(iter(named.values()), arguments["1"] if is_pair else None)
    return None


def _as_call(notice: Notice) -> str:
    """A notice that has no sentence, as the source would spell it."""
    telling = {
        key: value
        for key, value in notice.arguments.items()
        if value != "…" and (notice.by or SUCCESSOR.fullmatch(key) or key.startswith("old"))
    }
    spelled = (
        f'"{value}"' if key.isdecimal() else f'{key}="{value}"' for key, value in telling.items()
    )
    return f"{notice.by or UNEXPLAINED}({', '.join(spelled)})"
