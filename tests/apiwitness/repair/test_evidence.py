"""Replacements between real releases of a small package.

Each case has a name's source in 1.0, which is the last release with it, and in 2.0.
"""

import textwrap
from typing import NamedTuple

import pytest

from apiwitness.repair.advice import advise
from apiwitness.repair.certainty.files import ReleaseCode
from apiwitness.repair.certainty.judging import Call, Uses, check_repair
from apiwitness.repair.certainty.steps import Doubt
from tests.support.checking import write_files
from tests.support.witnesses import api_of

HEAD = """
import enum, functools, json, warnings
def warn(text): warnings.warn(text, DeprecationWarning)
def deprecate(name, when, replacement=None): warn(name)
def rename_keyword(old, new, mapping=None):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            if old in kwargs:
                warnings.warn(old, FutureWarning)
                kwargs[new] = (mapping or {}).get(kwargs[old], kwargs.pop(old))
            return function(*args, **kwargs)
        return wrapper
    return decorate
def opens(function): return functools.wraps(function)(lambda path: function(open(path)))
"""


class Case(NamedTuple):
    old: str
    """What 1.0 has besides `kept`."""
    kept: str
    expected: str | None
    """Ends in `!` if the releases show or say that it is the same thing."""
    evidence: str = ""
    new: str = ""
    """What 2.0 has besides `kept`."""


NEW = "def new(a, b=1): return a - b"
WARNS = "warnings.warn('old is deprecated. Use `new` instead.', DeprecationWarning)"
CASES = {
    "alias": Case("old = new", NEW, "new!", "In 1.0 the old name is the same object as"),
    "defined_under_the_old_name": Case(
        "def old(): ...\nnew = old", "", "new!", new="def new(): ..."
    ),
    "default_that_now_means_another": Case(
        "class old: ...\nDefault = old", "class Other: ...", None, new="Default = Other"
    ),
    "built_in": Case("old = float", "", "builtins.float!"),
    "standard_library_unseen": Case("from json import dumps as old", "", "json.dumps"),
    "constant": Case("old = NEW", "NEW = 3", "NEW!"),
    "merely_equal_constant": Case("old = 3", "NEW = 3", None),
    "enum_member": Case("old = Mode.A", "class Mode(enum.Enum): A = 1", "Mode.A!"),
    "forwards": Case("def old(x, y=1): return new(x, b=y)", NEW, "new!", "only calls"),
    "forwards_a_constant": Case("def old(a): return new(a, 5)", NEW, None),
    "forwards_to_private": Case("def old(a): return _new(a)", "def _new(a): ...", None),
    "forwards_under_decorator": Case("@opens\ndef old(a): return new(a)", NEW, None),
    "only_called_by": Case("def old(): ...\ndef new(): old()", "", None, new="def new(): ..."),
    "says": Case(f"def old(a):\n {WARNS}\n return -a", NEW, "new", '1.0 says: "old is deprecated.'),
    "says_and_is_a_copy": Case(f"def old(a, b=1):\n {WARNS}\n return a - b", NEW, "new!"),
    "says_through_helper": Case("def old(a): deprecate('old', 2, 'new')", NEW, "new", "marks it"),
    "says_renamed": Case('def old(a):\n "This was renamed to :func:`new`."', NEW, "new!"),
    "says_what_needs_more": Case(f"def old(): {WARNS}", NEW, None, "Use `new` instead"),
    "says_what_is_not_there": Case(f"def old(): {WARNS}", "", None, "Use `new` instead"),
    "says_one_of_two": Case(
        "def old(a): deprecate('old', 2, 'new or other')",
        f"{NEW}\ndef other(a): ...",
        None,
        "new or other",
    ),
    "says_on_access": Case(
        "def old(a): ...",
        NEW,
        "new",
        '2.0 says: "old was removed',
        "def __getattr__(name):\n if name == 'old': raise AttributeError('old was removed. Use new.')"
        "\n raise AttributeError(name)",
    ),
    "successor_says": Case(
        "def old(a): ...", "", "new!", "Renamed from `old`", 'def new(a): "Renamed from `old`."'
    ),
    "look_alike": Case("def old(a): ...", "", None, new="def old2(a): ..."),
    "subclass_that_warns": Case(
        "class old(New):\n def __init__(self, *args):\n  warn('Deprecated, to go.')"
        "\n  super().__init__(*args)",
        "class New: ...",
        "New!",
    ),
    "plain_subclass": Case("class old(Error): ...", "class Error(Exception): ...", None),
}
MEMBERS = {
    "method": Case("def old(self, a): return self.new(a)", "def new(self, a): ...", "C.new!"),
    "method_alias": Case("old = new", "def new(self): ...", "C.new!"),
    "property": Case("@property\ndef old(self): return self.new", "new = 1", "C.new!"),
    "property_for_method": Case(
        f"@property\ndef old(self): {WARNS}", "def new(self): ...", None, "Use `new` instead"
    ),
    "function_for_method": Case("def old(self): warn('Deprecated: use warn.')", "", None, "says"),
}
IF_OLD = "def f(new=None, old=None):\n if old is not None:\n  "
TAKES_NEW = "def f(new=None): ..."
KEYWORDS = {
    "assigned": Case(f"{IF_OLD}new = old", "", "new!", "only feeds `new`", TAKES_NEW),
    "negated": Case(f"{IF_OLD}{WARNS}\n  new = not old", "", "new", new=TAKES_NEW),
    "popped": Case("def f(new=1, **k): new = k.pop('old', new)", "", "new!", new=TAKES_NEW),
    "decorated": Case(f"@rename_keyword('old', 'new')\n{TAKES_NEW}", "", "new!", new=TAKES_NEW),
    "mapped": Case(
        f"@rename_keyword('old', 'new', {{1: 2}})\n{TAKES_NEW}", "", "new", new=TAKES_NEW
    ),
    "in_a_base": Case(
        "class B:\n def __init__(self, new=1, old=1):\n  if old: new = old"
        "\nclass f(B):\n def __init__(self, **k): super().__init__(**k)",
        "",
        "new!",
        new="class f:\n def __init__(self, new=1): ...",
    ),
    "successor_gone_too": Case(f"{IF_OLD}new = old", "", None, new="def f(): ..."),
    "same_position": Case("def f(old=1): ...", "", None, new=TAKES_NEW),
}
CLIENT = "class Client:\n def connect(self): ..."
MODULES = (
    {
        "lib/sync.py": f"{CLIENT}\n def dropped(self): ...",
        "lib/blocking/__init__.py": "",
        "lib/blocking/udp.py": "def send(data): ...",
        "lib/waiting/__init__.py": "",
        "lib/waiting/udp.py": "import not_installed\ndef send(data): ...",
        "lib/shim.py": "from .tools import area, edge",
        "lib/tools.py": "def area(a): ...\ndef edge(a): ...",
        "lib/loose.py": "import warnings\nwarnings.warn('lib.loose is deprecated in favour of "
        "lib.tools', DeprecationWarning)\ndef other(): ...",
        "lib/plain.py": "def product(a): ...",
        "lib/masked.py": "def product(a): ...",
        "lib/chain.py": "def b(x): ...\na = b",
    },
    {
        "lib/tcp.py": CLIENT,
        "lib/waiting/__init__.py": "",
        "lib/waiting/udp.py": "def send(data): ...",
        "lib/tools.py": "def area(a): ...\ndef edge(a): ...",
        "lib/plain.py": "",
        "lib/masked.py": "def product(a): ...",
        "lib/chain.py": f"def c(x): ...\ndef b(x):\n {WARNS.replace('old', 'b').replace('new', 'c')}"
        "\n return c(x)",
    },
    {"lib/chain.py": "def c(x): ..."},
)


def files(is_old):
    found = {"lib/__init__.py": "", **MODULES[not is_old]}
    for name, case in {**CASES, **MEMBERS, **KEYWORDS}.items():
        text = f"{case.kept}\n{case.old if is_old else case.new}"
        text = "class C:\n ...\n" + textwrap.indent(text, " ") if name in MEMBERS else text
        found[f"lib/{name}.py"] = HEAD + text
    return found


@pytest.fixture(scope="module")
def releases():
    return [api_of(files(True), version="1.0"), api_of(files(False), version="2.0")]


def outcome(advice, module=""):
    found = advice.replacement
    return found and advice.instead.removeprefix(f"{module}.") + "!" * found.drop_in


@pytest.mark.parametrize("name", [*CASES, *MEMBERS, *KEYWORDS])
def test_each_kind_of_evidence(releases, name):
    case, module = {**CASES, **MEMBERS, **KEYWORDS}[name], f"lib.{name}"
    last = "f" if name in KEYWORDS else "C.old" if name in MEMBERS else "old"
    advice = advise(f"{module}.{last}", releases, "old" if name in KEYWORDS else None)
    assert (advice.last_good, advice.first_bad) == ("1.0", "2.0")
    assert outcome(advice, module) == case.expected
    # Unless a case quotes it, the evidence names the replacement, and without one there is none.
    quoted = case.evidence or (case.expected or "").rstrip("!").rpartition(".")[2]
    assert quoted in advice.evidence if quoted else advice.evidence is None


@pytest.mark.parametrize(
    ("path", "old", "expected"),
    [
        ("lib.sync.Client", "lib.sync.Client", "lib.tcp.Client!"),
        ("lib.sync.Client.connect", "lib.sync.Client", "lib.tcp.Client.connect!"),
        ("lib.sync.Client.dropped", None, None),
        ("lib.blocking.udp", None, None),
        ("lib.shim", "lib.shim", "lib.tools!"),
        ("lib.loose", None, None),
        ("lib.plain.product", None, None),
        ("lib.tools.area", None, None),
        ("lib.never", None, None),
    ],
)
def test_modules_and_moves(releases, path, old, expected):
    advice = advise(path, releases)
    assert (advice.replacement and advice.replacement.old, outcome(advice)) == (old, expected)


def test_a_forwarder_whose_source_cannot_be_had_is_only_advice(releases, tmp_path):
    repair = advise("lib.forwards.old", releases).replacement
    uses = Uses(calls=(Call((1,)),))

    def check():
        check_repair(repair, repair.new, uses, None, lambda a: ReleaseCode(a, lambda: [tmp_path]))

    with pytest.raises(Doubt, match=r"the source of lib 1\.0 could not be read"):
        check()
    write_files(tmp_path, files(True))
    check()


def test_a_chain_is_followed_to_the_target(releases):
    newest = api_of({"lib/__init__.py": "", **MODULES[2]}, version="3.0")
    assert outcome(advise("lib.chain.a", [*releases, newest])) == "lib.chain.c!"
    deprecated = advise("lib.chain.b", releases, consecutive=True)
    assert (outcome(deprecated), deprecated.deprecated_in) == ("lib.chain.c!", "2.0")


@pytest.mark.parametrize(
    ("words", "expected"), [("old is deprecated.", None), ("Use `new` instead.", "lib.new")]
)
def test_a_deprecated_object_is_not_offered_under_another_of_its_paths(words, expected):
    files = {
        "lib/__init__.py": f"from .legacy import old\n{NEW}",
        "lib/legacy.py": f"import warnings\ndef old(a): warnings.warn({words!r}, FutureWarning)",
    }
    advice = advise("lib.old", [api_of(files)])
    assert advice.instead == expected
    assert words.replace("`", "") in advice.evidence.replace("`", "")


def test_a_full_path_in_a_message_is_not_matched_by_its_ending():
    words = "old is deprecated. Use `lib.new` instead."
    files = {
        "lib/__init__.py": f"import warnings\ndef old(a): warnings.warn({words!r}, FutureWarning)",
        "lib/vendored/__init__.py": "",
        "lib/vendored/lib.py": NEW,
    }
    assert advise("lib.old", [api_of(files)]).instead is None


def test_a_release_is_named_only_if_its_neighbour_was_seen(releases):
    apart, adjacent = (advise("lib.alias.old", releases, consecutive=c) for c in (False, True))
    assert (apart.removed_in, apart.dates) == (None, "It was removed between 1.0 and 2.0.")
    assert (adjacent.removed_in, adjacent.dates) == ("2.0", "It was removed in 2.0.")
