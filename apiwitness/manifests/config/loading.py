"""Find, read and check the configuration."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...support.errors import InputError, did_you_mean
from ...support.files import read_toml
from .models import Accepted, Config, Limits, PackageConfig, Probe

FILE_NAME = "apiwitness.toml"
LARGEST_CONFIG = 4 << 20
TABLES: dict[str, type[BaseModel]] = {
    "packages": PackageConfig,
    "probes": Probe,
    "accepted": Accepted,
    "limits": Limits,
}
PLAIN_WORDS = {
    "tuple_type": "should be a list",
    "string_type": "should be text in quotes",
    "model_type": "should be a table",
}


def load_config(path: Path) -> Config:
    """The configuration in a file of ours, or in a pyproject.toml."""
    data = read_toml(path, LARGEST_CONFIG)
    if "tool" in data or path.name == "pyproject.toml":
        data = _tool_table(data) or {}
    data = _normalise_keys(data, depth=4)
    # One package may be written at the top level, without `[[packages]]` around it.
    inline = {key: data.pop(key) for key in _keys(PackageConfig) if key in data}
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
        known = _keys(table) if table else [*_keys(Config), *_keys(PackageConfig)]
        hint = did_you_mean(str(key), known) or f" The keys are: {', '.join(sorted(known))}."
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
