"""What a configuration may say, and how its file is found, read and checked."""

import ast
import hashlib
import textwrap
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from reconcile.claims import parse_claim
from reconcile.versions import spell_requirement, spell_specifier

from ...support.errors import InputError, did_you_mean
from ...support.files import read_toml

LONGEST_CODE = 100_000
# For `supports`. Unlike a range that is written out, it moves with the pin.
FROM_PIN = "pin and later"
FILE_NAME = "apiwitness.toml"
LARGEST_CONFIG = 4 << 20
PLAIN_WORDS = {
    "tuple_type": "should be a list",
    "string_type": "should be text in quotes",
    "model_type": "should be a table",
}


def parse_requirement(text: str) -> Requirement:
    """A PEP 508 requirement that names no URL."""
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"'{text}' is not a requirement ({reason}). Write it like 'name[extra]>=1,<2'"
        ) from error
    if requirement.url:
        raise ValueError(f"'{requirement.name} @ …' names a URL. Use a range, and --find-links")
    return requirement


def _requirement(text: str) -> str:
    return spell_requirement(parse_requirement(text))


def _specifier(text: str) -> str:
    if text == FROM_PIN:
        return text
    try:
        return spell_specifier(SpecifierSet(text))
    except InvalidSpecifier:
        if text[:1].isalpha():
            return spell_specifier(parse_requirement(text).specifier)
        raise ValueError(f"'{text}' is not a version range. Write it like '>=1.2,<2'") from None


def _version(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        raise ValueError(f"'{text}' is not a version. Write it like '2.0.5'") from None


def _python(text: str) -> str:
    major, _, minor = text.strip().lower().removeprefix("python").partition(".")
    minor = minor.partition(".")[0]
    if major != "3" or not minor.isdecimal() or int(minor) < 8:
        raise ValueError(
            f"'{text}' is not a Python that can be tried. Use 3.8 or later, like '3.12'"
        )
    return f"3.{int(minor)}"


def parse_time(text: str) -> datetime:
    """A time is in UTC unless it says otherwise."""
    moment = datetime.fromisoformat(text.strip().upper())
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def fixed_time(as_of: str) -> datetime | None:
    """The time that `as_of` names; None for now, and for each release's own."""
    return None if as_of in ("now", "release") else parse_time(as_of)


def _as_of(value: Any) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value)
    if text.lower() in ("now", "release"):
        return text.lower()
    try:
        return parse_time(text).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError):
        raise ValueError(
            f"'{text}' is not now, release or a time. Write a time like 2026-08-27T12:00Z"
        ) from None


def _claim(text: str) -> str:
    parse_claim(text)
    return text.strip()


def _code(text: str) -> str:
    code = textwrap.dedent(text).strip()
    try:
        ast.parse(code[:LONGEST_CODE])
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno} is not valid Python: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError("the code is nested too deeply") from None
    return code


def _command(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty. Write what runs your tests, like 'pytest -q'")
    return text.strip()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _expectation(value: Any) -> Any:
    return value if isinstance(value, str) else repr(value)


RequirementText = Annotated[str, AfterValidator(_requirement)]
VersionText = Annotated[str, AfterValidator(_version)]
Code = Annotated[str, Field(max_length=LONGEST_CODE), AfterValidator(_code)]
Strings = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Requirements = Annotated[tuple[RequirementText, ...], BeforeValidator(_listed)]
Pythons = Annotated[tuple[Annotated[str, AfterValidator(_python)], ...], BeforeValidator(_listed)]
AsOf = Annotated[str, BeforeValidator(_as_of)]


class Table(BaseModel):
    """A table of the configuration, which refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Probe(Table):
    """A few lines that are run on each release, to see what they give."""

    name: str = Field(min_length=1)
    code: Code
    expect: Annotated[str, BeforeValidator(_expectation)] | None = None

    @property
    def key(self) -> str:
        """What a snapshot files its result under, so that a new name needs no new run."""
        return hashlib.sha256(self.code.encode()).hexdigest()[:16]


class Accepted(Table):
    """A change or a finding that is known, and is not to fail a run."""

    version: VersionText
    path: str
    reason: str = Field(min_length=1)
    kind: str | None = None
    parameter: str | None = None
    file: str | None = None
    """It then accepts only findings, and only those in this file."""


class Limits(Table):
    """How much time, memory and disk the work may take."""

    import_seconds: float = Field(default=60, gt=0, le=86_400)
    """For one module, or one probe."""
    release_seconds: float = Field(default=900, gt=0, le=86_400)
    """For all of a release's modules, and again for installing it."""
    command_seconds: float = Field(default=3600, gt=0, le=7 * 86_400)
    """For the user's own command, on one release."""
    module_seconds: float = Field(default=10, gt=0, le=86_400)
    """For one of the project's own modules to go on without importing anything new."""
    search_trials: int = Field(default=100, ge=0, le=100_000)
    """How many experiments may be made to trace the failures of one environment."""
    proof_trials: int = Field(default=100, ge=0, le=100_000)
    """How many may be made to prove the edits of one upgrade."""
    search_seconds: float = Field(default=3600, gt=0, le=7 * 86_400)
    """After this long, either search starts no more of them."""
    checker_seconds: float = Field(default=300, gt=0, le=86_400)
    """For one run of the type checker."""
    history_snapshots: int = Field(default=12, ge=0, le=1000)
    """For each package, how many may be taken to find where names went and what replaces them."""
    history_seconds: float = Field(default=120, gt=0, le=86_400)
    """For all the releases that one command fetches to that end."""
    whole_kb: int = Field(default=300, ge=0, le=1 << 30)
    """Of a release with more source than this, a move examines only what the project reaches."""
    memory_mb: int = Field(default=4096, ge=64, le=1 << 24)
    cache_mb: int = Field(default=4096, ge=0, le=1 << 30)


class PackageConfig(Table):
    """One package to try, and what is asked of it."""

    requirement: RequirementText
    supports: Annotated[str, AfterValidator(_specifier)] | None = None
    additions: Requirements = Field(default=(), alias="with")
    setup: Code = ""
    event_bases: Strings = ()
    claims: Annotated[
        tuple[Annotated[str, AfterValidator(_claim)], ...], BeforeValidator(_listed)
    ] = ()
    probes: tuple[Probe, ...] = ()
    accepted: tuple[Accepted, ...] = ()

    @model_validator(mode="after")
    def _probe_names_differ(self) -> "PackageConfig":
        names = [probe.name for probe in self.probes]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two probes are named '{repeated}'. Rename one")
        return self

    @property
    def follows_manifest(self) -> bool:
        """Whether the project's own requirement says which releases are supported."""
        return self.supports in (None, FROM_PIN)

    @property
    def parsed(self) -> Requirement:
        """The requirement as a new object, which the caller may change."""
        return Requirement(self.requirement)

    @property
    def name(self) -> str:
        """The package's canonical name."""
        return canonicalize_name(self.parsed.name)

    @property
    def extras(self) -> tuple[str, ...]:
        """The requirement's extras, canonical and sorted."""
        return tuple(sorted({canonicalize_name(extra) for extra in self.parsed.extras}))


class Options(Table):
    """What can be set both in the configuration and on the command line."""

    paths: Strings = ()
    command: Annotated[str, AfterValidator(_command)] | None = None
    examples: Strings = ()
    python: Pythons = ()
    as_of: AsOf = "now"
    index_url: str | None = None
    extra_index_urls: Strings = ()
    find_links: Strings = ()
    no_index: bool = False
    offline: bool = False
    allow_builds: bool = False
    checker: bool = True
    jobs: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
    store: str | None = None
    limits: Limits = Limits()


class Config(Options):
    """A whole configuration."""

    packages: tuple[PackageConfig, ...] = ()
    accepted: tuple[Accepted, ...] = ()
    """Findings of any package, in a file that names none at its top."""
    for_command: Requirements = Field(default=(), alias="with")
    """Installed for the command, whichever package is tried."""


TABLES: dict[str, type[BaseModel]] = {
    "packages": PackageConfig,
    "probes": Probe,
    "accepted": Accepted,
    "limits": Limits,
}


def load_config(path: Path) -> Config:
    """The configuration in a file of ours, or in a pyproject.toml."""
    data = read_toml(path, LARGEST_CONFIG)
    if "tool" in data or path.name == "pyproject.toml":
        data = _tool_table(data) or {}
    data = _normalise_keys(data, depth=4)
    # One package may be written at the top level, without `[[packages]]` around it.
    keys = [key for key in _keys(PackageConfig) if key in data and key != "with"]
    # `accepted` stays at the top as well, where it covers the findings of any package.
    inline = {key: data[key] for key in keys if keys != ["accepted"]}
    data = {key: value for key, value in data.items() if key not in inline or key == "accepted"}
    inline |= {"with": data["with"]} if inline and "with" in data else {}
    try:
        config = Config.model_validate(data)
        first = [PackageConfig.model_validate(inline)] if inline else []
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
    packages = (*first, *config.packages)
    names = [package.name for package in packages]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{path}: '{repeated}' is configured twice. Merge the two tables.")
    return config.model_copy(update={"packages": packages})


def explain(error: ValidationError) -> str:
    """The first problem as one sentence.

    A mistyped key comes before the key that it leaves missing.
    """
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    *above, key = problem["loc"] or ("",)
    place = _place(above)
    if problem["type"] == "extra_forbidden":
        table = next((TABLES[part] for part in reversed(above) if part in TABLES), None)
        known = _keys(table) if table else list({*_keys(Config), *_keys(PackageConfig)})
        hint = did_you_mean(str(key), known) or f" The keys are: {', '.join(sorted(set(known)))}."
        return f"unknown key '{key}'{f' in {place}' if place else ''}.{hint}"
    if problem["type"] == "missing":
        return f"the key '{key}' is missing{f' from {place}' if place else ''}. Add it."
    message = PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    place = _place([*above, key])
    return f"{place}: {message}." if place else f"{message}."


def _place(parts: list[Any]) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]


def find_config(folder: Path) -> Path | None:
    """The folder's configuration file, if it has one."""
    if (folder / FILE_NAME).exists():
        return folder / FILE_NAME
    project = folder / "pyproject.toml"
    return project if project.is_file() and _tool_table(read_toml(project)) is not None else None


def _tool_table(data: dict[str, Any]) -> dict[str, Any] | None:
    tools = data.get("tool")
    table = tools.get("apiwitness") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else None


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _normalise_keys(value: Any, depth: int) -> Any:
    """`Index-URL` is `index_url`."""
    if isinstance(value, list):
        return [_normalise_keys(item, depth) for item in value]
    if not isinstance(value, dict) or depth == 0:
        return value
    keys = {key: key.strip().lower().replace("-", "_") for key in value}
    return {
        plain: _normalise_keys(value[key], depth - 1) if plain in TABLES else value[key]
        for key, plain in keys.items()
    }
