"""Follow an error's leads until two releases are seen to differ in what the code needs."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...execution.tracebacks import Raised
from ...repair import Advice, Border
from ...support.errors import ApiwitnessError
from ...support.standard import PYTHON
from ...support.words import code, listing
from .borders import Borders
from .code import OwnCode
from .dependents import dependent_of
from .leads import Lead, Leads, NoChange
from .models import Cause
from .releases import Guess, Releases
from .suspects import Suspects
from .suspicions import Suspicion

MOST_SUSPICIONS = 3


class Untraced(NamedTuple):
    """Why an error has no cause."""

    reason: str
    checked: bool = True


class Tracer:
    """Traces the errors of one log."""

    def __init__(self, releases: Releases) -> None:
        self.own = OwnCode(releases.settings)
        self.suspects = Suspects(releases)
        self._releases = releases

    def trace(self, error: Raised) -> Cause | Untraced:
        """The change that explains this error, leaving aside those that it is chained to."""
        inquiry = _Inquiry(Leads(error, self.own, self.suspects), self._releases, self.suspects)
        gaps = self.suspects.gaps = []
        try:
            for lead in inquiry.leads:
                if lead.is_guess and inquiry.remarks:
                    break
                try:
                    if cause := next(inquiry.causes(lead), None):
                        return cause
                except ApiwitnessError as obstacle:
                    gaps.append(str(obstacle))
        except NoChange as seen:
            return Untraced(str(seen))
        if inquiry.remarks:
            return Untraced(inquiry.remarks[0])
        if gaps := [*inquiry.doubts, *gaps]:
            return Untraced(" ".join(list(dict.fromkeys(gaps))[:3]), checked=False)
        if error.message.endswith("...") and not error.frames:
            return Untraced("Its message is cut short. Give the whole traceback.", checked=False)
        if not inquiry.leads.symptom.owner:
            return Untraced("It is not about a missing name, or a call that does not fit.")
        unfound = f"No package was found that has {code(inquiry.leads.symptom.owner)}."
        return Untraced(unfound, checked=bool(self._releases.scene.listing.pins))


class _Inquiry:
    def __init__(self, leads: Leads, releases: Releases, suspects: Suspects) -> None:
        self.leads = leads
        self.remarks: list[str] = []
        """What was seen that speaks against a change of API."""
        self.doubts: list[str] = []
        self._releases = releases
        self._suspects = suspects
        self._python = releases.scene.python_of(leads.error)
        self._borders = Borders(releases, self._python, leads.error.message)

    def causes(self, lead: Lead) -> Iterator[Cause]:
        unseen, earlier_remarks = None, list(self.remarks)
        for guess in self._releases.guesses(lead.package, self._python):
            try:
                target = self._releases.snapshot(lead.package, guess.version, self._python)
            except ApiwitnessError as obstacle:
                if not guess.assumption:
                    raise
                unseen = unseen or obstacle
                continue
            suspicions = list(dict.fromkeys(lead.suspicions(target.api)))
            ranked = sorted(suspicions, key=lambda s: s.presence(target.api) == "present")
            for suspicion in islice(ranked, MOST_SUSPICIONS):
                if found := self._border(suspicion, target, guess, lead):
                    yield self._cause(suspicion, *found, guess, lead)
        if unseen:  # what the other releases show does not clear that one
            self.remarks = earlier_remarks
            raise unseen

    def _border(
        self, suspicion: Suspicion, target: Snapshot, guess: Guess, lead: Lead
    ) -> tuple[Border, Snapshot] | None:
        """Where it went or arrives, and the release that is taken to be the failing one."""
        presence, record = suspicion.presence(target.api), target.record
        label, what = f"{record.name} {record.version}", _words(suspicion)
        is_quiet = lead.is_guess and self.leads.symptom.kind == "other"
        symbol = suspicion.symbol_in(target.api)
        is_module = presence == "present" and symbol and symbol.kind == "module"
        if is_module and self.leads.error.kind == "AttributeError" and not is_quiet:
            raise NoChange(f"{label} has it, as a module. Add {code(f'import {suspicion.path}')}.")
        if presence == "present":
            is_open = guess.assumption and not self._releases.scene.listing.pins.get(record.name)
            may_be_older = is_open and not lead.is_guess and suspicion.kind in ("name", "keyword")
            if not (may_be_older and (earlier := self._borders.last_without(suspicion, target))):
                self.remarks += [] if is_quiet else [f"{label} has {what}."]
                return None
            target = earlier
        elif presence == "unknown" and suspicion.kind == "name":
            self.doubts += [] if is_quiet else [f"Whether {label} has {what} could not be seen."]
            return None
        if border := self._borders.around(suspicion, target):
            return border, target
        alike = "".join(f" Did you mean {code(n)}?" for n in suspicion.look_alikes(target.api)[:1])
        never = f"No release of {record.name} that was tried has {what}.{alike}"
        self.remarks += [] if is_quiet else [never]
        return None

    def _cause(
        self, suspicion: Suspicion, border: Border, target: Snapshot, guess: Guess, lead: Lead
    ) -> Cause:
        name, error = lead.package, self.leads.error
        good, bad = border.having.record.version, border.lacking.record.version
        arrives = Version(good) > Version(bad)
        advice = Advice() if arrives else self._advice(suspicion, border, target)
        frame = self.leads.frame_outside(() if name == PYTHON else target.record.roots)
        assumed = [guess.assumption] if guess.assumption else []
        if target.record.version != guess.version:
            assumed.append(f"That has it, so {target.record.version} is assumed, the last without.")
        if lead.is_guess and self.leads.symptom.kind != "other":
            owner = self.leads.symptom.owner
            assumed.append(f"The message says only {code(owner)}, which was taken for {name}'s.")
        package = frame and frame.installed and self._suspects.provider(frame.installed)
        is_dependent = package and package != name
        return Cause(
            package=name,
            kind=suspicion.kind,
            path=suspicion.path,
            parameter=suspicion.parameter,
            installed=None if guess.assumption else guess.version,
            last_good=None if arrives else good,
            first_bad=None if arrives else bad,
            arrives_in=good if arrives else None,
            unseen=border.unseen,
            deprecated_in=advice.deprecated_in,
            replacement=advice.instead,
            evidence=advice.evidence,
            pin=name + (f">={good}" if arrives else f"<{bad}" if border.is_exact else f"<={good}"),
            dependent=dependent_of(package, suspicion, None if arrives else target, self._releases)
            if package and is_dependent
            else None,
            error=error.text,
            places=(frame.place,) if frame else (),
            assumed=tuple(assumed),
        )

    def _advice(self, suspicion: Suspicion, border: Border, target: Snapshot) -> Advice:
        if suspicion.kind == "positional":
            return _by_keyword(suspicion, border.having, target)
        if suspicion.kind not in ("name", "keyword"):
            return Advice()
        known = border.having, border.lacking
        paths = [
            p for p in (suspicion.path, *suspicion.others) if border.having.api.resolve(p).symbol
        ]
        # A name from a module that is gone may have a new home, though the module has none.
        inside = (p for p in self.leads.excerpt.imported if p.startswith(f"{suspicion.path}."))
        advices = [
            self._releases.historian.advise(path, target, known, suspicion.parameter)
            for path in (*(paths[:1] or [suspicion.path]), *islice(inside, 1))
        ]
        return next((advice for advice in advices if advice.instead), advices[0])


def _by_keyword(suspicion: Suspicion, good: Snapshot, bad: Snapshot) -> Advice:
    """The keywords for arguments that can no longer be passed by position."""
    before, after = (
        symbol.parameters or () if (symbol := suspicion.symbol_in(side.api)) else ()
        for side in (good, bad)
    )
    kept = {parameter.name for parameter in after if parameter.kind == "keyword_only"}
    names = [p.name for p in before[: suspicion.positional] if p.positional and p.name in kept]
    if not names:
        return Advice()
    spelled = listing(code(f"{name}=") for name in names)
    evidence = f"Pass {spelled} by keyword. {good.record.version} took that by position too."
    return Advice(instead=names[0], evidence=evidence)


def _words(suspicion: Suspicion) -> str:
    path = code(suspicion.path)
    if suspicion.kind == "keyword":
        return f"the keyword {code(suspicion.parameter or '')} of {path}"
    return path if suspicion.kind == "name" else f"a {path} that fits this code"
