"""Comparing recordings: what counts as a difference, what is noise, and what caused what."""

import json
import random

import pytest

from reconcile.behaviour.causes import Sides, find_causes
from reconcile.behaviour.differences import differences, steady
from reconcile.behaviour.recording import Recording, parse_events
from reconcile.behaviour.values import Masks, are_alike, mismatches, spell

NOW = 1_800_000_000  # in January 2027
MASKS = Masks(["2.7.1", "2.10.6"], [NOW])
THING = ["object", "Thing"]


def described(value):
    if isinstance(value, dict):
        return ["dict", len(value), [[key, described(item)] for key, item in value.items()]]
    if isinstance(value, tuple):
        return ["list", len(value), list(map(described, value))]
    return value


@pytest.mark.parametrize(
    "old, new",
    [
        (THING, ["object", "Renamed"]),
        (["object", "MultiDict", "dict"], {"a": 1}),
        (["own", "Point", [["x", 1]], 1], ["tuple", 1, [1]]),
        (["own", "Point", [["x", 1]], 1], ["own", "Point", [["x", 1], ["y", 2]], 2]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (["enum", "ASK", "ask"], "ask"),
        (0.1 + 0.2, 0.3),
        ("sum 0.30000000000000004", "sum 0.3000000001"),
        (float("nan"), float("nan")),
        (NOW + 5, NOW + 3600),
        (f"post_{NOW}_1.html", f"post_{NOW + 9}_1.html"),
        ("at 2027-01-15T08:00:01.25Z", "at 2027-01-16T09:30:00Z"),
        ("Fri, 15 Jan 2027 08:00:01 GMT", "Sat, 16 Jan 2027 08:00:09 GMT"),
        ("see /2.7/v/missing by lib/2.7.1", "see /2.10/v/missing by lib/2.10.6"),
        (
            "http://127.0.0.1:43111/a <T at 0x7f00aa11>",
            "http://127.0.0.1:50002/a <T at 0x7f00bb22>",
        ),
        ("/tmp/tmpab_d1234/pytest-3/x", "/tmp/tmpzzzz0000/pytest-14/x"),
        (["error", ["ValueError"], "old words"], ["error", ["BadValue", "ValueError"], "new"]),
        (["list", 500, [1, ["more"]]], ["list", 500, [1, 2, 3]]),
    ],
)
def test_what_is_no_difference(old, new):
    assert mismatches(described(old), described(new), MASKS) == []


@pytest.mark.parametrize(
    "old, new, shown",
    [
        (["bytes", "a"], "a", "b'a' 'a'"),
        (1, 1.0, "1 1.0"),
        (1, True, "1 True"),
        (None, THING, "None <Thing>"),
        ((1,), ["object", "generator"], "[1] <generator>"),
        ({"n": 1, "links": 2}, {"n": 1, "edges": 2}, "{'links': 2, …} {'edges': 2, …}"),
        ({"a": (0, 1, 2)}, {"a": (0, 5, 2)}, "{'a': […, 1, …]} {'a': […, 5, …]}"),
        ((1, 2), (1, 2, 3), "[1, 2] [3, …]"),
        (["enum", "ASK", None], ["enum", "ALLOW", None], "ASK ALLOW"),
        ("2027-01-15T08:00:01Z", "2027-01-15T08:00:01+00:00", None),
        ("2027-01-15T08:00:01", "2027-01-15 08:00:01", None),
        ("2001-02-03T04:00:00", "2001-02-03T05:00:00", None),
        ("12.75", "12.105", None),
        (["error", ["KeyError"], ""], ["error", ["OSError"], "no"], "KeyError OSError('no')"),
        (["array", [2], [1, 2]], ["array", [1, 2], [1, 2]], None),
        (["array", [1], ["a"]], ["array", [1], [["bytes", "a"]]], None),
        (["value", "Decimal", "1"], ["value", "Fraction", "1"], "Decimal('1') Fraction('1')"),
    ],
)
def test_what_is_a_difference(old, new, shown):
    (found,) = mismatches(described(old), described(new), MASKS)
    assert shown in (None, f"{spell(found.before)} {spell(found.after)}")


def test_json_text_differs_first_in_what_it_says_and_then_in_its_spacing():
    old, new = '{"items": [{"id": "a", "spec": 1}]}', '{"items":[{"id":"a"}]}'
    first, *others = mismatches(["bytes", old], ["bytes", new], MASKS)
    assert (spell(first.before), spell(first.after)) == (
        "{'items': [{'spec': 1, …}]}",
        "{'items': [{…}]}",
    )
    assert others and all(part.before == ["bytes", old] for part in others)


def value_by(chance, depth=3):
    if depth and chance.random() < 0.7:
        items = [value_by(chance, depth - 1) for _ in range(chance.randrange(4))]
        return chance.choice([tuple(items), dict(zip("abc", items, strict=False))])
    return chance.choice([None, True, False, 2, 3, 0.5, "", "a b", "a c", ["bytes", "a"]])


def test_plain_values_differ_just_if_they_are_unequal():
    chance = random.Random(25)
    values = [value_by(chance) for _ in range(150)]
    for old in values:
        for new in (old, *chance.sample(values, 20)):
            found = mismatches(described(old), described(new), MASKS)
            assert bool(found) == (old != new)
            assert are_alike(described(old), described(new), MASKS) == (old == new)
            assert all(spell(part.before) != spell(part.after) for part in found)


def event(line, kind, outcome=None, inputs=(), name="load", file="app.py", **more):
    of_function = kind in ("callback", "enter", "return", "throw")
    function = name if of_function else more.get("function", "work")
    site = [file, line, function, "function" if of_function else "call", name, 0]
    module = "" if kind in ("enter", "return", "throw") else more.get("module", "lib")
    given = [["*", described(value)] for value in inputs]
    via = more.get("via") or [module] * (kind in ("callback", "raise"))
    path, origin = f"{module}.{name}", more.get("origin")
    fields = [site, kind, module, path, given, described(outcome), origin, more.get("returned", 0)]
    return json.dumps([*fields, via]) + "\n"


def returns(value, name="work"):
    return event(1, "enter", name=name) + event(1, "return", value, name=name)


def causes(*runs, **options):
    """Of old and new, or of old, old, new and new. A run is one test's events, or several tests'."""
    made = [Recording(run if isinstance(run, dict) else {"t": run}, NOW) for run in runs]
    old, new = (made[:2], made[2:]) if made[2:] else ([made[0]] * 2, [made[1]] * 2)

    def suspects(modules):
        return ["lib"] * ("lib" in modules or not modules) + ["python"] * ("python" in options)

    return find_causes(Sides(old, new, suspects, lambda file: file == "app.py", **options))


def summary(*runs, **options):
    return [(cause.place.line, cause.is_breaking) for cause in causes(*runs, **options)]


def test_a_change_is_breaking_if_shipped_code_passes_it_on_or_a_test_fails():
    old, new = event(2, "result", ["bytes", "a"]), event(2, "result", "a")
    assert summary(old + returns("a"), new + returns("a")) == [(2, False)]
    assert summary(old + returns(["bytes", "a"]), new + returns("a")) == [(2, True)]
    assert summary(old + returns("a"), new + event(1, "enter", name="work")) == [(2, True)]
    assert summary(old, new, failed={"t": []}) == [(2, True)]
    assert summary(old, new, left_out=["t"]) == []
    assert summary(*(text.replace("lib", "unchanged") for text in (old, new))) == []


def test_a_flag_that_only_the_clock_decides_is_no_change():
    clock = event(1, "enter", name="work").replace("enter", "clock")
    assert summary(returns(True), returns(False), python="python") == [(1, True)]
    assert summary(clock + returns(True), clock + returns(False), python="python") == []
    assert summary(clock + returns("a"), clock + returns("b"), python="python") == [(1, True)]
    old, new = (clock + event(2, "result", flag) + returns(flag) for flag in (True, False))
    assert summary(old, new) == [(2, True)]


def test_what_only_follows_from_a_change_is_not_a_finding_and_another_change_is():
    def run(value):
        passed_on = event(3, "result", f"{value}!", [value]) + event(4, "result", value, [THING])
        return event(2, "result", value) + passed_on + event(5, "result", value * 2, ["same"])

    assert summary(run("a"), run("b")) == [(2, False), (5, False)]


def test_an_object_made_from_other_data_is_no_change_of_the_package():
    def run(given, name):
        made = ["app.py", 2, "work", "call", "load", 0]
        return event(2, "result", THING, [given]) + event(3, "result", name, [THING], origin=made)

    assert summary(run("ann", "ann"), run("bob", "bob")) == []
    assert summary(run("ann", "ann"), run("ann", "Ann")) == [(3, False)]


def test_an_effect_is_given_the_cause_that_it_matches_and_not_an_earlier_harmless_one():
    def run(word, number):
        return (
            event(2, "result", word) + event(3, "result", number, [THING]) + returns({"n": number})
        )

    assert summary(run("a", 1.5), run("b", 2.5)) == [(3, True), (2, False)]
    old = {"passes": event(2, "result", "a"), "fails": run("a", 1.5)}
    new = {"passes": event(2, "result", "b"), "fails": run("b", 2.5)}
    (failing,) = (cause for cause in causes(old, new, failed={"fails": []}) if cause.failed)
    assert failing.place.line == 3


def test_one_cause_is_one_finding_at_the_shipped_line_that_made_the_object():
    def run(body):
        made = ["app.py", 9, "work", "call", "post", 0]
        options = {"name": "content", "file": "test.py", "origin": made, "returned": 1}
        reads = {f"t{n}": event(n, "result", f"{n}{body}", [THING], **options) for n in range(40)}
        return {**reads, "direct": event(99, "result", body, name="content", file="test.py")}

    (cause,) = causes(run("a b"), run("ab"))
    assert (cause.place[:2], cause.is_breaking, len(cause.scopes)) == (("app.py", 9), True, 41)


def test_callbacks_are_compared_by_their_arguments_and_apart_from_them_by_their_number():
    def called(*values, name="hook"):
        return "".join(event(7, "callback", inputs=[value], name=name) for value in values)

    def with_rest(**keywords):
        return called(keywords).replace('"*"', '"**rest"')

    other = event(2, "result", 1)
    assert summary(with_rest(a=1), with_rest(a=1, added=2)) == []
    assert summary(with_rest(a=1, lost=2), with_rest(a=1)) == [(7, True)]
    assert summary(called(True), called(False)) == [(7, True)]
    assert summary(called("a", "b"), called("b", "a")) == []
    assert summary(called("a"), called("a", "a")) == [(7, False)]
    assert summary(called(0, *range(23)), called(*range(24))) == []  # the rest was not watched
    assert summary(called("a") + other, other) == [(7, True)]
    assert summary(event(2, "result", 0) + called("a"), other) == [(7, True), (2, False)]
    assert summary(called("a", name="__hash__") + other, other) == []
    remembered = {"first": called("a"), "second": other}
    assert summary({"first": called("a"), "second": called("a") + other}, remembered) == [
        (7, False)
    ]


def test_a_function_that_a_package_runs_at_another_time_gives_it_something_else():
    def run(*rows, caller="lib", calls=1):
        prepared = event(3, "callback", name="prepare", module=caller)
        called = event(7, "callback", name="rows", module="unchanged") * calls
        return prepared + called + "".join(event(7, "return", row, name="rows") for row in rows)

    assert summary(run("head", "ada"), run("head")) == [(7, True)]
    assert summary(run("open"), run("closed")) == [(7, True)]
    assert summary(run("head", "ada"), run("ada", "head")) == []
    assert summary(run("same", "same"), run("same")) == []
    assert summary(run("a", "b", calls=2), run("a")) == []
    assert summary(run("open", caller="unchanged"), run("closed", caller="unchanged")) == []


def test_a_version_and_what_the_project_makes_of_it_is_no_change():
    def run(number):
        return event(2, "result", (number, 0), name="VERSION") + returns(number > 1)

    assert summary(run(1), run(2)) == []


def test_noise_never_makes_a_finding_and_does_not_hide_one():
    chance = random.Random(25)

    def run(word):
        token = f"{chance.getrandbits(64):x}"
        state = json.dumps([None, "random", "", "", [], chance.getrandbits(60), None, 0, []])
        flips = "".join(event(n, "result", chance.random() < 0.5) for n in range(10, 30))
        mixed = event(2, "result", {"id": token, "text": f"{token} is {word}"}, [token])
        return f"{mixed}{flips}{returns(chance.random() < 0.5, 'flip')}{state}\n"

    for _ in range(40):
        assert summary(*(run("old") for _ in range(4))) == []
        assert summary(run("old"), run("old"), run("new"), run("new")) == [(2, False)]


def test_a_flag_that_differs_beside_a_random_token_wants_more_runs():
    def run(token, flag):
        return event(2, "result", token) + event(3, "result", flag)

    (cause,) = causes(run("a", True), run("b", True), run("c", False), run("d", False))
    assert (cause.place.line, cause.difference.is_chancy) == (3, True)
    assert not causes(run("a", True), run("a", False))[0].difference.is_chancy


def test_an_effect_is_not_lost_for_want_of_a_changed_package_beside_it():
    def through_plugin(word):
        return event(2, "result", word, module="unchanged") + returns(word)

    def from_constant(limit):
        return {"app.py": event(3, "result", limit, function=""), "t": returns(limit * 2)}

    (cause,) = causes(through_plugin("a"), through_plugin("b"))
    assert (cause.place.line, cause.is_breaking, cause.is_guess) == (2, True, True)
    assert summary(from_constant(1.5), from_constant(2.5)) == [(3, True)]


def test_an_unchanged_package_passes_on_the_change_of_an_object_that_it_is_given():
    old, new = (event(2, "result", v, [THING], module="unchanged", via=["lib"]) for v in "ab")
    (cause,) = causes(old, new)
    assert (cause.suspects, cause.is_guess) == (["lib"], False)


def test_a_failure_is_not_put_down_to_a_site_whose_other_differences_are_harmless():
    def run(number):
        fails = event(2, "result", number * 3) + event(3, "result", number, [THING])
        return {"passes": event(2, "result", number * 2), "fails": fails}

    (failing,) = (c for c in causes(run(1.5), run(2.5), failed={"fails": []}) if c.failed)
    assert failing.place.line == 3


def test_a_change_that_one_test_absorbs_fails_another_that_meets_it_where_it_fails():
    def run(word):
        read = event(9, "result", word, [THING], file="test.py", module="unchanged")
        return {"passes": event(2, "result", word), "fails": event(2, "result", word) + read}

    assert summary(run("a"), run("b"), failed={"fails": [("test.py", 9)]}) == [(2, True)]
    assert summary(run("a"), run("b"), failed={"fails": [("test.py", 10)]}) == [(2, False)]


def test_an_operation_that_now_raises_names_the_override_that_it_no_longer_calls():
    hook = event(7, "callback", name="hook", origin=["app.py", 2, "work", "call", "load", 0])
    old, new = hook + event(2, "result", 1), event(2, "raise", ["error", ["OSError"], ""])
    assert [cause.skipped.line for cause in causes(old, new)] == [7]
    still = causes({"t": old, "u": hook}, {"t": new, "u": hook})
    assert [cause.skipped for cause in still] == [None]


def test_compressed_data_is_only_risky_where_it_may_hold_a_version():
    def run(agent, data):
        packed = ["bytes", f"\x1f\x8b{data}"]
        return event(2, "result", agent) + event(3, "result", packed) + returns(packed)

    versions = {"versions": ["1.0.1", "2.0.1"]}
    assert summary(run("lib/1.0.1", "a"), run("lib/2.0.1", "b"), **versions) == [(3, False)]
    assert summary(run("lib", "a"), run("lib", "b"), **versions) == [(3, True)]


def test_python_answers_for_an_effect_without_another_cause_but_not_for_the_order_of_a_set():
    def run(value):
        statement = ["app.py", 4, "work", "return", "", 0]
        unchanged = event(2, "result", 1, module="unchanged") + event(1, "enter", name="work")
        return unchanged + event(1, "return", value, name="work", origin=statement)

    assert summary(run("Colour.RED"), run("1")) == []
    (cause,) = causes(run("Colour.RED"), run("1"), python="python")
    assert (cause.place.line, cause.is_breaking, cause.suspects[0]) == (4, True, "python")
    assert summary(run(("a", "b")), run(("b", "a")), python="python") == []
    listed = [event(2, "result", order) + returns(order) for order in (("a", "b"), ("b", "a"))]
    assert (summary(*listed, python="python"), summary(*listed)) == ([(2, False)], [(2, True)])


def test_a_difference_that_another_hash_seed_alters_is_no_effect():
    def run(value):
        return event(2, "result", value) + returns(value)

    for reseeded, is_breaking in (("ann", True), ("eve", False), ("bob", False)):
        found = summary(run("ann"), run("bob"), reseeded=[Recording({"t": run(reseeded)})])
        assert found == [(2, is_breaking)]


def test_an_edit_that_moves_lines_changes_nothing():
    old = Recording({"t": event(7, "callback", name="hook")}, lines={"app.py": {7: 8}})
    new = Recording({"t": event(8, "callback", name="hook")})
    assert find_causes(Sides([old], [new], lambda _: ["lib"], lambda _: True)) == []


def test_damaged_lines_are_passed_over():
    whole = event(2, "result", {"a": (1, 2)})
    wrong = ["[1,2]\n", '{"a":1}\n', "[" * 100_000 + "\n", '[[1],"result","","",[],0,null,0,[]]\n']
    text = "".join([*(f"{whole[:end]}\n" for end in range(len(whole) - 1)), *wrong, whole])
    assert len(list(parse_events(text))) == 1


def test_a_number_worked_out_from_inputs_that_differ_by_rounding_shows_nothing():
    def product(given, result):
        site = ["app.py", 1, "f", "operate", "-", 0]
        event = [site, "result", "lib", "lib.Number", [["*", given]], result, None, 0, []]
        return list(parse_events(json.dumps(event)))

    assert differences(product(1.0, 1e-7), product(1.0, 3e-7), MASKS)
    assert not differences(product(1.0, 1e-7), product(1.0000002, 3e-7), MASKS)


def test_the_same_items_in_another_order_may_be_chance():
    def listed(*items):
        site = ["app.py", 1, "f", "call", "names", 0]
        event = [site, "result", "lib", "lib.names", [], described(items), None, 0, []]
        return [list(parse_events(json.dumps(event)))] * 2

    for new, is_chancy in (("red", "green"), True), (("red", "blue"), False):
        found = steady(listed("green", "red"), listed(*new), MASKS)
        assert {each.is_chancy for each in found} == {is_chancy}
