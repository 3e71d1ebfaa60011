"""What the mere text of a module shows: whether it is worth examining for some question.

Nothing here says that a name is there or is not. It only chooses the modules that the witnesses
are asked about, and so it errs towards too many.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

LONG, SHORT = r"Q{3}(?:[^Q\\]++|\\.|Q(?!QQ))*+Q{3}", r"Q(?:[^Q\\\n]++|\\.)*+Q"
# Docstrings and comments. Short strings are matched too, since they may hold quotes or a `#`.
PROSE = re.compile(
    "#[^\n]*|{}|{}|({}|{})".format(*(s.replace("Q", q) for s in (LONG, SHORT) for q in "'\"")),
    re.DOTALL,
)
# A function, or what runs only in a script: its first words, and all that is indented under it.
BODY = re.compile(
    r"\n([ \t]*+)((?:async )?def \w+|if __name__ ==).*+(?:\n(?:\1[ \t)].*+|[ \t]*+(?=\n)))*+"
)
CLASS = re.compile(r"(\nclass \w+).*+(?:\n(?:[ \t)].*+|(?=\n)))*+")
IMPORT = re.compile(
    r"(?:^|[:;])[ \t]*+(?:from[ \t]*+([.\w]++)[ \t\\\n]*+)?import\b[ \t]*+(\([^)]*+|(?:\\\n|.)*+)",
    re.M,
)
# A class's first words, or what may be one of its members.
MEMBER = re.compile(r"\n(?:[ \t]*+class (\w++)|[ \t]{1,8}+(?:(?:async )?def (\w++)|(\w++) ?[:=,]))")
DERIVED = re.compile(
    r"\n[ \t]*+(?:class (\w++)([(\[][^:]*+)|(\w++) = ([\w.]++)(?=\n)"
    r"|(?:from \S++ import )?(\w++) as (\w++))"
)
LAST_NAME = re.compile(r"\b\w++(?![.=])")
CLASS_NAME = re.compile(r"class (\w++)")
STAR = re.compile(r"from +[.\w]*?(\w++) +import +\*")
TOP_NAME = re.compile(r"\n(?:(?:async def|def|class) (\w+)|(\w++) *[:=])")
SET_ON = re.compile(r"setattr\(\s*(?:\w+\.)*(\w+),")
# What is assigned into by computed name.
FILLED = re.compile(
    r"(?:setattr|__setattr__|vars)\(\s*([\w.]*)"
    r"|(?<![\w.])([\w.]+)\.__dict__(?:\[|\.update|\.setdefault)"
)
FILLS = re.compile(
    r"setattr\((?!\s*self,)|\.(?<!self\.)__dict__(?:\[|\.update|\.setdefault)|vars\("
)
FILLING_SIGNS = "setattr", ".__dict__", "vars("
SET = re.compile(r"\.(?<!\bself\.)(\w++)(?= *(?::[^=\n]+)?[-+|]?=(?!=)|,[\w., ]* = )")
SET_BY_NAME = re.compile(r"""setattr\([^)'"]*['"](\w+)['"]""")
MADE_OF = r"""(?: *: *([\w.\['" |]++)| *= *([\w.]++)\()"""
COMPILED = "# compiled"
"""The text of a module that has neither source nor a stub, and so may have any name."""


def outline_of(text: str) -> str:
    """The source without docstrings and the bodies of functions."""
    return BODY.sub(r"\n\1\2", _code_of(text))


def _code_of(text: str) -> str:
    return "".join(filter(None, PROSE.split(f"\n{text}".replace("\r", ""))))


def imported_by(module: str, is_package: bool, text: str) -> Iterator[str]:
    """The paths that it imports outside functions, under any condition."""
    for origin, names in IMPORT.findall(outline_of(text)):
        if level := len(origin) - len(origin.lstrip(".")):
            parts = module.split(".")
            package = parts[: len(parts) - level + is_package]
            origin = ".".join([*package, origin[level:]]).strip(".")
            yield origin
        for name in re.findall(r"[\w.]+|\*", names):
            yield f"{origin}.{name}" if origin else name


def modules_along(path: str, modules: Collection[str]) -> Iterator[str]:
    """Those of the modules that a dotted path is, or leads through."""
    while path:
        if path in modules:
            yield path
        path = path.rpartition(".")[0]


class Unexamined:
    """The modules that a partial snapshot leaves out, with their source and stubs."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self._outlines: dict[str, str] = {}
        self._filled: dict[str, set[str]] = {}
        self._defining: dict[str, frozenset[str]] = {}
        self._bare: dict[str, str] = {}

    def binding(self, name: str, at_top: bool = False) -> set[str]:
        """Those that may be or define something of that name, or import it only to hand it on.

        With `at_top`, a member of a class does not count, nor what has no public path.
        """
        if not name.isidentifier():
            return set()
        word = re.escape(name)
        defines = re.compile(
            rf"(?:def|class|as) {word}\b|(?:^|[(\[{{,:=]) *['\"]{word}['\"] *(?:[)\]}},:]|$)"
            rf"|(?:^|[;:=,]) *\t*{word} *(?::|=(?!=)|,[\w, ]*=(?!=))",
            re.M,
        )
        on_self, used = re.compile(rf"self\.{word}\b *[:=,]"), re.compile(rf"(?<![\w.]){word}\b")

        def binds(module: str, text: str) -> bool:
            if not re.search(rf"{word}\b", text):
                return False
            outline = CLASS.sub(r"\1", self._outline(module)) if at_top else self._outline(module)
            is_handed_on = used.search(outline) and len(used.findall(_code_of(text))) == 1
            is_attribute = not at_top and on_self.search(text)
            is_defined = any(map(defines.search, _lines_with(name, outline)))
            return bool(is_handed_on or is_attribute or is_defined)

        named = {module for module in self.texts if module.rpartition(".")[2] == name}
        named |= self.exported_unread if at_top else self._unread
        return named | {module for module, text in self._mentioning(name) if binds(module, text)}

    def defining(self, name: str) -> frozenset[str]:
        """Those whose text may define a class of that name, or a function outside any class."""
        if name not in self._defining:
            word = re.escape(name)
            defines = re.compile(rf"(?:def|class) {word}\b|^[ \t]*{word} *(?::|=(?!=))", re.M)
            self._defining[name] = frozenset(
                module
                for module, text in self._mentioning(name)
                if any(map(defines.search, _lines_with(name, text)))
                if f"class {name}" in (outline := self._outline(module))
                or defines.search(CLASS.sub(r"\1", outline))
            )
        return self._defining[name]

    def subclassing(self, member: str, is_base: Callable[[str], bool]) -> set[str]:
        """Those that may give that member to a class below one whose name passes the test."""
        bases = self._bases
        below = set(filter(is_base, set().union(*(names for _, _, names in bases))))
        found: set[tuple[str, str]] = set()
        while more := {(module, new) for module, new, names in bases if names & below} - found:
            found |= more
            below |= {new for _, new in more}
        texts = ((module, self.texts[module]) for module in {module for module, _ in found})
        modules = {module for module, text in texts if member in text or "setattr(" in text}
        return {m for m, new in found if m in modules and f"class {new}" in self.texts[m]}

    def bases_of(self, name: str) -> set[str]:
        """The last names of all that a class of that name may derive from directly, or be."""
        return set().union(*(names for _, new, names in self._bases if new == name))

    def taking_all_from(self, modules: Collection[str]) -> set[str]:
        """Those that may have an `import *` of one of these modules."""
        names = {module.rpartition(".")[2] for module in modules}
        return {module for module, origins in self._stars.items() if origins & names}

    def supplying(self, name: str, owners: Collection[str]) -> set[str]:
        """Those that may set that attribute, or any by computed name on one of the `owners`.

        An empty owner stands for any object.
        """
        setters = self._setters.get(name, ())
        found = {module for module in setters if self._has_in_code(module, f".{name}", "setattr(")}
        for module, text in self._fillers.items():
            if mentioned := [owner for owner in owners if owner in text]:
                if module not in self._filled:
                    is_real = self._has_in_code(module, *FILLING_SIGNS)
                    self._filled[module] = set(_filled_in(text) if is_real else ())
                found |= set() if self._filled[module].isdisjoint(mentioned) else {module}
        return found

    def calling(self, name: str) -> set[str]:
        """Those that may call a method of that name on an object other than `self`."""
        call = re.compile(rf"\.(?<!\bself\.)(?<!super\(\)\.){re.escape(name)}\(")
        return {module for module, text in self._mentioning(name) if call.search(text)}

    def with_member(self, name: str, is_function: bool = False) -> set[str]:
        """Those in which the body of a class may bind that name; with a `def`, if `is_function`."""
        word = re.escape(name)
        binds = rf"(?:async )?def {word}\b" + ("" if is_function else rf"|{word} ?[:=,]")
        member = re.compile(rf"\n[ \t]*class .*(?:\n(?:[ \t)].*|(?=\n)))*?\n[ \t]+(?:{binds})")
        modules = {module for module, _ in self.holders(name, is_function)}
        return {module for module in modules if member.search(self._outline(module))}

    def mentions(self, word: str) -> bool:
        """False if none of them can have anything of that name."""
        return any(self._mentioning(word))

    def has_class(self, name: str) -> bool:
        """False if none of them has a class of that name."""
        return name in self._classes

    def holders(self, name: str, is_function: bool = False) -> set[tuple[str, str]]:
        """As `with_member`, sooner and with more false hits, each with the name of its class."""
        found = self._members.get(name, ())
        return {(module, cls) for module, cls, is_def in found if is_def or not is_function}

    @cached_property
    def exported_unread(self) -> set[str]:
        """Those that have no text, and whose names may be public."""
        starred = set().union(*self._stars.values())
        return {m for m in self._unread if "._" not in f".{m}" or m.rpartition(".")[2] in starred}

    @cached_property
    def top_names(self) -> set[str]:
        """Their own names, and those that they bind at their top."""
        bound = (pair for text in self.texts.values() for pair in TOP_NAME.findall(f"\n{text}"))
        return {*map("".join, bound), *(module.rpartition(".")[2] for module in self.texts)}

    @cached_property
    def filled_names(self) -> set[str]:
        """The last names of the objects that they call `setattr` on."""
        return {name for text in self.texts.values() for name in SET_ON.findall(text)}

    @cached_property
    def _setters(self) -> dict[str, set[str]]:
        """By the name of each attribute that is set on something other than `self`."""
        setters = defaultdict(set)
        for module, text in self.texts.items():
            named = SET_BY_NAME.findall(text) if "setattr(" in text else ()
            for name in (*SET.findall(text), *named):
                setters[name].add(module)
        return setters

    @cached_property
    def _fillers(self) -> dict[str, str]:
        """The texts that may assign into something by computed name."""
        texts = dict(pair for sign in FILLING_SIGNS for pair in self._mentioning(sign))
        return {module: text for module, text in texts.items() if FILLS.search(text)}

    @cached_property
    def _bases(self) -> list[tuple[str, str, set[str]]]:
        """Each class that has bases, and each other name for something, with the names used."""
        return [
            (module, new or other or alias, set(LAST_NAME.findall(bases or old or imported)))
            for module, text in self._mentioning("class ")
            for new, bases, other, old, imported, alias in DERIVED.findall(f"\n{text}")
        ]

    @cached_property
    def _classes(self) -> set[str]:
        return {name for text in self.texts.values() for name in CLASS_NAME.findall(text)}

    @cached_property
    def _unread(self) -> set[str]:
        return {module for module, text in self.texts.items() if text == COMPILED}

    @cached_property
    def _stars(self) -> dict[str, set[str]]:
        return {module: set(STAR.findall(text)) for module, text in self._mentioning("import *")}

    @cached_property
    def _members(self) -> dict[str, set[tuple[str, str, bool]]]:
        members = defaultdict(set)
        for module, text in self.texts.items():
            holder = ""
            for cls, function, value in MEMBER.findall(f"\n{text}") if "class " in text else ():
                if cls:
                    holder = cls
                elif holder:
                    members[function or value].add((module, holder, bool(function)))
        return members

    def _has_in_code(self, module: str, *words: str) -> bool:
        """Whether one of them stands outside its strings and comments."""
        if module not in self._bare:
            self._bare[module] = PROSE.sub("", self.texts[module])
        return any(word in self._bare[module] for word in words)

    def _mentioning(self, word: str) -> Iterator[tuple[str, str]]:
        return ((module, text) for module, text in self.texts.items() if word in text)

    def _outline(self, module: str) -> str:
        if module not in self._outlines:
            self._outlines[module] = outline_of(self.texts[module])
        return self._outlines[module]


def _lines_with(word: str, text: str) -> Iterator[str]:
    """A pattern with no literal start is slow, so it is tried only on these."""
    end = -1
    while (at := text.find(word, end + 1)) >= 0:
        end = len(text) if (end := text.find("\n", at)) < 0 else end
        yield text[text.rfind("\n", 0, at) + 1 : end]


def _filled_in(text: str) -> Iterator[str]:
    """What the text assigns into by computed name, and the classes that it may be made of."""
    yield ""
    targets = {"".join(found) for found in FILLED.findall(text)} - {"", "self"}
    yield from (target.rpartition(".")[2] for target in targets)
    # An attribute may be given its value under another name.
    is_open = any("." in target for target in targets)
    for variable in [r"\w"] if is_open else map(re.escape, targets):
        for declared, made in re.findall(variable + MADE_OF, text):
            yield from LAST_NAME.findall(declared or made)
