"""From one error to the packages that may be behind it, and what to look for in each."""

import builtins
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import takewhile
from typing import NamedTuple

from reconcile.api import Api

from ...environments.specs.models import truly_requested
from ...execution.tracebacks import Frame, Raised
from ...support.errors import ApiwitnessError
from ...support.installed import PYTHON
from ...support.words import code
from .own_code import Excerpt, OwnCode
from .releases import Releases
from .requirements import (
    CONSTRUCTORS,
    ApiRequirement,
    about_call,
    about_class,
    about_keywords,
    about_override,
    about_refusal,
    classes,
)
from .symptoms import CALLS, symptom_of

FILE_IN_MESSAGE = re.compile(r"""[('"]((?:[A-Za-z]:)?[/\\][^()'"]*?\.py)['")]""")
REFUSES_KEYWORD = re.compile(
    r"(?i)(?:unexpected|unknown|invalid|unsupported|unrecognized) (?:keyword|kwarg|argument|param)"
    r"|removed|no longer"
)
TAKES_NO_KEYWORD = re.compile(r"\(\) takes no (?:keyword )?arguments$")
WORD = re.compile(r"\w+")
TEST_CASE = "unittest.TestCase"
MOST_SEARCHED = 100


class NoChange(Exception):
    """The error is seen to be no change of API. The message says why."""


class CandidatePackage(NamedTuple):
    """A package whose API may have changed, and what the code needs of a release of it."""

    package: str
    requirements: Callable[[Api], Iterable[ApiRequirement]]
    is_weak: bool = False
    """Nothing but a bare name or the message's wording ties it to the error."""


class Caller(NamedTuple):
    """A package that made the failing call, and may have changed its arguments."""

    package: str


class Candidates:
    """The packages that one error points to."""

    def __init__(self, error: Raised, own: OwnCode, releases: Releases) -> None:
        self.error = error
        self.symptom = symptom_of(error)
        self._own = own
        self._releases = releases
        self._finder = releases.finder
        self.remarks: list[str] = []
        """What was seen that speaks against a change of API."""
        self.gaps: list[str] = []
        """What kept the search from being whole."""
        self._frames = [frame for frame in error.frames if not frame.standard]

    def __iter__(self) -> Iterator[CandidatePackage | Caller]:
        """The likeliest first. Raises `NoChange` if the fault is seen to lie elsewhere."""
        kind = self.symptom.kind
        if kind in ("module", "name"):
            return self._by_path()
        if kind == "other":
            return self._by_own_words()
        return self._by_callee() if kind in CALLS else self._by_class()

    def frame_outside(self, roots: Iterable[str]) -> Frame | None:
        """The innermost frame that is not of a package with these import names."""
        tops = tuple(f"{root}." for root in roots)
        return next((f for f in self._frames[::-1] if not f"{f.installed}.".startswith(tops)), None)

    @cached_property
    def excerpt(self) -> Excerpt:
        """The statement that failed, or that called into the package which raised the error."""
        last = self._frames[-1] if self._frames else Frame("")
        top = (last.installed or "").partition(".")[0]
        is_relayed = self.symptom.kind in ("other", "member") and self._is_relay(last)
        frame = self.frame_outside([top]) if top and is_relayed else last
        return Excerpt(frame or last, self.error, self._own)

    def _is_relay(self, frame: Frame) -> bool:
        """Whether a frame only raises the error for a name that its caller asked for."""
        source = frame.source.lstrip()
        return source.startswith("raise") or frame.function.startswith("__getattr") or not source

    def _by_path(self) -> Iterator[CandidatePackage]:
        path, last = self.symptom.path, self._frames[-1:]
        if self.symptom.kind == "name" and not self.symptom.owner:
            path = next((p for p in self.excerpt.imported if p.endswith(f".{path}")), "")
        if not path:
            return
        top = path.partition(".")[0]
        shown = [Frame(f.replace("\\", "/")) for f in FILE_IN_MESSAGE.findall(self.error.message)]
        is_installed = any(not frame.is_own for frame in shown)
        if not is_installed and (file := self._own.module(top, [*self._frames, *shown])):
            raise NoChange(f"{code(top)} is your own module, in {code(file)}.")
        if any(f.installed and f.installed.startswith(f"{top}.") for f in last) and (
            self.symptom.name.rpartition(".")[2] in last[0].source and not self._is_relay(last[0])
        ):
            raise NoChange(
                f"{code(top)} fails on a name of its own, which may mean a damaged install."
            )
        if package := self._releases.former_supplier(top) if path == top else self._supplier(path):
            yield CandidatePackage(package, lambda _: [ApiRequirement("name", path)])
        elif path == top:
            raise NoChange(f"{code(top)} is not installed, or is not on the import path.")
        else:
            found = self._finder.find([path])[path]
            unknown = f"Nothing says which package has {code(top)}."
            self.gaps.append(found.reason if found.unread else unknown)

    def _by_own_words(self) -> Iterator[CandidatePackage]:
        """A package may refuse a name in words of its own, and with any type of error."""
        error, last = self.error, self._frames[-1] if self._frames else Frame("")
        if "partially initialized module" in error.message:
            raise NoChange("It comes from a circular import.")
        module = last.installed
        is_import = error.kind.endswith(("ImportError", "ModuleNotFoundError"))
        if module and is_import and last.function in ("<module>", "") and self._is_relay(last):
            for package in filter(None, [self._supplier(module)]):
                yield CandidatePackage(
                    package, lambda _: [ApiRequirement("name", module)], is_weak=True
                )
            return
        words, paths = set(WORD.findall(error.message)), self.excerpt.paths
        takes_none = TAKES_NO_KEYWORD.search(error.message)
        keywords = [keyword for keyword in self.excerpt.keywords if takes_none or keyword in words]
        if keywords and (takes_none or REFUSES_KEYWORD.search(error.message)):
            find = partial(about_keywords, keywords, paths)
            yield from (CandidatePackage(package, find, is_weak=True) for package in self._nearby())
        if not (error.kind == "AttributeError" or (module and self._is_relay(last))):
            return
        if paths := [path for path in paths if words.intersection(path.split(".")[1:])]:
            mentioned = (self._finder.known(word.lower()) for word in sorted(words))
            near = [module] if module and error.kind != "AttributeError" else None
            found = self._suppliers(near) if near else [*self._nearby(), *filter(None, mentioned)]
            for package in dict.fromkeys(found):
                yield CandidatePackage(
                    package, partial(about_refusal, error.message, paths), is_weak=True
                )

    def _by_class(self) -> Iterator[CandidatePackage]:
        symptom, name = self.symptom, self.symptom.holder
        if name == "NoneType" or isinstance(getattr(builtins, name, None), type):
            if not hasattr(getattr(builtins, name, None), symptom.name):
                raise NoChange(f"The value is a {code(name)}, which is not what the code expects.")
            yield from self._by_bases([f"builtins.{name}"])
        elif "." in symptom.owner:
            yield from self._by_bases([symptom.owner])
        elif self._is_own(name):
            bases = self._own.bases(name) or self.excerpt.bases(name) or self._test_case(name)
            if not bases:
                raise NoChange(f"{code(name)} is your own class.")
            yield from self._by_bases(bases)
        else:
            for package, is_weak in self._holders(name):
                foreign: list[str] = []
                yield CandidatePackage(package, partial(self._in_classes, foreign), is_weak)
                yield from self._by_bases(foreign)
            if symptom.kind == "abstract":  # whose message names only the subclass
                yield from (
                    CandidatePackage(package, self._in_any_base, True) for package in self._nearby()
                )

    def _by_bases(self, paths: Iterable[str]) -> Iterator[CandidatePackage]:
        def requirements(path: str, api: Api) -> Iterable[ApiRequirement]:
            cls = api.resolve(path).symbol
            found = [cls] if cls else classes(path.rpartition(".")[2], api)
            return (one for cls in found for one in about_class(self.symptom, cls, api))

        for path in dict.fromkeys(paths):
            if package := self._supplier(path):
                yield CandidatePackage(package, partial(requirements, path))

    def _in_classes(self, foreign: list[str], api: Api) -> Iterator[ApiRequirement]:
        """Adds to `foreign` their bases in other packages, where the change may be."""
        for cls in classes(self.symptom.holder, api):
            outside = (key for key in cls.bases if key in api.package.foreign_bases)
            foreign += [
                key for key in outside if not key.startswith(("builtins.", "typing.", "abc."))
            ]
            yield from about_class(self.symptom, cls, api)

    def _in_any_base(self, api: Api) -> Iterator[ApiRequirement]:
        for key in api.keys_by_name.get(self.symptom.name, ()):
            yield from about_class(self.symptom, api.symbols[key.rpartition(".")[0]], api)

    def _by_callee(self) -> Iterator[CandidatePackage | Caller]:
        symptom, frames = self.symptom, self._frames
        last = frames[-1] if frames else Frame("")
        excerpts = [Excerpt(frame, self.error, self._own) for frame in self._callers()]
        called = [path for excerpt in excerpts for path in excerpt.paths]
        words = {word for excerpt in excerpts for word in WORD.findall(excerpt.text)}
        name = symptom.holder or symptom.function
        is_constructor = symptom.function in CONSTRUCTORS
        entered = list(takewhile(lambda frame: not frame.is_own, frames[::-1]))[::-1]
        find = partial(about_call, symptom, called, entered, words)
        callers = self._suppliers([last.installed or ""])
        overridden = [] if is_constructor else callers
        overrides = [CandidatePackage(p, partial(about_override, symptom)) for p in overridden]
        if self._is_own(name) and not any(
            path.endswith(f".{name}") and self._finder.known(path) for path in called
        ):
            yield from map(Caller, callers)
            yield from overrides
            if not self.gaps:
                raise NoChange(f"{code(symptom.owner)} is your own code.")
            self.remarks.clear()
            return
        nearby = self._nearby(called)
        is_standard = any(frame.standard for frame in self.error.frames[-1:]) or any(
            self._finder.known(path) == PYTHON for path in called if path.endswith(f".{name}")
        )
        for package in nearby:
            # Nearly every file imports the standard library, which has a namesake of most things.
            if package != PYTHON or is_standard or not self.remarks:
                yield CandidatePackage(package, find)
        is_found = bool(self.remarks)
        yield from overrides
        earlier = len(self.remarks)
        # A count of arguments and a common name would fit too many packages.
        is_telling = symptom.name or (symptom.holder and not is_constructor)
        if name.isidentifier() and name not in CONSTRUCTORS and is_telling:
            yield from (CandidatePackage(p, find, True) for p in self._others(name, nearby))
        # What the line calls by name is no callback if a package has it, or may have.
        may_be_a_packages = is_found or self.remarks[earlier:] or self.gaps
        if not (may_be_a_packages and {name, symptom.function} & set(WORD.findall(last.source))):
            yield from map(Caller, callers)

    def _callers(self) -> list[Frame]:
        """The failing frame and, if that only passes its arguments on, the one that gave them."""
        last = self._frames[-1:]
        tops = [frame.installed.partition(".")[0] for frame in last if frame.installed]
        return [*filter(None, [self.frame_outside(tops)] if tops else []), *last]

    def _holders(self, name: str) -> Iterator[tuple[str, bool]]:
        nearby = self._nearby()
        yield from ((package, False) for package in nearby)
        yield from ((package, True) for package in self._others(name, nearby))

    def _nearby(self, called: Iterable[str] = ()) -> list[str]:
        """The packages of the statement's names, of the frames, and of the file's imports."""
        spelled = [path for path in called or self.excerpt.paths if "." in path.strip(".")]
        imported = list(self.excerpt.aliases.values())
        named = [
            p for p in spelled if p.partition(".")[0] in {i.partition(".")[0] for i in imported}
        ]
        inner = [frame.installed or frame.standard or "" for frame in self.error.frames[-1:]]
        shown = re.findall(rf"<([\w.]+)\.{re.escape(self.symptom.holder)}\b", self._shown)
        heads = (p for p in spelled if (found := self._finder.known(p)) and found != PYTHON)
        return self._suppliers([*shown, *named, *inner, *heads, *imported])

    def _others(self, name: str, nearby: list[str]) -> Iterator[str]:
        """The other packages that have a class or function of that name, the likeliest first."""
        releases = self._releases
        first = {*releases.declared, *truly_requested(releases.environment.spec)}
        packages = sorted(
            set(releases.pins or releases.declared) - set(nearby),
            key=lambda package: (package not in name.lower(), package not in first, package),
        )
        if len(packages) > MOST_SEARCHED:
            self.gaps.append(f"Only {MOST_SEARCHED} of {len(packages)} packages were searched.")
        definition = re.compile(rf"(?:class|def) {re.escape(name)}\b")
        for package in packages[:MOST_SEARCHED]:
            if self.remarks:  # a nearer package has the name
                return
            try:
                version = next(releases.candidates(package, None)).version
                if any(map(definition.search, releases.loader.sources(package, version).values())):
                    yield package
            except ApiwitnessError as error:
                self.gaps.append(str(error))
        if not releases.environment.is_sure:
            yield from (p for p in releases.stored_with(name) if p not in {*nearby, *packages})
        if PYTHON not in nearby:
            yield PYTHON

    def _supplier(self, path: str) -> str | None:
        return self._finder.guess(path).package

    def _suppliers(self, paths: Iterable[str]) -> list[str]:
        foreign = (
            path
            for path in dict.fromkeys(filter(None, paths))
            if not self._own.module(path.partition(".")[0], self._frames)
        )
        return list(dict.fromkeys(filter(None, map(self._supplier, foreign))))

    def _is_own(self, name: str) -> bool:
        """Whether the name is that of the user's own class or function."""
        if any(path.endswith(f".{name}") for path in self.excerpt.aliases.values()):
            origin = next(p for p in self.excerpt.aliases.values() if p.endswith(f".{name}"))
            return bool(self._own.module(origin.partition(".")[0], self._frames))
        homes = re.findall(rf"<(\w+)[\w.]*\.{re.escape(name)}\b", self._shown)
        if homes and all(map(self._finder.known, homes)):
            return False
        is_here = bool(self._frames) and self._frames[-1].is_own and self.excerpt.defines(name)
        is_shown = any(home == "__main__" or self._own.module(home, self._frames) for home in homes)
        return is_here or is_shown or self._own.defines(name) or bool(self._test_case(name))

    def _test_case(self, name: str) -> list[str]:
        """The base of a class that pytest or unittest shows to be a `TestCase`."""
        is_run = name in (self.error.test or "").split(".") or f"{name} testMethod=" in self._shown
        return [TEST_CASE] if is_run else []

    @cached_property
    def _shown(self) -> str:
        return "\n".join(self.error.shown)
