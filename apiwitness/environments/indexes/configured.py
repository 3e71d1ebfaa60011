"""Put the sources together: the options, what the project declares, and the machine's settings."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from ...manifests.config.settings import Settings
from ...manifests.origins import Index, Origins, Unfollowed
from ...manifests.project import declared_origins
from .machine import UvConfiguration
from .sources import PackageIndex, Sources


def find_sources(settings: Settings) -> Sources:
    """The sources that apply in a project.

    No option or variable can send a package to another index than the one that the project names:
    the project's come first, and the machine's default only stands in for the public index.
    """
    options, uv = settings.options, UvConfiguration(settings.project)
    origins = declared_origins(settings.manifest)
    origins = settings.origins.over(origins) if settings.origins else origins
    default = Index(options.index_url) if options.index_url else uv.default_index()
    no_index = options.no_index or origins.no_index or uv.is_set("no-index")
    searched = [] if no_index else _searched(origins, default, settings, uv)
    links = [
        *(_place(Index(link, flat=True), uv) for link in options.find_links),
        *(_place(Index(link, flat=True), uv, declared=True) for link in origins.find_links),
        *(_place(Index(link.url, flat=True), uv) for link in uv.find_links()),
    ]
    assigned, unfollowed = {}, {}
    for name, origin in (origins.by_pattern | origins.by_package).items():
        if isinstance(origin, Unfollowed):
            unfollowed[name] = origin.why
        elif not options.no_index:
            index = default if default and origin.is_public else origin
            assigned[name] = _known(_place(index, uv, declared=not origin.is_public), searched)
    return Sources(
        searched=tuple(searched),
        find_links=tuple(_each_once(links)),
        assigned=assigned,
        unfollowed=unfollowed,
        offline=options.offline or uv.is_set("offline"),
        allow_builds=options.allow_builds,
        uv_settings=uv.variables(),
    )


def _searched(
    origins: Origins, default: Index | None, settings: Settings, uv: UvConfiguration
) -> list[PackageIndex]:
    options = settings.options
    own = [index for index in origins.indexes if not index.explicit]
    replacing = [index for index in origins.indexes if index.default]
    places = [
        *(_place(index, uv, declared=True) for index in own if not index.default),
        *(_place(Index(url), uv) for url in options.extra_index_urls),
        *(_place(index, uv) for index in ([] if options.index_url else uv.further_indexes())),
        *(_place(index, uv, declared=True) for index in own if index.default),
    ]
    if options.index_url or not replacing:
        places.append(_place(default, uv) if default else PackageIndex())
    return _each_once(places)


def _place(index: Index, uv: UvConfiguration, declared: bool = False) -> PackageIndex:
    options = uv.options_of(index)
    codes = options.get("ignore-error-codes")
    url = index.url if "://" in index.url else Path(index.url).as_uri()
    if "@" not in url and index.credential_variables:
        user, password = (quote(os.environ.get(v, ""), safe="") for v in index.credential_variables)
        url = url.replace("://", f"://{user}:{password}@", 1) if user or password else url
    return PackageIndex(
        url="" if url.startswith("https:") and index.is_public and not index.flat else url,
        flat=index.flat,
        declared=declared,
        ignored_codes=tuple(c for c in codes if isinstance(c, int))
        if isinstance(codes, list)
        else (),
        authenticate=str(options.get("authenticate", "auto")),
    )


def _each_once(places: Iterable[PackageIndex]) -> list[PackageIndex]:
    """An address that is named twice keeps its first place, and whichever has credentials."""
    first: dict[str, PackageIndex] = {}
    for place in places:
        first[_key(place)] = _known(first.get(_key(place), place), [place])
    return list(first.values())


def _known(place: PackageIndex, others: Iterable[PackageIndex]) -> PackageIndex:
    """The place with the credentials that another mention of it has."""
    twins = (other for other in (place, *others) if _key(other) == _key(place))
    fuller = next((twin for twin in twins if any(twin.credentials)), place)
    return place.model_copy(update={"url": fuller.url})


def _key(place: PackageIndex) -> str:
    return place.url and place.address.rstrip("/")
