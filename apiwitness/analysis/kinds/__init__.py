"""The catalogue of finding kinds. Users' ignore comments and scripts rely on their names."""

from importlib import import_module

from .kind import TYPE_ERROR, Kind


def _kinds_in(module: str) -> list[Kind]:
    """The kinds that one of this folder's files defines, each with its check."""
    values = vars(import_module(f"{__name__}.{module}")).values()
    return [value for value in values if isinstance(value, Kind)]


# A kind that is spelled out here is found by binding, by the type checker or by running.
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
    *_kinds_in("protocols"),
    Kind(
        "not-callable",
        "breaking",
        "The code calls what cannot be called.",
        TYPE_ERROR,
        brief="cannot call {}",
    ),
    *_kinds_in("read_only"),
    *_kinds_in("abstract_class"),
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
    *_kinds_in("only_raises"),
    *_kinds_in("deprecated"),
    Kind(
        "requirement-conflict",
        "breaking",
        "The release cannot be installed together with the project's other requirements.",
    ),
    Kind(
        "behaviour-changed",
        "breaking",
        "A package did something else with the same inputs while the project ran. It is risky "
        "where no test fails by it, and no function of the project passes the change on.",
    ),
    Kind("import-failed", "breaking", "One of the project's modules no longer imports."),
    Kind(
        "required-field",
        "breaking",
        "A field of the project's own model was optional, and the release makes it required. It is "
        "risky if every call of the class gives it, or if the project's own release is not known.",
    ),
    Kind("test-failed", "breaking", "One of your tests fails."),
    Kind("command-failed", "breaking", "Your command fails, and names no test."),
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
CHECKED = {
    action: [kind for kind in CATALOGUE if kind.on == action]
    for action in ("name", "call", "assignment")
}
