"""One package's snapshot in each format. The samples are never written again."""

from pathlib import Path

import pytest

from reconcile.changes.compare import compare
from reconcile.serialization import decode_snapshot, digest_of, encode_api
from reconcile.symbols import FORMAT

SAMPLES = Path(__file__).with_name("formats")


def sample(number):
    return decode_snapshot((SAMPLES / f"facts-{number}.json").read_bytes())


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_format_opens_whole_and_keeps_its_digest(number):
    snapshot = sample(number)
    assert snapshot.record.format == snapshot.api.package.format == number
    assert digest_of(encode_api(snapshot.api)) == snapshot.record.digest


@pytest.mark.parametrize(("old", "new"), [(1, 2), (1, 3), (2, 3)])
def test_what_a_later_format_adds_is_no_change(old, new):
    changes = compare(sample(old).api, sample(new).api).changes
    assert [change for change in changes if change.severity != "safe"] == []


def test_format_1_is_not_taken_to_deny_what_it_did_not_record():
    api = sample(1).api
    assert api.after_importing(["lib"], api.symbols["lib"], "eager").presence == "present"
    assert (
        api.attribute(api.symbols["lib.classes.Operations"], "new", "class").presence == "unknown"
    )
    assert api.is_descriptor(api.symbols["lib.classes.Cached"])
