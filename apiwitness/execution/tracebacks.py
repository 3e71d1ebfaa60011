"""Find the errors in a log, as Python, pytest, unittest, IPython and rich print them.

One pass collects frames until an error's line closes them. A frame is searched for anywhere in its
line, so whatever a logger or an exception group puts before it does no harm.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

LONGEST_LINE = 2000
MOST_FRAMES = 200
MOST_ERRORS = 1000
LONGEST_CHAIN = 20
MOST_SHOWN = 200

FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:][^:]{0,400}?\.py[xwi]?|<[^>]{1,80}>)"
NATIVE_FRAME = re.compile(
    r'File "(?P<file>[^"]{1,400}+)", line (?P<line>\d{1,9})(?:, in (?P<function>\S++))?'
)
FRAMES = [
    re.compile(pattern)
    for pattern in (
        rf"{FILE}:(?P<line>\d{{1,9}}):? in (?P<function>\S++)$",  # pytest's short, and rich's
        rf"File {FILE}:(?P<line>\d{{1,9}})(?:, in (?P<function>[\w.<>]++).*+)?$",  # IPython 8
        r"(?P<file>(?:Cell|Input) In ?\[\d++\]),(?: line (?P<line>\d{1,9}))?",
        rf"{FILE} in (?P<function>[\w<][\w<>: ]*+)(?:\(.*+)?$",  # IPython 7
    )
]
# In pytest's long style, a frame's place follows its source.
PLACE = re.compile(rf"{FILE}:(?P<line>\d{{1,9}}):(?: (?P<rest>.++))?$")
ARROW = re.compile(r"(?:>|-++> ?+(\d{1,9})|❱ ++\d++)(?: ++|$)(.*+)")
NUMBERED = re.compile(r"^\d++ ++")
DEFINITION = re.compile(r"(?:async )?def (\w++)")
ANY_ERROR = re.compile(r"((?:[\w<>]++\.)*+(?:_?[A-Z]\w*+|error|timeout))(?:: ?(.*+))?$")
NAMED_ERROR = re.compile(
    r"(?<![^\s|\]:>(`])((?:\w++\.){0,9}+[A-Z]\w*+(?:(?<=Error)|(?<=Exception))): ++(\S.*+)"
)
TEST = re.compile(r"(?:FAILED|ERROR) (\S+?\.py(?:::[\w:]++)?)")
UNITTEST = re.compile(r"(?:ERROR|FAIL): \w++ \(([\w.]++)\)")
TITLE = re.compile(r"(.{0,200}? )??(?:_{3,}+|={3,}+|!{3,}+) .*[_=!]{3}$")
DIGITS = str.maketrans("0123456789", " " * 10)
CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct")
INSTALLED = re.compile(r".*/(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
STANDARD = re.compile(r"(?i).*/(?:lib(?:64)?/python3\.\d+t?|(?:python3\d*|x64|x86)/lib)/(.+)")
FROZEN = re.compile(r"<frozen ([\w.]+)>")


@dataclass(frozen=True)
class Frame:
    """One call in a traceback."""

    file: str
    """With forward slashes."""
    line: int | None = None
    function: str = ""
    source: str = ""
    """The statement that ran, as far as the log shows it."""

    @property
    def installed(self) -> str | None:
        """The module, if the file is an installed package's."""
        return _module(match[1]) if (match := INSTALLED.match(self.file)) else None

    @property
    def standard(self) -> str | None:
        """The module, if the file is the standard library's."""
        match = None if self.installed else STANDARD.match(self.file) or FROZEN.match(self.file)
        return _module(match[1]) if match else None

    @property
    def is_own(self) -> bool:
        """Whether it is the user's code, as all is that nobody installed."""
        is_compiled = self.file.endswith(".pyx")  # whose path is relative to a build's folder
        return not (self.installed or self.standard or is_compiled)

    @property
    def place(self) -> str:
        """`file:line`, without the folder that packages are installed in."""
        match = INSTALLED.match(self.file)
        return (match[1] if match else self.file) + (f":{self.line}" if self.line else "")


@dataclass(eq=False)
class Raised:
    """An error that a log shows, with the calls that led to it."""

    kind: str
    message: str
    frames: list[Frame]
    """The outermost first."""
    shown: list[str] = field(default_factory=list)
    """The other lines that were printed with it: nearby source, and the values of variables."""
    earlier: "Raised | None" = None
    """The error that was being handled when this one was raised."""
    is_direct: bool = False
    """It was raised `from` the earlier one."""
    test: str | None = None
    """The test that failed, as its runner is asked for it."""
    times: int = 1

    @property
    def text(self) -> str:
        """The error as Python prints it."""
        return f"{self.kind}: {self.message}".removesuffix(": ")

    @property
    def chain(self) -> list["Raised"]:
        """Itself, then each earlier error."""
        return [self, *(self.earlier.chain if self.earlier else ())]


def read_errors(lines: Iterable[str]) -> list[Raised]:
    """The distinct errors that nothing handled, in order. Each carries those that led to it."""
    reader = _Reader()
    for line in lines:
        reader.take(line[:LONGEST_LINE].rstrip())
    return reader.finish()


def _module(path: str) -> str:
    return re.sub(r"(/__init__)?\.py[xi]?$", "", path).replace("/", ".")


class _Reader:
    def __init__(self) -> None:
        self._errors: dict[tuple[object, ...], Raised] = {}
        self._last: Raised | None = None
        """It is filed once nothing can follow: neither its place, nor an error that it led to."""
        self._earlier: tuple[Raised, bool] | None = None
        self._test: str | None = None
        self._is_in_test = False
        self._title = ""
        self._titled: dict[str, Raised] = {}
        """The last error under each of pytest's titles, which lack the test's file."""
        self._prefix = ""
        """What stood before pytest's last title, with blanks for digits."""
        self._frames: deque[Frame] = deque(maxlen=MOST_FRAMES)
        self._shown: deque[str] = deque(maxlen=MOST_SHOWN)
        self._wants_source, self._depth = False, 0
        self._start()

    def take(self, line: str) -> None:
        if title := line.endswith(("___", "===", "!!!")) and TITLE.match(line):
            self._prefix, self._test = (title[1] or "").translate(DIGITS), None
            self._is_in_test = line.endswith("_")
            self._title = line[len(self._prefix) :].strip("_ ") if self._is_in_test else ""
            self._start()
            return
        if self._prefix and f"{line} ".translate(DIGITS).startswith(self._prefix):
            line = line[len(self._prefix) :]
        text, body = line.strip(" \t│"), line[self._margin or 0 :]
        if summary := self._titled and TEST.match(text):
            self._name_test(summary[1])
        if not text or self._take_border(text) or self._take_frame(line, text):
            self._wants_source = self._wants_source and bool(text or self._margin is not None)
        elif not self._take_error(body, text) and body.strip("^~| │"):
            self._take_source(body)

    def finish(self) -> list[Raised]:
        self._file(self._last or (self._earlier[0] if self._earlier else None))
        errors = [e for e in self._errors.values() if not e.kind.endswith("ExceptionGroup")]
        whole = [one for error in self._errors.values() for one in error.chain if one.frames]
        return [error for error in errors if error.frames or not _repeats(error, whole)]

    def _start(self) -> None:
        self._frames.clear()
        self._shown.clear()
        self._margin: int | None = None
        self._marked = self._function = ""
        self._wants_source = self._is_in_message = False

    def _name_test(self, test: str) -> None:
        """In a narrow terminal, a line of the summary has no room for the error."""
        if error := self._titled.get(test.partition("::")[2].replace("::", ".")):
            error.test = error.test or test

    def _take_border(self, text: str) -> bool:
        if chained := CHAINED.search(text):
            if self._last and len(self._last.chain) < LONGEST_CHAIN:
                self._earlier, self._last = (self._last, "direct" in chained[0]), None
        elif test := UNITTEST.match(text):
            self._test = test[1]
        elif "Traceback (most recent call last)" not in text:
            return False
        self._start()
        return True

    def _take_frame(self, line: str, text: str) -> bool:
        if native := NATIVE_FRAME.search(line):
            self._margin = max(native.start() - 2, 0)
        elif (place := PLACE.match(text)) and not (place["rest"] or "").startswith("in "):
            return self._take_place(place)
        found = native or next(filter(None, (pattern.match(text) for pattern in FRAMES)), None)
        if found:
            self._frames.append(_frame(found))
            self._wants_source, self._is_in_message = True, False
        return bool(found)

    def _take_place(self, place: re.Match[str]) -> bool:
        frame = replace(_frame(place), function=self._function, source=self._marked)
        rest, last = place["rest"] or "", self._last
        named = ANY_ERROR.match(rest)
        if not rest:
            self._frames.append(frame)
        elif last and self._is_in_message and (named or rest == last.message):
            last.frames += [] if last.frames and not self._marked else [frame]
        elif named and named[2] and not named[1].endswith("Warning"):
            self._frames.append(frame)
            self._raise(named[1], named[2])
        self._marked = self._function = ""
        self._wants_source = self._is_in_message = False
        return True

    def _take_error(self, line: str, text: str) -> bool:
        if text.startswith("E ") or text == "E":
            said = text[1:].strip()
            found = ANY_ERROR.match(said)
            if not self._is_in_message and (found or said.startswith("assert")):
                marked, function = self._marked, self._function
                self._raise(*(found.groups() if found else ("AssertionError", said)))
                self._marked, self._function, self._is_in_message = marked, function, True
            return True
        is_source = self._wants_source and not self._frames[-1].source and line[:1] == " "
        if self._is_in_message and line.startswith("    "):
            return True  # pytest's one-line style does not mark a message's further lines
        is_listing = self._margin is None and (self._frames or self._is_in_test)
        if is_listing and line.startswith((" ", ">", "-", "│")):
            return False  # source, in which a docstring may well list errors
        found = ANY_ERROR.match(line) if self._frames else None
        if found and self._margin is None and not found[2]:
            found = None  # a lone word closes only a traceback whose margin is known
        if not (found or (is_source and line.lstrip().startswith(("raise ", "except ")))):
            found = NAMED_ERROR.search(text) if "E" in text else None
        if found:
            test = TEST.match(text)
            self._test = test[1] if test else self._test
            self._raise(found[1], found[2])
        return bool(found)

    def _take_source(self, line: str) -> None:
        text = line.strip(" \t│")
        arrow = None if self._margin is not None else ARROW.match(text)
        code = arrow[2].strip("│ ") if arrow else text
        if arrow and text[0] == ">":
            self._marked, self._wants_source = code, False
        elif arrow and self._frames:
            frame = self._frames[-1]
            number = int(arrow[1]) if arrow[1] else frame.line
            self._frames[-1], self._wants_source = replace(frame, line=number, source=code), False
        elif self._wants_source:
            frame = self._frames[-1]
            source = f"{frame.source}\n{code}".lstrip()[:LONGEST_LINE]
            self._frames[-1] = replace(frame, source=source)
        elif self._marked and not self._is_in_message:
            self._marked = f"{self._marked}\n{code}"[:LONGEST_LINE]
        # pytest's long style shows a function from its `def`, and a module from its top.
        depth = len(line) - len(line.lstrip("> "))
        if depth <= self._depth and not code.startswith(")"):
            self._function = ""
        if (defined := DEFINITION.match(code)) and not self._function:
            self._function, self._depth = defined[1], depth
        self._shown.append(NUMBERED.sub("", code))

    def _raise(self, kind: str, message: str | None) -> None:
        self._file(self._last)
        earlier, is_direct = self._earlier or (None, False)
        frames, shown = list(self._frames), list(self._shown)
        self._last = Raised(kind, message or "", frames, shown, earlier, is_direct, self._test)
        self._earlier = None
        if self._title and len(self._titled) < MOST_ERRORS:
            self._titled[self._title.rpartition(" of ")[2].partition("[")[0]] = self._last
        self._start()

    def _file(self, error: Raised | None) -> None:
        if error is None:
            return
        own = [frame.place for frame in error.frames if frame.is_own][-1:]
        key = (*own, *((one.text, *(f.place for f in one.frames[-1:])) for one in error.chain))
        if key in self._errors:
            self._errors[key].times += 1
        elif len(self._errors) <= MOST_ERRORS:  # one more, to show that there are more
            self._errors[key] = error


def _frame(found: re.Match[str]) -> Frame:
    parts = found.groupdict()
    number = int(parts["line"]) if parts.get("line") else None
    return Frame(re.sub(r"\\+", "/", parts["file"]), number, parts.get("function") or "")


def _repeats(summary: Raised, whole: list[Raised]) -> bool:
    """A summary has no frames and may be cut short, but it tells the whole error its test."""
    start = summary.text.removesuffix("...")
    same = next((error for error in whole if error.text.startswith(start)), None)
    if same:
        same.test = same.test or summary.test
    return same is not None
