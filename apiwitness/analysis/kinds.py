"""The catalogue of finding kinds. Users' ignore comments and scripts rely on their names."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    """One way in which a project can fail to fit a release."""

    name: str
    severity: Literal["breaking", "risky"]
    """The worst that it can be. Weak grounds or a guard can make a finding milder."""
    description: str
    """Its first sentence stands alone, as the kind's summary."""
    raises: tuple[str, ...] = ()
    """The exceptions that a handler catches it by; empty where the use itself raises none."""
    is_absence: bool = False
    """Something is missing, so a hint can say in which release it came or went."""

    @property
    def summary(self) -> str:
        """What it is, in one sentence."""
        return self.description.partition(". ")[0].removesuffix(".") + "."


TYPE_ERROR = ("TypeError",)

CATALOGUE = (
    Kind(
        "missing-module",
        "breaking",
        "The code imports a module that the release lacks. A module that only raises counts too.",
        ("ImportError", "ModuleNotFoundError"),
        is_absence=True,
    ),
    Kind(
        "missing-name",
        "breaking",
        "The code or a document uses a name that the release lacks. In an import, Python raises "
        "`ImportError` instead.",
        ("AttributeError",),
        is_absence=True,
    ),
    Kind(
        "unknown-keyword",
        "breaking",
        "A call passes a keyword that the function does not take. It is risky where the keyword "
        "was a parameter in another release, and is now left to `**kwargs`.",
        TYPE_ERROR,
        is_absence=True,
    ),
    Kind("missing-argument", "breaking", "A call leaves out a required argument.", TYPE_ERROR),
    Kind(
        "too-many-positionals",
        "breaking",
        "A call passes more positional arguments than the function takes.",
        TYPE_ERROR,
    ),
    Kind(
        "duplicate-argument",
        "breaking",
        "A call gives one parameter both by position and by keyword.",
        TYPE_ERROR,
    ),
    Kind(
        "dropped-keyword",
        "breaking",
        "A call passes a keyword that a pydantic model silently ignores.",
        is_absence=True,
    ),
    Kind(
        "positional-rebound",
        "breaking",
        "A positional argument reaches another parameter than the one that was meant.",
    ),
    Kind(
        "rejected-literal",
        "breaking",
        "A field or an enum is given a literal that it does not take.",
        ("ValueError", "ValidationError"),
    ),
    Kind("missing-await", "breaking", "A function is async, and the call is not awaited."),
    Kind(
        "needless-await",
        "breaking",
        "A call is awaited, and the function is not async.",
        TYPE_ERROR,
    ),
    Kind(
        "wrong-protocol",
        "breaking",
        "A value is entered, iterated or awaited in a way that it does not support.",
        ("TypeError", "AttributeError"),
    ),
    Kind("not-callable", "breaking", "The code calls what cannot be called.", TYPE_ERROR),
    Kind(
        "read-only",
        "breaking",
        "The code assigns to a property that has no setter.",
        ("AttributeError",),
    ),
    Kind("abstract-class", "breaking", "The code instantiates an abstract class.", TYPE_ERROR),
    Kind(
        "abstract-method",
        "breaking",
        "A subclass lacks a method that is abstract in its base.",
        TYPE_ERROR,
    ),
    Kind(
        "override-mismatch",
        "breaking",
        "An override cannot take the calls that are made to the method of its base.",
        TYPE_ERROR,
    ),
    Kind(
        "stale-override",
        "risky",
        "A subclass overrides a method that its base has only in other releases. Nothing may call "
        "the override.",
    ),
    Kind(
        "changed-type",
        "risky",
        "A value has another type than on the working release, and the code uses it as the old "
        "one. A tuple of another length counts too. Only the type checker finds this.",
        ("TypeError", "AttributeError", "ValueError"),
    ),
    Kind(
        "wrong-argument-type",
        "risky",
        "A call passes a plain value that fitted the parameter's type on the working release, and "
        "no longer does. Only the type checker finds this.",
        ("TypeError", "AttributeError"),
    ),
    Kind("only-raises", "breaking", "The code calls a function whose body only raises."),
    Kind("deprecated", "risky", "The use works, with a deprecation warning."),
    Kind("test-failed", "breaking", "A test that `--command` runs fails."),
    Kind("command-failed", "breaking", "The `--command` fails, and names no test."),
    Kind(
        "probe-differs",
        "breaking",
        "A probe in the configuration gives another result than the one that it expects.",
    ),
    Kind(
        "not-checked",
        "risky",
        "Something could not be checked, such as a name in a module that did not import. If the "
        "project depends on it, the verdict is `unknown`.",
    ),
    Kind(
        "unreadable",
        "risky",
        "A file could not be read. This is a kind in SARIF and in GitHub's annotations, while JSON "
        "lists such files under `unreadable`.",
    ),
)
KINDS = {kind.name: kind for kind in CATALOGUE}
