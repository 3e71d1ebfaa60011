"""Choose the release that answers for a package, and take its snapshot if need be."""

import re
import time

from ..support.errors import ApiwitnessError, CouldNotFindOut, InputError
from ..support.folders import checksum
from ..support.installed import PYTHON, canonical_name
from ..support.redaction import redact
from .answers import Basis, Release
from .cache import IndexCache, read_json, write_json
from .catalogue import Catalogue, Used
from .names import Names

# While something else can answer, a release that could not be installed is not tried again sooner.
RETRY_SECONDS = 300
# A name, its extras and its range. Importing packaging's parser takes half as long as a look-up.
REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*+)\s*(?:\[[\w., -]*\])?\s*(.*)", re.ASCII)


class Choice:
    """The release that answers, why it does, and what the reader should be told of that."""

    def __init__(self, names: Names, basis: Basis, notes: list[str] | None = None) -> None:
        self.names = names
        self.basis = basis
        self.notes = notes or []
        self.is_sure = True  # False if the name may be in a package that could not be looked at

    @property
    def package(self) -> str:
        """The name of the release's package."""
        return self.names.release["name"]


class ReleaseSelector:
    """Gets one package's release ready to be asked."""

    def __init__(self, catalogue: Catalogue, cache: IndexCache, offline: bool) -> None:
        self._catalogue = catalogue
        self._cache = cache
        self.offline = offline

    def asked(self, requirement: str) -> Choice:
        """The release for `--in`: the project's if that fits, else the newest stored that does."""
        name, _, version = requirement.replace(" ", "").partition("==")
        package = canonical_name(name.partition("[")[0])
        is_bare = name == requirement.replace(" ", "") and not name.partition("]")[2]
        if is_bare and (self._catalogue.releases(package) or package in self._catalogue.used):
            return self.default(package, is_named=True)
        exact = [one for one in self._catalogue.releases(package) if one["version"] == version]
        return Choice(Names(self._cache, exact[0]), "asked") if exact else self._in(requirement)

    def default(self, package: str, is_named: bool = False, is_needed: bool = True) -> Choice:
        """The project's release, else the newest stored.

        A package that `is_named` by the user needs no note for being no part of the project.
        """
        releases, used = self._catalogue.releases(package), self._catalogue.used.get(package)
        if used is None:
            if not releases:
                self._take(package, package, is_needed)
            is_noted = self._catalogue.is_project and not is_named and package != PYTHON
            notes = [f"This project does not use {package}."] if is_noted else []
            return self._choice(package, None, "asked" if is_named else "stored", notes)
        try:
            if not used["stored"]:
                self._take_own(package, used, is_needed and not used["nearest"])
        except CouldNotFindOut as error:
            if not used["nearest"]:
                raise
            note = f"{package} {used['nearest']} stands in for the project's release. {error}"
            return self._choice(package, used["nearest"], "stored", [note])
        return self._choice(package, self._catalogue.used[package]["stored"], used["basis"])

    def is_at_hand(self, package: str) -> bool:
        """Whether the release that the project has of it is stored."""
        used = self._catalogue.used.get(package)
        return bool(used and used["stored"])

    def about(self, choice: Choice) -> Release:
        """What every answer says of its release, with all the notes that are due."""
        package, version = choice.package, choice.names.release["version"]
        used = self._catalogue.used.get(package)
        own = used["version"] if used else None
        is_other = used is not None and own is not None and used["stored"] != version
        is_installed = is_other and used is not None and used["basis"] == "installed"
        holder = "environment has" if is_installed else "lock or pins have"
        notes = [f"This project's {holder} {package} {own}, not {version}."] * is_other
        notes += [
            *choice.notes,
            *self._cache.notes,
            *self._catalogue.problems,
            *(
                f"{package} {v} is left out. {why}"
                for v, why in self._catalogue.unreadable(package).items()
            ),
        ]
        return {
            "package": package,
            "version": version,
            "installed": own if is_installed else None,
            "basis": choice.basis,
            "project_release": own,
            "notes": notes,
        }

    def _in(self, requirement: str) -> Choice:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow to import

        try:
            if not (parts := REQUIREMENT.fullmatch(requirement.partition(";")[0].strip())):
                raise InvalidSpecifier
            package, allowed = canonical_name(parts[1]), SpecifierSet(parts[2].strip("()"))
        except InvalidSpecifier:
            raise InputError(
                f"--in {requirement!r} is not a package or a release. Write it like httpx==0.28.1."
            ) from None
        if package == PYTHON:
            from ..manifests.pythons import in_minor_versions

            allowed = in_minor_versions(allowed)

        def fitting() -> list[str]:
            versions = (one["version"] for one in self._catalogue.releases(package))
            return [version for version in versions if allowed.contains(version, prereleases=True)]

        stored = fitting()  # first, since it brings the entry in `used` up to date
        used = self._catalogue.used.get(package)
        if used and (own := used["version"] or used["stored"]) and allowed.contains(own, True):
            if not used["stored"] and not stored:
                self._take_own(package, used, is_needed=True)
            choice = self.default(package, is_named=True)
            if choice.names.release["version"] in fitting():
                return choice
        if not fitting():
            self._take(package, requirement, is_needed=True)
        if not fitting():
            raise CouldNotFindOut(self._why_unusable(package, requirement))
        return self._choice(package, fitting()[-1], "asked")

    def _choice(
        self, package: str, version: str | None, basis: Basis, notes: list[str] | None = None
    ) -> Choice:
        releases = [
            one for one in self._catalogue.releases(package) if version in (None, one["version"])
        ]
        if not releases:
            raise CouldNotFindOut(self._why_unusable(package, package))
        return Choice(Names(self._cache, releases[-1]), basis, notes)

    def _take_own(self, package: str, used: Used, is_needed: bool) -> None:
        if why := used["unfollowed"]:
            raise CouldNotFindOut(
                f"Here {package} is {why}, so no index has that release. "
                f"To ask about a published one, give --in '{package}==VERSION'."
            )
        self._take(package, used["requirement"], is_needed)
        if not self.is_at_hand(package):
            raise CouldNotFindOut(self._why_unusable(package, used["requirement"]))

    def _take(self, package: str, requirement: str, is_needed: bool) -> None:
        if self._catalogue.site:
            raise CouldNotFindOut(
                f"The site has no snapshot of {requirement}. Leave --store out to take one here."
            )
        if self.offline:
            raise CouldNotFindOut(
                self._why_unusable(package, requirement)
                + f" Ask again without --offline, or make one with: apiwitness run '{requirement}'"
            )
        file = self._cache.folder / f"failure-{checksum(self._catalogue.key + requirement)}"
        failure = read_json(file)
        if is_needed or time.time() - failure.get("time", 0) > RETRY_SECONDS:
            with self._cache.building() as builder:
                try:
                    builder.take(requirement)
                    failure = {}
                except ApiwitnessError as error:
                    failure = {"reason": redact(str(error)), "time": time.time()}
                write_json(file, failure)
            self._catalogue.renew()
        if reason := failure.get("reason"):
            raise CouldNotFindOut(f"No snapshot of {requirement} could be taken. {reason}")

    def _why_unusable(self, package: str, requirement: str) -> str:
        unreadable = self._catalogue.unreadable(package).values()
        what = "usable snapshot" if unreadable else "snapshot"
        return " ".join([f"No {what} of {requirement} is stored.", *unreadable])
