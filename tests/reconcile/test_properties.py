"""Properties of windows, signatures' changes and snapshots' bytes."""

import inspect
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.api import Api
from reconcile.changes.compare import compare
from reconcile.claims import parse_claim
from reconcile.serialization import digest_of, encode_api
from reconcile.symbols import Package, Parameter, Symbol
from reconcile.verdicts import window_of

versions = st.builds(
    lambda parts, suffix: Version(".".join(map(str, parts)) + suffix),
    st.lists(st.integers(0, 3), min_size=1, max_size=3),
    st.sampled_from(["", "", "rc1", ".post1", ".dev1"]),
)


@given(st.dictionaries(versions, st.sampled_from(["compatible", "incompatible", "unknown"])))
def test_a_window_holds_exactly_the_compatible_releases(verdicts):
    window = window_of(verdicts)
    held = {
        v
        for v in verdicts
        if window is not None and SpecifierSet(window).contains(v, prereleases=True)
    }
    assert held == {version for version, verdict in verdicts.items() if verdict == "compatible"}


@st.composite
def signatures(draw):
    names = draw(st.lists(st.sampled_from("abcd"), unique=True, max_size=4))
    kinds = sorted(
        draw(st.lists(st.sampled_from([1, 1, 3]), min_size=len(names), max_size=len(names)))
    )
    required = draw(st.integers(0, len(names)))
    return inspect.Signature(
        inspect.Parameter(name, kind, default=inspect.Parameter.empty if at < required else None)
        for at, (name, kind) in enumerate(zip(names, kinds, strict=True))
    )


def api_with(signature, doc=None):
    parameters = [
        Parameter(name=p.name, kind=p.kind.name.lower(), required=p.default is p.empty)
        for p in signature.parameters.values()
    ]
    common = {"status": "verified", "public": True}
    symbols = [
        Symbol(key="lib", kind="module", members=("f",), **common),
        Symbol(key="lib.f", kind="function", parameters=parameters, doc=doc, **common),
    ]
    return Api(
        Package(name="lib", version="1", python="3.11", roots=("lib",)), {s.key: s for s in symbols}
    )


def bind(signature, count, keywords):
    try:
        return dict(signature.bind(*range(count), **dict.fromkeys(keywords)).arguments)
    except TypeError:
        return None


@given(signatures(), signatures())
def test_a_change_is_breaking_exactly_when_some_call_stops_binding_as_it_did(old, new):
    subsets = [keywords for size in range(5) for keywords in itertools.combinations("abcd", size)]
    calls = [call for call in itertools.product(range(5), subsets) if bind(old, *call) is not None]
    breaks = any(bind(old, *call) != bind(new, *call) for call in calls)
    changes = compare(api_with(old), api_with(new)).changes
    assert any(change.severity == "breaking" for change in changes) == breaks


@given(signatures(), st.text())
def test_the_digest_is_that_of_the_api_as_canonical_json(signature, doc):
    encoded = encode_api(api_with(signature, doc))
    canonical = json.dumps(json.loads(encoded), sort_keys=True, separators=(",", ":"))
    assert digest_of(encoded) == digest_of(canonical.encode())


names = st.from_regex(r"[a-zA-Z_][a-zA-Z0-9_]{0,5}", fullmatch=True)


@given(
    st.lists(names, min_size=1, max_size=4),
    st.lists(names, max_size=3),
    st.sampled_from(["", "=", " = "]),
)
def test_a_claim_reads_back(parts, parameters, sign):
    claim = parse_claim(f" {'.'.join(parts)}({', '.join(name + sign for name in parameters)}) ")
    assert (claim.path, claim.parameters) == (".".join(parts), tuple(parameters))


@pytest.mark.parametrize("text", ["", "a..b", "a.b(", "a.b(x=1)", "1a", "a b"])
def test_what_is_no_claim_is_refused(text):
    with pytest.raises(ValueError, match="is not a claim"):
        parse_claim(text)
