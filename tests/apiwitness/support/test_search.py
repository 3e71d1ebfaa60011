"""Searches among releases."""

from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from apiwitness.support.search import (
    MOST_PROBES,
    Result,
    find_boundary,
    find_culprits,
    find_nearest,
    first_sample,
    next_sample,
)

NAMES = [f"p{number}" for number in range(30)]
VERSIONS = [Version(f"{a}.{b}.{c}") for a in range(3) for b in range(5) for c in range(4)]
SOME = st.sets(st.sampled_from(VERSIONS[1:-1]))


class Releases:
    """A line of releases that are good up to a place, of which some cannot be tested."""

    def __init__(self, backwards, first_bad, broken=()):
        self.line = VERSIONS[::-1] if backwards else VERSIONS
        self.good, self.broken, self.asked = self.line[:first_bad], broken, []

    def test(self, version):
        assert version not in self.asked
        self.asked.append(version)
        return None if version in self.broken else version in self.good

    def narrowest(self, untestable):
        usable = [version for version in self.line if version not in untestable]
        at = sum(version in self.good for version in usable)
        low, high = sorted(usable[at - 1 : at + 1])
        return usable[at - 1], usable[at], tuple(v for v in VERSIONS if low < v < high)


@given(st.booleans(), st.integers(1, 59), SOME)
def test_the_boundary_is_as_narrow_as_what_installs_allows(backwards, first_bad, broken):
    releases = Releases(backwards, first_bad, broken)
    found = find_boundary(VERSIONS, releases.line[0], releases.line[-1], releases.test)
    assert found[:3] == releases.narrowest(broken)
    assert found.is_exact == (abs(VERSIONS.index(found.good) - VERSIONS.index(found.bad)) == 1)
    assert len(set(releases.asked) - broken) <= 6 + len(broken).bit_length()


@given(st.booleans(), st.integers(1, 59), SOME, SOME, SOME, SOME)
def test_neither_costs_nor_guesses_change_the_nearest_boundary(
    forwards, first_bad, broken, stored, unavailable, guesses
):
    releases = Releases(forwards, first_bad, broken)
    costs = dict.fromkeys([*stored, releases.line[0]], "stored")
    costs |= dict.fromkeys(unavailable, "unavailable")
    found = find_nearest(
        VERSIONS,
        releases.line[-1],
        releases.test,
        forwards=forwards,
        cost=lambda version: costs.get(version, "install"),
        guesses=guesses,
    )
    assert found[:3] == releases.narrowest(broken | unavailable)
    assert unavailable.isdisjoint(releases.asked)


def test_a_change_between_major_versions_takes_two_installs():
    releases = Releases(False, VERSIONS.index(Version("2.0.0")))
    assert find_nearest(VERSIONS, VERSIONS[-1], releases.test).is_exact
    assert list(map(str, releases.asked)) == ["1.4.3", "2.0.0"]


def test_both_sides_of_a_guess_are_announced_together():
    releases, prepared = Releases(False, VERSIONS.index(Version("1.3.0"))), []
    find_nearest(
        VERSIONS,
        VERSIONS[-1],
        releases.test,
        cost=lambda version: "loaded" if version == VERSIONS[0] else "install",
        guesses=[Version("1.3")],
        prepare=prepared.append,
    )
    assert [sorted(pair) for pair in prepared] == [sorted(releases.asked[1:])]


def test_the_search_for_what_never_was_gives_up():
    releases = Releases(False, 0)
    assert find_nearest(VERSIONS, VERSIONS[-1], releases.test) is None
    assert len(releases.asked) == MOST_PROBES


@given(st.integers(1, 900), st.data())
def test_sampling_finds_both_ends_of_a_window_that_it_touches(count, data):
    versions = [Version(f"1.{number}") for number in range(count)]
    sample, breaks = first_sample(versions), {}
    inside = data.draw(st.sampled_from(sample)).minor
    low, high = data.draw(st.integers(0, inside)), data.draw(st.integers(inside, count - 1))
    while sample:
        breaks |= {v: set() if low <= v.minor <= high else {"gone"} for v in sample}
        sample = next_sample(versions, breaks)
    assert {low, high, max(low - 1, 0), min(high + 1, count - 1)} <= {v.minor for v in breaks}


def test_a_window_is_looked_for_only_between_different_breaks():
    def between(old, new):
        return next_sample(VERSIONS, {VERSIONS[0]: old, VERSIONS[10]: new})

    assert between({"new"}, {"old"}) == between(None, set()) == [VERSIONS[5]]
    assert between({"new", "invented"}, {"old", "invented"}) == between(None, {"old"}) == []


@given(
    st.sets(st.sampled_from(NAMES), min_size=1, max_size=4),
    st.lists(st.sampled_from(NAMES), max_size=3),
)
def test_all_the_culprits_are_found_whatever_the_error_suggests(culprits, suspects):
    def trial(pins):
        left = sorted(culprits - pins.keys())
        return (
            Result("fails", left[0] + str(len(pins) % 2), tuple(suspects))
            if left
            else Result("passes")
        )

    assert set(find_culprits(dict.fromkeys(NAMES, "1"), trial)) == culprits


def test_a_pin_that_only_drags_the_culprit_back_is_not_blamed():
    def trial(pins):
        moved = frozenset(pins) | ({"inner"} if "outer" in pins else set())
        return Result("passes" if "inner" in moved else "fails", "", ("outer",), moved)

    assert find_culprits({"outer": "1", "inner": "1"}, trial) == ["inner"]
