"""Tell which of a project's declared packages its files use."""

from collections.abc import Callable, Mapping, Sequence

from packaging.utils import canonicalize_name

from ..config.models import PackageConfig
from .flow.codebase import Codebase


def imported_packages(
    declared: list[PackageConfig],
    codebase: Codebase,
    roots_of: Callable[[list[PackageConfig]], Mapping[str, Sequence[str]]],
) -> list[PackageConfig]:
    """The declared packages that are imported.

    A package's name need not be its import name, so `roots_of` is asked about the doubtful ones.
    """
    modules = codebase.modules - {""}
    tops = {canonicalize_name(module.partition(".")[0]) for module in modules}
    chosen = {package.name for package in declared if package.name in tops}
    documents = [source for source in codebase.sources if source.is_document]
    chosen |= {
        p.name
        for p in declared
        if any(f"`{p.name.replace('-', '_')}." in source.text for source in documents)
    }
    unexplained = {
        path
        for path in codebase.dotted_paths
        if canonicalize_name(path.partition(".")[0]) not in chosen
    }
    others = [package for package in declared if package.name not in chosen] if unexplained else []
    for name, roots in roots_of(others).items():
        if any(f"{path}.".startswith(f"{root}.") for root in roots for path in unexplained):
            chosen.add(name)
    return [package for package in declared if package.name in chosen]
