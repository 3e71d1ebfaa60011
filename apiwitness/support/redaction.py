"""Keep secrets, paths and control characters out of text that is shown or stored.

`redact` hides two kinds of secret. Some are known by value, since the environment or a command line
gave them. Others show by their shape, as in `API_TOKEN=x` or a URL with a password.
"""

import base64
import copy
import functools
import os
import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, unquote

Value = TypeVar("Value")

HIDDEN = "<secret>"

# A name's words are matched in lower case. A weak one, as in `sorted(key=…)`, counts only in a
# variable, an option or a URL.
NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
STRONG_WORD = re.compile(
    r"\w*(password|passwd|passphrase|secret|token|credentials?)|pwd|authorization"
    r"|(api|access|secret|private|license|master|signing|encryption)keys?"
)
WEAK_WORD = re.compile(
    r"(auth|app|ssh|db)?(keys?|pass|pwd?)|pat|o?auth|secrets|creds|cookie|private|dsn|webhook"
    r"|sig|signature|jwt|bearer|salt|sessionid"
)
# A name that ends in one of these says something about a secret, and holds none.
ABOUT = re.compile(
    r"file|path|dir|home|ur[il]|endpoint|host|port|sock|name|user(name)?|type|mode|method|provider"
    r"|backend|algorithm|length|size|limit|ttl|timeout|prefix|header|field|env|stdin|enabled|error"
    r"|addr(ess)?|server|domain|region|issuer|audience|scopes?"
)

# Values that switch something on, stand for a secret, or are a test that follows a switch.
NO_SECRET = re.compile(
    r"(?i)[01]|true|false|yes|no|on|off|none|null|[.…*]*|<[\w -]+>.*|\$\{?[a-z_]\w*|\$[({].*|%\w+%"
    r"|\{[\w.]*\}?|your[-_ ].*|.*\.py(::.*)?"
)
EXPRESSION = re.compile(r"(?i)[a-z_][\w.]*[(\[]|[(\[{]")
WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?:[_. ](?:[A-Z]?[a-z]+|[A-Z]+))*")
NUMBER = re.compile(r"\d{1,7}|\d+(\.\d+)+")
SHORTEST_SECRET, SHORTEST_WORD, LONGEST_WORD = 6, 8, 13

# These repeat possessively or from a word's start, so that they take linear time on a long log.
NAMING = re.compile(
    r"(?<![\w-])(?P<name>[\w-]++)(?P<joint>['\"]?\]?(?: ?=(?!=)|:(?![:/])) ?| (?!-))"
)
VALUE = re.compile(
    r"""(?:(?:Bearer|Basic|[Tt]oken) )?(?:'(?P<single>[^'\n]*+)|"(?P<double>[^"\n]*+)"""
    r"""|(?P<bare>[^\s'"`&;|]++))"""
)
ENOUGH_TO_JUDGE = 100
LOGIN = re.compile(r"(?<!\S)(?:-u|--user|--proxy-user)[ =]['\"]?(?P<value>[\w.@-]++:[^\s'\"`]++)")
PASSWORD_IN_URL = re.compile(
    r"(?<=://)(?!git@)(?P<value>[^/\s\"`]{1,4000}|[\w.%-]*+:(?!\d+/)[^\s@\"`]{1,200})(?=@)"
)
TOKEN = re.compile(
    r"\b(?:gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}|glpat-[\w-]{20}|xox[a-z]-[\w-]{10}"
    r"|pypi-Ag[\w-]{20}|sk-(?=[\w-]{0,40}\d)[\w-]{20}|hf_[A-Za-z0-9]{30}|A[KS]IA[A-Z0-9]{16}"
    r"|AIza[\w-]{30}|eyJ[\w-]{8,2000}+\.eyJ[\w.-]{8})[\w-]*+"
    r"|(?<=Bearer )(?=\S{0,40}\d)[\w.~+/=-]{8,}+"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s\\]*+-----END [A-Z ]++-----|[\w+/=\n\\]*+)"
)
ELLIPSIS = re.compile(r"(\.\.\.|…)")

USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
QUERY = re.compile(r"(\bhttps?://[^\s?`]*)\?[^\s`)]*")
URL = re.compile(r"\b(?:https?|file)://[^\s`'\")]+")
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Control characters, and those that reorder the text around them.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

_remembered: set[str] = set()


def redact(text: str, by_shape: bool = True) -> str:
    """The text with `<secret>` for each secret.

    Without `by_shape`, only known values are hidden. That suits a package's own text, whose
    examples look like secrets and are none.
    """
    return _redactor().redact(text, by_shape)


def redacted(value: Value, by_shape: bool = True) -> Value:
    """A model, a document or plain data, with every string in it redacted.

    A patch is left exact, since it holds only what the user's files hold, and must apply.
    """
    hide = functools.cache(functools.partial(_redactor().redact, by_shape=by_shape))
    result: Value = _mapped(value, lambda t: t if t.startswith("diff --git ") else hide(t))
    return result


def remember(given: object) -> None:
    """From now on, hide the secrets in these commands or URLs wherever they turn up."""

    def note(text: str) -> str:
        _remembered.update(text[start:end] for start, end in _shaped(text, is_command=True))
        return text

    _mapped(given, note)


def bare_urls(text: str) -> str:
    """Text whose URLs have neither user nor query, and so are the same for everyone."""
    return QUERY.sub(r"\1", USER_INFO.sub("", text))


def without_urls(text: str) -> str:
    """Keep only a URL's last part, which says which package or file was meant."""
    return URL.sub(
        lambda url: "<index>/" + "".join(url.group().rstrip("/").split("/")[3:][-1:]),
        redact(bare_urls(text)),
    )


def scrub(text: str, places: Mapping[str, str]) -> str:
    """Make a package's message the same on every machine. `places` gives each folder's stand-in.

    The digests of snapshots depend on it.
    """
    for place in sorted(places, key=len, reverse=True):
        text = text.replace(place, places[place])
    return printable(ADDRESS.sub("0x…", redact(bare_urls(text), by_shape=False)))


def printable(text: str) -> str:
    """Text from packages and users must not be able to drive a terminal."""
    return UNPRINTABLE.sub("\ufffd", ESCAPE.sub("", text))


class _Redactor:
    """Hides the secrets that are known at one moment."""

    def __init__(self, values: frozenset[str]) -> None:
        self._values = values
        distinct = {form for v in values for form in _forms(v) if _is_distinctive(form)}
        # A short one could be part of a digest or a name by chance.
        self._anywhere = _any_of(
            re.escape(form)
            if len(form) > LONGEST_WORD
            else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            for form in sorted(distinct, key=len, reverse=True)
        )
        # An ordinary word is only taken for the secret where it stands as a value.
        self._as_value = _any_of(
            rf"(?<=['\"=]){re.escape(word)}(?![\w./=(-])"
            for word in values - distinct
            # A password that is `password` must not hide a parameter of that name.
            if len(word) >= SHORTEST_WORD and not STRONG_WORD.fullmatch(word.lower())
        )
        self._long = [form for form in distinct if len(form) > LONGEST_WORD]

    def redact(self, text: str, by_shape: bool) -> str:
        text = self._anywhere(text)
        if not by_shape:
            return text
        pieces, at = [], 0
        for start, end in sorted(_shaped(text, self._values)):
            pieces += [text[at:start], HIDDEN] if start >= at else []
            at = max(at, end)
        text = self._as_value("".join([*pieces, text[at:]]))
        return self._without_fragments(text) if self._long else text

    def _without_fragments(self, text: str) -> str:
        """pytest shortens a long value to its start and its end before we see it."""
        parts = ELLIPSIS.split(text)
        for secret in self._long if parts[1:] else ():
            head, tail = secret[:SHORTEST_SECRET], secret[-SHORTEST_SECRET:]
            for at in range(1, len(parts), 2):
                before, after = parts[at - 1], parts[at + 1]
                if (start := before.rfind(head)) >= 0 and secret.startswith(before[start:]):
                    parts[at - 1] = before[:start] + HIDDEN
                if tail in after and secret.endswith(cut := after[: after.find(tail)] + tail):
                    parts[at + 1] = HIDDEN + after[len(cut) :]
        return "".join(parts)


def _redactor() -> _Redactor:
    return _redactor_for(tuple(os.environ.items()), frozenset(_remembered))


@functools.lru_cache(maxsize=1)
def _redactor_for(variables: tuple[tuple[str, str], ...], remembered: frozenset[str]) -> _Redactor:
    values = set(remembered)
    for name, value in variables:
        # Any variable may hold a URL or options with a secret in them.
        values.update(filter(_is_distinctive, (value[start:end] for start, end in _shaped(value))))
        values.update([value.strip()] if _strength(name) else ())
    logins = [value.partition(":")[2] for value in values if "://" not in value]
    return _Redactor(frozenset(v for v in (*values, *logins) if v and not _is_path(v)))


def _is_path(value: str) -> bool:
    """As that of a key's file is. A secret in base64 may start with a slash too."""
    folder = os.path.dirname(value)
    return os.path.exists(folder if folder.strip("/\\") else value)


def _shaped(
    text: str, known: Container[str] = (), is_command: bool = False
) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch whose shape, or whose name, says that it is a secret."""
    yield from (found.span() for found in TOKEN.finditer(text))
    for found in (*PASSWORD_IN_URL.finditer(text), *LOGIN.finditer(text)):
        if not NO_SECRET.fullmatch(found["value"].rstrip(":").rpartition(":")[2]):
            yield found.span("value")
    end = 0
    for named in NAMING.finditer(text):
        name, joint, at = named["name"], named["joint"], named.end()
        is_option = name.startswith("-")
        if at < end or (joint == " " and not is_option) or not (strength := _strength(name)):
            continue
        is_query = text[named.start() - 1 : named.start()] in ("?", "&")
        is_shell = joint == "=" and (is_option or is_query or name.isupper())
        if not (is_shell or is_option or name.isupper() or strength > 1):
            continue
        start, stop, is_quoted = _value_at(text, at, at + ENOUGH_TO_JUDGE)
        value = text[start:stop]
        # Prose and code put such names before ordinary words, too.
        stands_out = is_quoted or is_option or any(map(str.isdigit, value))
        is_sure = is_shell or (is_option and is_command) or value in known
        is_likely = is_sure or (stands_out and _is_distinctive(value))
        is_code = not (is_quoted or is_command or value in known) and EXPRESSION.match(value)
        if is_likely and not is_code and not NO_SECRET.fullmatch(value):
            start, end, _ = _value_at(text, at, len(text))
            yield start, end


def _value_at(text: str, start: int, limit: int) -> tuple[int, int, bool]:
    """The start and end of the value that stands there, and whether it is in quotes."""
    found = VALUE.match(text, start, limit)
    if found is None:
        return start, start, False
    if found["bare"] is None:
        return *found.span(found.lastgroup or 0), True
    return found.start("bare"), found.start("bare") + len(found["bare"].rstrip(",.:)]}")), False


@functools.lru_cache(maxsize=4096)
def _strength(name: str) -> int:
    """How surely a name says that it holds a secret: 2, 1, or 0 for not at all."""
    words = [word.lower() for word in NAME_WORDS.findall(name)]
    if not words or name == "PWD" or words[0] in ("no", "use") or ABOUT.fullmatch(words[-1]):
        return int("webhook" in words)
    if any(map(STRONG_WORD.fullmatch, (words[-1], "".join(words[-2:])))):
        return 2
    return int(any(STRONG_WORD.fullmatch(word) or WEAK_WORD.fullmatch(word) for word in words))


def _is_distinctive(value: str) -> bool:
    """Whether ordinary text would not hold it by chance."""
    is_word = len(value) <= LONGEST_WORD and WORD.fullmatch(value)
    return len(value) >= SHORTEST_SECRET and not is_word and not NUMBER.fullmatch(value)


def _forms(value: str) -> set[str]:
    """As programs print it: escaped, in a URL, in base64, or line by line."""
    if not _is_distinctive(value):
        return set()
    encoded = os.fsencode(value)
    lines = (line.strip() for line in value.splitlines() if len(line) > LONGEST_WORD)
    escaped = repr(value)[1:-1], quote(encoded, safe=""), unquote(value)
    return {value, *escaped, *lines, base64.b64encode(encoded).decode().rstrip("=")}


def _any_of(patterns: Iterator[str]) -> Callable[[str], str]:
    joined = "|".join(patterns)
    return functools.partial(re.compile(joined).sub, HIDDEN) if joined else str


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """The value with each string in it changed; the same object if none is."""
    if type(value) is str:
        return text if (text := change(value)) != value else value
    if isinstance(value, dict):
        pairs = list(value.items())
        return value if (changed := _mapped(pairs, change)) is pairs else dict(changed)
    if isinstance(value, list | tuple):
        items = [_mapped(item, change) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return getattr(value, "_make", type(value))(items)
    # Look-ups have no time to import pydantic or dataclasses.
    kind = type(value)
    names = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", ())
    held = ((name, getattr(value, name)) for name in names)
    update = {name: new for name, old in held if (new := _mapped(old, change)) is not old}
    value = copy.copy(value) if update else value
    for name, new in update.items():
        object.__setattr__(value, name, new)
    return value
