"""Read what a package's message points to: "use X instead", "renamed to X" and the like.

Only a plain name counts. "Use `-inf`", "use `Index` with a dtype" and "if you meant the scalar, use
`float64`" all ask for judgement, so they point nowhere.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

LONGEST_TEXT = 2000

_LINK = re.compile(r"`[^`<>]*<([\w.~]+)>`")
_ROLE = re.compile(r"(?::[a-z]+){1,2}:(?=`)")
_QUOTED = re.compile(r"""(?<![\w`])(['"]|\*\*?)([\w.…-]+(?:\(\)|=)?)\1(?![\w`])""")
_DIRECTIVE = re.compile(r"\.\. \w+:: ?(?:v?\d[\w.]*:? ?)?")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!;](?: |$)| --? ")

_PATH = r"\.?[A-Za-z_]\w*(?:[.:-][A-Za-z_]\w*)*"
_CALLED = r"(?:\((?:\.\.\.)?\)|=(?:\.\.\.)?)?"
_NAME = rf"(?:`[~!@]?(?:…\.)?{_PATH}{_CALLED}`(?:\(\))?|(?:…\.)?{_PATH}{_CALLED}(?![\w(=\[`]|\.\w))"
_NOUN = (
    r"(?:function|method|class|attribute|property|module|namespace|(?:sub)?package|keyword|argument"
    r"|parameter|param|arg|kwarg|option|constant|decorator|type|exception|field|library|project)"
)
_ARTICLE = r"(?:(?:the|its|a|new|equivalent|public|standard|Python(?:'s)?|built-?in|stdlib) ){0,4}"
_ONE = rf"{_ARTICLE}(?:{_NOUN} ){{0,2}}(?!{_NOUN}\b(?![.(]\S)){_NAME}(?: {_NOUN}\b){{0,2}}"
_NAMES = rf"(?P<names>{_ONE}(?:(?:,? or|,? and(?= `)|,(?= `)| /) {_ONE}){{0,5}})"
_HOME = (
    rf"(?: (?:from|in) {_ARTICLE}(?P<home>`{_PATH}`|\w+(?:\.\w+)+|\w+(?= {_NOUN}))(?: {_NOUN})?)?"
)
_END = (
    r"(?: directly)?(?=$|\)| instead(?! (?:with|if|when|for|to|unless|and (?!will))\b)"
    r"|[,:](?! (?:but|except|unless|if|when|or|and (?!will)|passing|with(?! exactly))\b)"
    r"| \((?!with|if|for)| and (?:it )?(?:will|is|may)\b| (?:since|as of|starting|which)\b"
    r"| (?:in|from) (?:new code|version|v?\d|\w+ v?\d)"
    r"| going forward| from now| for (?:new|back)\w*)"
)
_SAME = (
    r"renamed(?: \w+)? (?:to|as|into)|(?:moved|relocated) (?:to|into)"
    r"|(?:alias|synonym) (?:of|for|to)"
    r"|(?:deprecated|old|former) name (?:of|for)|now (?:called|named|lives in|located (?:in|at))"
)
_OTHER = (
    r"(?<!not )(?<!n't )(?<!never )(?<!not to )(?:instead )?(?:use|import|call|prefer|try)"
    r"|(?:switch|migrate|changed?) to"
    r"|(?:consider|recommend) using|(?:replaced|superseded) (?:by|with)|in favou?r of"
    r"|replace (?:it|this|usages? of \S+) (?:by|with)"
)
_POINTER = re.compile(rf"(?i)\b(?:(?P<same>{_SAME})|{_OTHER}):? {_NAMES}{_HOME}{_END}")
_PASSIVE = re.compile(rf"(?i)^{_NAMES}{_HOME} should be used(?: instead)?$")
_IMPORT = re.compile(
    rf"(?i)\b(?:use|with|to|of):? ['\"`]?from (?P<home>{_PATH}) import (?P<names>\w+)"
)
_IMPORT_IT = re.compile(rf"(?i)\bimport (?:it |them |this )?(?:directly )?from {_NAMES}{_END}")
_CONDITION = re.compile(
    r"(?i)^(?:if|when|for(?! new code)|to(?! (?:silence|avoid|suppress))|otherwise|alternatively"
    r"|in case|unless)\b|\b(?:if|when) you\b"
)
_SUBJECT = re.compile(
    r"(?i)(?:^|, |: )(?P<subject>(?:(?!, |: ).){1,120}?) (?:is|are|was|were|has|have|will)"
    r"(?: now| been| be| an?)* (?P<verb>deprecated|removed|renamed|moved|replaced|obsolete|alias)"
)
_WHOLE = re.compile(rf"(?i)^(?:this|these|it|the|calling|use of|…)(?: \w+)?(?: {_NOUN})?$|…")
_SUCCEEDS = re.compile(rf"(?i)^(?P<new>{_ONE}) (?:replaces|supersedes) (?P<old>{_ONE})")
_FORMERLY = re.compile(
    r"(?i)(?:^|(?P<new>`[\w.]+`)[^`]{0,30}|\b(?:this|it)\b[^`]{0,30})(?:renamed from"
    rf"|(?:previously|formerly) (?:called|named|known as)) (?P<old>{_ONE})"
)
_VERSION = re.compile(
    r"(?i)(?P<verb>deprecat|remov)[\w:]*(?: (?:since|in|as of|from|with))?(?: [a-z][\w-]*){0,2}?"
    r" \(?v?(?P<version>\d{1,4}(?:\.\d{1,4}){0,2})\b"
)


class Pointer(NamedTuple):
    """The names that one sentence offers in the place of something."""

    names: tuple[str, ...]
    """As written, without marks or parentheses. With several, the reader is to choose."""
    home: str = ""
    """The module that they are said to be in."""
    is_same: bool = False
    """It is said to be the same thing, renamed, moved or aliased."""


def pointers_in(text: str, subjects: tuple[str, ...]) -> list[Pointer]:
    """What a message points to, where it speaks of one of the `subjects`, which are bare names."""
    found: list[Pointer] = []
    is_ours = True
    for sentence in _sentences(text):
        about = _SUBJECT.search(sentence)
        is_about_it = is_ours
        if about and about["subject"].lower() != "it":
            is_about_it = _is_about(about["subject"], subjects)
            # Advice that follows is for whatever was last called deprecated.
            is_ours = is_about_it if about["verb"] in ("deprecated", "removed") else is_ours
        if is_about_it and not _CONDITION.search(sentence):
            found += _pointers(sentence)
    return found


def speaks_of(text: str, subjects: tuple[str, ...]) -> bool:
    """False if all that the message calls deprecated, removed or renamed is something else."""
    named = [about["subject"] for s in _sentences(text) if (about := _SUBJECT.search(s))]
    return not named or any(_is_about(subject, subjects) for subject in named)


def successions_in(text: str, old: str) -> Iterator[Pointer]:
    """What a message says has taken the place of `old`. No name means its own subject."""
    for sentence in _sentences(text):
        for pattern in (_SUCCEEDS, _FORMERLY):
            found = pattern.search(sentence)
            if found and _names(found["old"])[0].rpartition(".")[2] == old:
                yield Pointer(_names(found["new"] or ""), is_same=pattern is _FORMERLY)
        about = _SUBJECT.search(sentence)
        if about and old in re.findall(r"\w+", about["subject"]):
            yield from pointers_in(sentence, (old,))


def versions_in(text: str, verb: str) -> list[Version]:
    """The versions in which a message says that something is `deprecat`ed, or `remov`ed."""
    versions = []
    for found in _VERSION.finditer(text[:LONGEST_TEXT]):
        with contextlib.suppress(InvalidVersion):
            versions += [Version(found["version"])] if found["verb"].lower() == verb else []
    return versions


def without_markup(text: str) -> str:
    """The text with each name in single backquotes, however reST or the writer marked it."""
    text = re.sub("``+", "`", _ROLE.sub("", " ".join(text[:LONGEST_TEXT].split())))
    return re.sub(r"`[~!]", "`", _QUOTED.sub(r"`\2`", _LINK.sub(r"`\1`", text)))


def _sentences(text: str) -> Iterator[str]:
    plain = _DIRECTIVE.sub(". ", without_markup(text)).replace("...)", "\0)").replace("=...", "=")
    return (s.strip().replace("\0", "") for s in _SENTENCE_END.split(plain) if s.strip())


def _is_about(subject: str, subjects: tuple[str, ...]) -> bool:
    if re.match(r"(?i)(?:passing|providing|specifying|support|setting)\b", subject):
        return bool(re.fullmatch(rf"\w+ (?:for )?{_ONE}", subject)) and _ends_in(subject, subjects)
    is_qualified = re.search(r" with(?:out)? ", subject)
    return not is_qualified and (bool(_WHOLE.search(subject)) or _ends_in(subject, subjects))


def _ends_in(phrase: str, subjects: tuple[str, ...]) -> bool:
    return any(path.rpartition(".")[2] in subjects for path in re.findall(r"\w+(?:\.\w+)*", phrase))


def _pointers(sentence: str) -> Iterator[Pointer]:
    if found := _IMPORT.search(sentence):
        yield Pointer((found["names"],), found["home"])
    elif found := _IMPORT_IT.search(sentence):
        yield Pointer(_names(found["names"]), is_same=True)
    elif found := _PASSIVE.search(sentence):
        yield Pointer(_names(found["names"]), (found["home"] or "").strip("`"))
    elif not re.search(r"\bfrom \S+ import ", sentence):
        for found in _POINTER.finditer(sentence):
            home = (found["home"] or "").strip("`")
            yield Pointer(_names(found["names"]), home, bool(found["same"]))


def _names(phrase: str) -> tuple[str, ...]:
    names = []
    for part in filter(None, re.split(r",? (?:or|and) |, | / ", phrase)):
        bare = re.sub(rf"(?i)^{_ARTICLE}(?:{_NOUN} (?=\S)){{0,2}}", "", part)
        found = re.search(_PATH, bare[bare.find("`") + 1 :].replace("…", ""))
        name = found[0].lstrip(".").replace(":", ".") if found else part
        names.append(f"builtins.{name}" if re.search(r"(?i)\bbuilt-?in ", part) else name)
    return tuple(names)
