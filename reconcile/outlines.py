"""What the mere text of a module shows: whether it is worth examining for some question.

Nothing here says that a name is there or is not. It only chooses the modules that the witnesses
are asked about, and so it errs towards too many.
"""

import re
from collections.abc import Collection, Iterator, Mapping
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
INDENTED_NAME = re.compile(r"\n[ \t]{1,8}+(?:async def |def )?(\w++) ?[(:=,]")
TOP_NAME = re.compile(r"\n(?:(?:async def|def|class) (\w+)|(\w++) *[:=])")
SET_ON = re.compile(r"setattr\(\s*(?:\w+\.)*(\w+),")
FILLS = re.compile(r"setattr\((?!\s*self,)|(?<!self)\.__dict__(?:\[|\.update|\.setdefault)|vars\(")


def outline_of(text: str) -> str:
    """The source without docstrings and the bodies of functions."""
    return BODY.sub(r"\n\1\2", _code_of(text))


def _code_of(text: str) -> str:
    return PROSE.sub(lambda found: found[1] or "", f"\n{text}".replace("\r", ""))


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

    def binding(self, name: str, at_top: bool = False) -> set[str]:
        """Those that may be or define something of that name, or import it only to hand it on.

        With `at_top`, a member of a class does not count.
        """
        word = re.escape(name)
        defines = re.compile(
            rf"(?:def|class|as) {word}\b|(?:^|[(\[{{,:=]) *['\"]{word}['\"] *(?:[)\]}},:]|$)"
            rf"|(?:^|[;:=,]) *\t*{word} *(?::|=(?!=)|,[\w, ]*=(?!=))",
            re.M,
        )
        on_self, used = re.compile(rf"self\.{word}\b *[:=,]"), re.compile(rf"(?<![\w.]){word}\b")

        def binds(module: str, text: str) -> bool:
            outline = CLASS.sub(r"\1", self._outline(module)) if at_top else self._outline(module)
            is_handed_on = used.search(outline) and len(used.findall(_code_of(text))) == 1
            is_attribute = not at_top and on_self.search(text)
            return bool(is_handed_on or is_attribute or defines.search(outline))

        named = {module for module in self.texts if module.rpartition(".")[2] == name}
        return named | {module for module, text in self._mentioning(name) if binds(module, text)}

    def supplying(self, name: str, owners: Collection[str]) -> set[str]:
        """Those that may set that attribute, or any by computed name on one of the `owners`.

        An empty owner stands for any object.
        """
        word = re.escape(name)
        sets = re.compile(
            rf"\.(?<!\bself\.){word}(?: *(?::[^=\n]+)?[-+|]?=(?!=)|,[\w., ]* = )"
            rf"|setattr\([^)]*['\"]{word}['\"]"
        )
        found = {module for module, text in self._mentioning(name) if sets.search(text)}
        for owner in owners:
            held = re.escape(owner)
            named = rf"(?:setattr|vars)\(\s*[\w.]*\b{held}[,)]|\b{held}\.__dict__"
            made = rf"""|= *[\w.]*\b{held}\(|\w: [\w.\['" |]*\b{held}\b"""
            target = re.compile(named + made if owner else "")
            texts = self._mentioning(owner)
            found |= {module for module, t in texts if FILLS.search(t) and target.search(t)}
        return found

    def calling(self, name: str) -> set[str]:
        """Those that may call a method of that name on an object other than `self`."""
        call = re.compile(rf"\.(?<!\bself\.)(?<!super\(\)\.){re.escape(name)}\(")
        return {module for module, text in self._mentioning(name) if call.search(text)}

    def defines_method(self, name: str) -> bool:
        """Whether a class in one of them has a `def` of that name."""
        method = re.compile(
            rf"\nclass .*(?:\n(?:[ \t)].*|(?=\n)))*?\n[ \t]+(?:async )?def {re.escape(name)}\b"
        )
        modules = self._mentioning(f"def {name}(") if self.may_have_member(name) else ()
        return any(method.search(self._outline(module)) for module, _ in modules)

    def may_have_member(self, name: str) -> bool:
        """False if no class body in them binds that name."""
        return name in self._indented_names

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
    def _indented_names(self) -> set[str]:
        return {name for text in self.texts.values() for name in INDENTED_NAME.findall(text)}

    def _mentioning(self, word: str) -> Iterator[tuple[str, str]]:
        return ((module, text) for module, text in self.texts.items() if word in text)

    def _outline(self, module: str) -> str:
        if module not in self._outlines:
            self._outlines[module] = outline_of(self.texts[module])
        return self._outlines[module]
