"""The keywords that may have taken the place of one that is gone or deprecated."""

import ast
from collections.abc import Iterator

from reconcile.api import Api
from reconcile.keywords import bodies_of, treatment_of
from reconcile.suggestions import closest, likeness
from reconcile.symbols import Parameter

from ...analysis.flow.nodes import last_name
from ...support.words import code
from ..certainty.steps import Repair
from ..past import Sought
from .models import Break, Candidate, Controls, unit_doubt
from .words import names_in


def keyword_candidates(use: Break) -> Iterator[Candidate]:
    """The likeliest first."""
    finding, old = use.finding, use.finding.parameter or ""
    calls = [node for node in use.nodes if isinstance(node, ast.Call)]
    values = [k.value for call in calls for k in call.keywords if k.arg == old]
    if not values:
        return
    passed = {keyword.arg for call in calls for keyword in call.keywords}
    spans = tuple(map(use.file.span_of, calls))
    controls = Controls(use.file.altering(values), needs_altered=True)
    named = {*names_in(use.words), finding.replacement}
    reasons: dict[str, str] = {}
    for new, reason in _keywords(use, old, max(len(call.args) for call in calls)):
        reasons.setdefault(new, reason)
    for new in sorted(
        reasons, key=lambda n: Sought(finding.path, n).is_deprecated(use.sides.after)
    ):
        if new not in passed:
            repair = Repair(old=finding.path, new=new, parameter=old, evidence=reasons[new])
            name, group = last_name(calls[0].func), (finding.path, old, new)
            yield Candidate(
                *(use, new, reasons[new], name, spans, controls, group, repair),
                must_run=spans,
                unit_doubt=unit_doubt(old, new, new in named),
            )


def _keywords(use: Break, old: str, by_position: int) -> Iterator[tuple[str, str]]:
    finding, sides = use.finding, use.sides
    if finding.repair:
        yield finding.repair.new, finding.repair.evidence
    callee, has = sides.after.resolve(finding.path).symbol, _parameters(finding.path, sides.after)
    for name in names_in(use.words):
        is_open = not callee or treatment_of(name, callee, sides.after) in ("taken", "unknown")
        if name.isidentifier() and (name in has or is_open) and name not in finding.path.split("."):
            yield name, f"{use.package} names {code(name)} where it speaks of {code(old)}."
    if use.is_deprecation:
        return  # only the package can say what is current
    was = use.after.use.finding.path if use.after else None
    before = sides.before.resolve(was).symbol if was and sides.before else None
    before = before or sides.symbol_before(finding.path)
    had = _parameters(before.path, sides.before) if before and sides.before else {}
    free = list(has)[sum(p.positional for p in list(has.values())[:by_position]) :]

    def fit(name: str) -> tuple[float, bool, bool]:
        if old not in had:
            return likeness(old, name), False, False
        shapes = [(one.annotation, one.default) for one in (had[old], has[name])]
        return (
            likeness(old, name),
            shapes[0] == shapes[1] and not {*shapes[0]} <= {None, "None"},
            list(had).index(old) == list(has).index(name),
        )

    arrived = sorted((name for name in free if had and name not in had), key=fit, reverse=True)
    came = f"{code(finding.path)} gained {{}} where it lost {code(old)}."
    yield from ((name, came.format(code(name))) for name in arrived if any(fit(name)))
    yield from ((name, f"{code(name)} looks like {code(old)}.") for name in closest(old, free))
    yield from ((name, came.format(code(name))) for name in arrived if not arrived[2:])


def _parameters(path: str, api: Api) -> dict[str, Parameter]:
    """Those that take a keyword, also through `**kwargs`."""
    callee, owner = (api.resolve(one).symbol for one in (path, path.rpartition(".")[0]))
    found: dict[str, Parameter] = {}
    for body in bodies_of(callee, api, owner) if callee else ():
        for parameter in body.parameters or ():
            if parameter.keywords and not parameter.name.startswith("_"):
                found.setdefault(parameter.name, parameter)
    return found
