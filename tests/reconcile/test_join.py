"""Each way in which the witnesses differ gets its own reason, or is a conflict."""

import pytest

from reconcile.events import find_events
from reconcile.signatures import spell_signature
from tests.support.oddities import FILES
from tests.support.witnesses import api_of


@pytest.fixture(scope="module")
def api():
    requires = [
        "pydantic",
        "attrs",
        "fast-engine; extra == 'fast'",
        "lib[fast]; extra == 'all'",
        "other; extra == 'all'",
    ]
    return api_of(FILES, requires=requires, extras=["fast", "all"])


@pytest.mark.parametrize(
    ("path", "kind", "status", "reason", "signature"),
    [
        (
            "plain",
            "function",
            "verified",
            None,
            "plain(a, /, b=2, *rest, c, d=inspect.Parameter.empty, **more)",
        ),
        ("replaced", "function", "explained", "decorator", "replaced(key)"),
        ("session", "function", "explained", "decorator", "session(url)"),
        ("later", "function", "verified", None, "async later(delay)"),
        ("pick", "function", "verified", None, "pick(x)"),
        ("Agent", "class", "verified", None, "Agent(name, toolkit=None)"),
        (
            "Agent.toolkit",
            "instance-attribute",
            "explained",
            "instance-attribute",
            "toolkit = toolkit",
        ),
        ("Agent.hook", "method", "explained", "name-mangled", "hook(_Agent__context)"),
        ("Heavy", "class", "explained", "lazy-export", "Heavy()"),
        ("shadow", "function", "verified", None, "shadow()"),
        ("shadow.beside", "function", "verified", None, "beside()"),
        ("stubbed.size", "function", "verified", None, "size(a)"),
        ("platforms.lock", "function", "verified", None, "lock(handle, flags)"),
        ("platforms.made", "attribute", "explained", "bound-by-name", "made"),
        (
            "models.Start",
            "class",
            "explained",
            "generated-constructor",
            "Start(*, id='', type=Kind.START, replyId)",
        ),
        ("models.Start.reply_id", "field", "verified", None, "reply_id"),
        ("models.Point", "class", "explained", "generated-constructor", "Point(x, y=0)"),
        ("models.Span", "class", "explained", "generated-constructor", "Span(start)"),
        ("models.Pair", "class", "explained", "generated-constructor", "Pair(left)"),
        ("models.Options", "class", "explained", "generated-constructor", "Options(*, depth=...)"),
        ("models.Abort", "class", "verified", None, "Abort(...)"),
        ("models.Kind.STOP", "enum-member", "verified", None, "STOP = 'stop'"),
        ("odd.Replaced", "attribute", "explained", "decorator", "Replaced"),
        ("odd.item", "function", "explained", "made-by-call", "item(a, b, /)"),
        ("odd.Bar", "class", "verified", None, "Bar(total)"),
        ("proxy.client", "attribute", "verified", None, "client = _Proxy()"),
    ],
)
def test_how_a_symbol_is_known(api, path, kind, status, reason, signature):
    found = api.resolve(f"lib.{path}")
    symbol = found.symbol
    assert (found.presence, symbol.path, symbol.public) == ("present", f"lib.{path}", True)
    assert (symbol.kind, symbol.status, symbol.reason, spell_signature(symbol)) == (
        kind,
        status,
        reason,
        signature,
    )


@pytest.mark.parametrize(
    ("path", "presence"),
    [
        ("lib._core.Agent.toolkit", "present"),
        ("lib._core._Private", "present"),
        ("lib.Any", "present"),
        ("lib.models.Start.model_dump", "present"),
        ("shared_space.part.part", "present"),
        ("lib.borrowed.Factory.takes_self", "present"),
        ("lib.borrowed.Factory.invented", "absent"),
        ("lib.Invented", "absent"),
        ("lib.Moved", "absent"),
        ("lib.OnlyTyped", "absent"),
        ("lib.stubbed.phantom", "absent"),
        ("lib.platforms.scratch", "absent"),
        ("lib.platforms.Demo", "absent"),
        ("lib.models.Start.invented", "absent"),
        ("lib.nowhere.Thing", "absent"),
        ("lib.Needy", "unknown"),
        ("lib.Agent.declared", "unknown"),
        ("lib.platforms.only_there", "unknown"),
        ("lib.app.storage.Redis", "unknown"),
        ("lib.app.storage.Invented", "unknown"),
        ("lib.broken.anything", "unknown"),
        ("lib.__main__.main", "unknown"),
    ],
)
def test_only_what_was_seen_is_said(api, path, presence):
    assert api.resolve(path).presence == presence


def test_a_real_disagreement_is_a_conflict_with_both_sides(api):
    conflicts = {
        symbol.path: (symbol.conflict.source, symbol.conflict.live)
        for symbol in api.symbols.values()
        if symbol.conflict
    }
    assert conflicts == {
        "lib.lying.greet": ("function (name)", "function (name, greeting)"),
        "lib.lying.vanishes": ("function ()", "not there"),
    }


def test_a_run_reports_a_conflict(project):
    project.wheel("lib", "1.0", {"lib/__init__.py": "", "lib/lying.py": FILES["lib/lying.py"]})
    said = (
        "lib.lying.greet: the source says function (name), the running release function (name, "
        "greeting)"
    )
    assert said in project.cli("run", "lib", "--details").words


def test_a_failed_import_does_not_make_a_later_one_succeed(api):
    for path in ("lib.app.storage", "lib.uses_app", "lib.Needy"):
        symbol = api.resolve(path).symbol
        assert (symbol.status, symbol.mended_by) == ("unverified", "fast")
    assert spell_signature(api.resolve("lib.app.storage.Redis").symbol) == "Redis(host)"


def test_the_source_adds_what_only_it_knows(api):
    plain = api.resolve("lib.plain").symbol
    assert (plain.doc, plain.file, plain.line, plain.annotation) == (
        "Do little.",
        "lib/_core.py",
        11,
        "str",
    )
    assert [overload.annotation for overload in api.resolve("lib.pick").symbol.overloads] == [
        "int",
        "str",
    ]
    assert api.resolve("lib.session").symbol.call == "async-context-manager"
    assert api.symbols["lib"].refused == {"Moved": "Moved is in another package now"}


def test_foreign_imports_are_not_public(api):
    assert not {"lib.os", "lib.Any", "lib.TYPE_CHECKING"} & set(api.symbols)
    assert not api.symbols["lib.odd.T"].public


def test_events_come_with_discriminator_and_fields(api):
    events = [
        (e.path, e.discriminator, e.value, e.fields) for e in find_events(api, ["lib.models.Event"])
    ]
    assert events == [
        ("lib.models.Start", "type", "start", ("id", "type", "reply_id")),
        ("lib.models.Stop", "type", "stop", ("id", "type")),
    ]
    assert find_events(api, []) is None
    assert find_events(api, ["lib.app.Event"]) is None
