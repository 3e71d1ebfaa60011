"""What rewritten code calls while it runs. A site is one operation in the project's source.

An operation *crosses* if it runs a package's code or works on a package's object. Only those are
recorded, with the calls that packages make to the project, and what shipped functions return.
No value or frame is kept: they are known by their `id`.
"""

# ruff: noqa: SIM105, SIM905  (`contextlib` is not imported, and a list takes a line a word)
from __future__ import annotations

import _operator
import sys
from _functools import partial  # type: ignore[import-not-found]
from _json import encode_basestring_ascii as quoted
from itertools import chain, islice, repeat

from . import owners
from .log import log
from .owners import BUILTIN, FUNCTION, OWN, callee_of, class_of, frame_owner, owner_of
from .rewriting import HOLDER
from .values import INPUT_BUDGET, OBJECT, RESULT_BUDGET, SCALARS, describe, describe_holder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .rewriting import Plan

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

# How often a site is watched in one test: until it first crosses, and after that.
IDLE_VISITS = 3
VISITS = 24
# An expression that has not crossed in this many tests is taken to be the project's own business.
IDLE_TESTS = 20
# A command without tests has one budget for all that it does.
OUTSIDE_TESTS = 8
MOST_INPUTS = 12
MOST_REMEMBERED = 20_000
DEEPEST_CALLER = 60
# What these do for a test is not what the test is about.
TEST_RUNNERS = ("_pytest", "pytest", "pluggy")
CLOCKS = frozenset(
    "time.time time.time_ns time.monotonic time.monotonic_ns time.perf_counter "
    "time.perf_counter_ns datetime.datetime.now datetime.datetime.utcnow".split()
)

OPERATORS: dict[str, Any] = {
    symbol: getattr(_operator, name)
    for symbol, name in zip(
        "[] + - * @ / // % ** << >> | ^ & == != < <= > >= in".split(),
        "getitem add sub mul matmul truediv floordiv mod pow lshift rshift or_ xor and_ "
        "eq ne lt le gt ge contains".split(),
    )
}
OPERATORS["format"] = format
CONTAINERS = frozenset(map(id, (list, tuple, dict, set)))
PLAIN = SCALARS | CONTAINERS
OF_MODULE = '["*",["object","module"]]'
OF_BLOCK = '["*",["more"]]'
ALWAYS = float("inf")
OPERATIONS = ("call", "read", "operate", "await")
Namespace: Any = type(sys.implementation)
getframe = sys._getframe


class Crossing:
    """An operation that has begun. `origin` is the shipped site that its subject came from."""

    __slots__ = (
        *("site", "package", "path", "inputs", "origin", "is_returned"),
        *("callback", "is_answered", "given"),
    )

    def __init__(self, site: Site, package: str, path: str, inputs: str, subject: Any) -> None:
        self.site, self.package, self.path, self.inputs = site, package, path, inputs
        self.callback: Site | None = None
        """The first shipped function that gave the package a value, else the first it called."""
        self.is_answered = False
        self.given: Any = ()
        """The other packages whose objects it was given, and whose code it may run."""
        source = _source(subject)
        self.origin, self.is_returned = source[3:] if source else (None, False)
        site.crossed()

    def finish(self, value: Any, inputs: str = "") -> None:
        """Record the result."""
        site = self.site
        result = (describe_holder if site.parameters is HOLDER else describe)(value, RESULT_BUDGET)
        if id(type(value)) not in PLAIN and site.kind != "import":
            known = class_of(type(value))
            if known.package or (result.startswith(OBJECT) and not known.is_type):
                maker = site if site.is_shipped else self.callback or self.origin
                _remember(
                    value,
                    self.package,
                    self.public_path,
                    maker,
                    self.is_returned and site.kind != "call",
                )
            if self.inputs == OF_MODULE and site.kind == "read":
                site.is_settled = known.is_type or type(value) is FUNCTION
        self.record("result", result, inputs, self.given)

    @property
    def public_path(self) -> str:
        """The name that the project wrote, if it leads into a package; else the object's own."""
        written = self.site.written
        is_packages = written and owners.module_owner(written.partition(".")[0]) not in ("", OWN)
        return written if is_packages else self.path

    def record(self, event: str, outcome: str, inputs: str = "", via: Any = ()) -> None:
        """Write the event."""
        site, origin = self.site, self.callback or self.origin
        path = self.public_path
        is_returned = self.is_returned and self.callback is None
        inputs = inputs or self.inputs
        own_path = "" if path == self.path else self.path
        site.write(event, self.package, path, inputs, outcome, origin, is_returned, via, own_path)


pending: dict[int, Crossing] = {}
"""By the id of the frame. A frame has one operation under way at a time."""
sources: dict[int, tuple[int, str, str, Site | None, bool]] = {}
"""By the id of an opaque object: the id of its type, its package, the name and the shipped site
that made it, and whether a shipped function has returned it."""
visited: list[Site] = []
everywhere: list[Site] = []


class Keys:
    """Turns what stands between square brackets into a value."""

    def __getitem__(self, key: Any) -> Any:
        return key


class Site:
    """One operation, function or handler. The first site of an expression is the gate for all."""

    __slots__ = (
        *("file", "is_shipped", "line", "qualified", "kind", "name", "ordinal", "parameters"),
        *("gate", "function", "on", "visits", "limit", "decorators", "streaming", "during"),
        *("is_settled", "patience", "written", "_key"),
    )
    keys = Keys()
    gate: Site
    function: Site

    def __init__(self, file: str, is_shipped: bool, plan: Plan, ordinal: int) -> None:
        self.file, self.is_shipped, self.ordinal = file, is_shipped, ordinal
        self.line, self.qualified, self.kind, self.name, _, _, self.parameters, self.written = plan
        self.on, self.visits, self.limit = True, 0, IDLE_VISITS
        self.decorators: Any = {} if self.kind == "function" else ()
        """By their packages, the dotted names of this function's decorators."""
        self.streaming: Crossing | None = None
        self.during: Crossing | None = None
        """The operation in which a package last called this function."""
        self.patience = float(IDLE_TESTS)
        """For how many more tests a gate opens. It is without end once one of its sites matters."""
        self.is_settled = False
        """It reads a class or a function from a module, which need be said only once."""
        self._key = ""

    def __reduce__(self) -> Any:
        """A function that is pickled by value runs as it was written, with or without us."""
        return Namespace, (), {"on": False}

    @property
    def key(self) -> str:
        """The place, as JSON."""
        if not self._key:
            texts = ",".join(map(quoted, (self.qualified, self.kind, self.name)))
            self._key = f"[{quoted(self.file)},{self.line},{texts},{self.ordinal}]"
        return self._key

    def visit(self) -> None:
        """Count a visit, and close the gate when the budget is spent."""
        self.visits += 1
        if self.visits == 1:
            visited.append(self)
        elif self.visits >= self.gate.limit * (1 if log.test else OUTSIDE_TESTS):
            self.gate.on = False

    def crossed(self) -> None:
        """Give the expression the larger budget, and so what its function returns."""
        if self.gate.limit == IDLE_VISITS:
            self.gate.limit, self.gate.on = VISITS, True
            self.function.limit, self.gate.patience = VISITS, ALWAYS

    def write(
        self,
        event: str,
        package: str = "",
        path: str = "",
        inputs: str = "",
        result: str = "null",
        origin: Site | None = None,
        is_returned: bool = False,
        via: Any = (),
        own_path: str = "",
    ) -> None:
        """Record an event here."""
        source = origin.key if origin else "null"
        modules = ",".join(map(quoted, via)) if via else ""
        log.write(
            f'[{self.key},"{event}",{quoted(package)},{quoted(path)},[{inputs}],{result},'
            f"{source},{int(is_returned)},[{modules}],{quoted(own_path)}]\n"
        )

    def _is_wanted(self, package: str) -> bool:
        return self.is_shipped or package.partition(".")[0] not in TEST_RUNNERS

    def _begin(self, package: str, path: str, subject: Any, inputs: str, given: Any = ()) -> None:
        if self._is_wanted(package):
            crossing = pending[id(getframe(2))] = Crossing(self, package, path, inputs, subject)
            if given and OBJECT in inputs:
                crossing.given = _other_packages(given, package)

    # What the rewritten code calls

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Before a call. Returns what makes the call."""
        self.visit()
        if not callable(function):
            return function  # for Python's own TypeError
        if type(function) is BUILTIN and id(type(function.__self__)) in CONTAINERS:
            return partial(function, *arguments, **keywords)
        try:
            package, path, receiver = callee_of(function)
            subject = receiver
            if path in CLOCKS and self.visits == 1 and self.is_shipped:
                self.function.write("clock")
            if not package and not path.startswith("unittest."):
                # Python's own functions, as in `str(url)`, run the code of what they are given.
                is_free = receiver is None or type(receiver) is str
                package, kind, subject = _first_foreign(arguments if is_free else [receiver])
                path = kind if is_free else f"{kind}.{self.name}"
            elif receiver is None and not self.is_shipped:
                subject = next(filter(_source, arguments), None)
            if package and package != OWN:
                # A variable's name tells a report which values are secrets.
                given = zip(chain(self.parameters, repeat("*")), arguments)
                inputs = _inputs(chain(given, keywords.items()))
                if receiver is not None:
                    held = f'["*self",{describe_holder(receiver, INPUT_BUDGET)}]'
                    inputs = f"{held},{inputs}" if inputs else held
                self._begin(package, path, subject, inputs, (*arguments, *keywords.values()))
        except Exception:
            pass  # the recorder must never be why the project fails
        return partial(function, *arguments, **keywords)

    def chained(self, prepared: Any) -> Any:
        """Give a prepared call the form of a method's."""
        return Namespace(run=prepared)

    def operate(self, *operands: Any) -> Any:
        """Before an operator, a subscript, or the formatting of a value in an f-string."""
        self.visit()
        if self.name == "in":
            operands = operands[::-1]
        try:
            package, path, subject = _first_foreign(operands[: 1 if self.name == "[]" else 2])
            if package:
                described = (describe_holder(each, INPUT_BUDGET) for each in operands)
                inputs = ",".join(f'["*",{each}]' for each in described)
                self._begin(package, path, subject, inputs, operands)
        except Exception:
            pass
        return partial(OPERATORS[self.name], *operands)

    def read(self, subject: Any) -> Any:
        """Before an attribute is read, or an object is awaited."""
        self.visit()
        known = owners.classes.get(id(type(subject)))
        is_own = known is not None and known.is_own and not (known.package or known.is_type)
        if is_own or self.is_settled or id(type(subject)) in PLAIN:
            return subject
        try:
            package, path, _ = _first_foreign((subject,))
            if package:
                if self.name and not class_of(type(subject)).defines(subject, self.name):
                    path = f"{path}.{self.name}"
                self._begin(
                    package, path, subject, f'["*",{describe_holder(subject, INPUT_BUDGET)}]'
                )
        except Exception:
            pass
        return subject

    def got(self, value: Any) -> Any:
        """After any of those."""
        if pending:
            try:
                crossing = pending.pop(id(getframe(1)), None)
                if crossing is not None and crossing.site is self:
                    crossing.finish(value)
            except Exception:
                pass
        return value

    def loop(self, items: Any) -> Any:
        """Before a loop. Both `map` and `chain` are compiled, and put no frame in between."""
        self.stream(items)
        crossing, self.streaming = self.streaming, None
        if crossing is None:
            return items
        loop = Loop(crossing)
        return chain(map(loop.item, items), iter(loop.end, None))

    def stream(self, items: Any) -> Any:
        """Before an `async for` or a `with`, which nothing compiled can wrap."""
        self.visit()
        try:
            package, path, _ = _first_foreign((items,))
            is_wanted = package and self._is_wanted(package)
            self.streaming = Crossing(self, package, path, "", items) if is_wanted else None
        except Exception:
            pass
        return items

    def streamed(self, item: Any) -> None:
        """At the start of an `async for`'s body."""
        self.visit()
        if self.streaming is not None:
            Loop(self.streaming).item(item)

    def left(self) -> None:
        """As an exception leaves a `with` statement."""
        try:
            crossing, error = self.streaming, sys.exc_info()[1]
            if crossing is not None and issubclass(type(error), Exception):
                crossing.record("raise", describe(error, 1), OF_BLOCK, [crossing.package])
        except Exception:
            pass

    def begin(self) -> None:
        """At the start of a module."""
        log.start_import(self.file, getframe(1))

    def imported(self, *values: Any) -> None:
        """After `from module import names`."""
        self.visit()
        try:
            package = owners.module_owner(self.name)
            if package not in ("", OWN) and self._is_wanted(package):
                for name, value in zip(self.parameters, values):
                    crossing = Crossing(
                        self, package, f"{package}.{name}", f"[{quoted(name)},null]", None
                    )
                    crossing.finish(value)
        except Exception:
            pass

    def decorated(self, decorator: Any) -> Any:
        """Before a decorator is applied to this function, which its package may call later."""
        try:
            package, path, _ = callee_of(decorator)
            if package not in ("", OWN):
                self.decorators.setdefault(package, path)
        except Exception:
            pass
        return decorator

    def enter(self, *arguments: Any) -> None:
        """At the start of a function."""
        self.visit()
        try:
            caller = getframe(1).f_back
            is_own = (
                caller and id(caller) not in pending and owners.compiled(caller.f_code.co_filename)
            )
            callers, during = ([], None) if is_own else _callers(caller)
            if callers and self._is_wanted(callers[0]):
                self._called_back(arguments, callers, during)
            elif self.visits == 1 and self.is_shipped:
                self.write("enter")
        except Exception:
            pass

    def _called_back(self, arguments: Any, callers: list[str], during: Crossing | None) -> None:
        self.crossed()
        origin = during.site if during else None
        if during and self.is_shipped and not self.name.startswith("__"):
            self.during, during.callback = during, during.callback or self
        maker = self if self.is_shipped else origin if origin and origin.is_shipped else None
        for argument in arguments:
            if maker and owner_of(argument)[0] and not _source(argument):
                _remember(argument, callers[0], callers[0], maker, False)
        is_method = self.parameters[:1] in (("self",), ("cls",))
        base, path = owner_of(arguments[0]) if is_method else ("", "")
        via = [*self.decorators, base, *callers, during.package if during else ""]
        # It is known by how the package came by it.
        paths = [f"{path}.{self.name}"] if base else []
        paths = [
            *dict(self.decorators).values(),
            *paths,
            during.public_path if during else callers[0],
        ]
        given = (pair for pair in zip(self.parameters, arguments) if pair[0] not in ("self", "cls"))
        inputs = _inputs(given, RESULT_BUDGET // 2)
        via = list(filter(None, dict.fromkeys(via)))
        self.write("callback", callers[0], paths[0], inputs, "null", origin, False, via)

    def returned(self, value: Any) -> Any:
        """As a shipped function returns or yields."""
        self.visit()
        try:
            if self.function.limit == VISITS:
                self.crossed()
            during = self.function.during
            if during and not during.is_answered and value is not None:
                during.callback, during.is_answered = self.function, True
            if self.function.is_seen_from(getframe(1).f_back):
                result = describe(value, RESULT_BUDGET)
                if source := _source(value):
                    _remember(value, source[1], source[2], source[3] or self, True)
                self.function.write("return", result=result, origin=self)
        except Exception:
            pass
        return value

    def is_seen_from(self, caller: Any) -> bool:
        """False for a private function that shipped code calls, which may yet absorb a change."""
        if not self.name.startswith("_") or self.name.endswith("__") or caller is None:
            return True
        file = owners.own_file(caller.f_code.co_filename)
        return not (file and file[1])

    def caught(self) -> None:
        """In a handler: end the operations that the exception has cut short."""
        self.visit()
        try:
            _unwind(*sys.exc_info()[1:])
        except Exception:
            pass

    def raised(self) -> None:
        """As an exception leaves a function."""
        self.visit()
        try:
            _, error, traceback = sys.exc_info()
            _unwind(error, traceback)
            is_error = issubclass(type(error), (Exception, SystemExit))
            if is_error and self.is_shipped and self.function.is_seen_from(getframe(1).f_back):
                self.function.write("throw", result=describe(error, 1))
        except Exception:
            pass


class Loop:
    """One pass over a package's iterable. Each item is a result, and so is their number."""

    __slots__ = ("_count", "_crossing")

    def __init__(self, crossing: Crossing) -> None:
        self._crossing = crossing
        self._count = 0

    def item(self, value: Any) -> Any:
        """As the loop takes an item."""
        self._count += 1
        if self._count <= VISITS // self._crossing.site.visits.bit_length() ** 2 + 1:
            self._record(value, '["item",null]')
        return value

    def end(self) -> None:
        """As the iterable runs out."""
        self._record(self._count, '["count",null]')

    def _record(self, value: Any, inputs: str) -> None:
        try:
            self._crossing.finish(value, inputs)
        except Exception:
            pass


def start_test(test: str) -> None:
    """Give every site a new budget."""
    log.start_test(test)
    for site in visited:
        gate, site.visits = site.gate, 0
        gate.patience -= site is gate
        gate.limit, gate.on = IDLE_VISITS, gate.patience > 0
    visited.clear()
    pending.clear()
    sources.clear()


def stop() -> None:
    """Close every gate, since Python is about to take our modules apart."""
    log.start_test("")
    for site in everywhere:
        site.on = False


def _inputs(pairs: Any, budget: int = INPUT_BUDGET) -> str:
    first = islice(pairs, MOST_INPUTS)
    return ",".join([f"[{quoted(name)},{describe(value, budget)}]" for name, value in first])


def _remember(value: Any, package: str, path: str, maker: Site | None, is_returned: bool) -> None:
    if len(sources) < MOST_REMEMBERED or id(value) in sources:
        sources[id(value)] = id(type(value)), package, path, maker, is_returned


def _source(value: Any) -> tuple[int, str, str, Site | None, bool] | None:
    source = sources.get(id(value))
    return source if source and source[0] == id(type(value)) else None


def _first_foreign(values: Any) -> tuple[str, str, Any]:
    """The package and type of the first value that is a package's, or that one has returned."""
    for value in values:
        if id(type(value)) not in PLAIN:
            package, path = owner_of(value)
            if package:
                return package, path, value
            if (source := _source(value)) and not class_of(type(value)).is_own:
                return source[1], source[2], value
    return "", "", None


def _other_packages(values: Any, module: str) -> list[str]:
    top = module.partition(".")[0]
    owned = (owner_of(each)[0] for each in values[:MOST_INPUTS] if id(type(each)) not in PLAIN)
    return [each for each in dict.fromkeys(owned) if each and each.partition(".")[0] != top]


def _callers(frame: Any) -> tuple[list[str], Crossing | None]:
    """The packages between a function and the project's next frame, and that frame's operation."""
    callers: list[str] = []
    for _ in range(DEEPEST_CALLER):
        if frame is None:  # a thread, which the latest operation may be waiting for
            return callers, next(reversed(pending.values()), None) if callers else None
        owner = frame_owner(frame)
        if owner == OWN:
            during = pending.get(id(frame))
            if during and not callers and during.site.kind == "call" and _is_compiled(during):
                callers.append(during.package)
            return callers, during
        if owner and owner not in callers:
            callers.append(owner)
        frame = frame.f_back
    return callers, None


def _is_compiled(crossing: Crossing) -> bool:
    """Whether a call without a frame of its own is to a package's function, and not to a class."""
    return crossing.path.rpartition(".")[2] == crossing.site.name and crossing.path.startswith(
        crossing.package
    )


def _unwind(error: Any, traceback: Any) -> None:
    if not pending or not issubclass(type(error), (Exception, SystemExit)):
        return
    cut: list[Crossing] = []
    via: list[str] = []
    while traceback is not None:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        owner = frame_owner(frame)
        if owner == OWN and id(frame) in pending:
            cut.append(pending.pop(id(frame)))
        elif owner not in ("", OWN):
            via.append(owner)
    for crossing in reversed(cut):
        innermost_first = dict.fromkeys([*reversed(via), crossing.package, *crossing.given])
        crossing.record("raise", describe(error, 1), via=list(innermost_first)[:MOST_INPUTS])
        maker = crossing.site if crossing.site.is_shipped else None
        _remember(error, crossing.package, crossing.public_path, maker, False)
