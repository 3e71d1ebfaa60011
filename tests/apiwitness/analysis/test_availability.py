"""Which other release a finding names as having what is absent."""

import pytest

from tests.support.checking import check_files
from tests.support.witnesses import snapshot_of

NO_CLASS = "class Other: ..."
WITHOUT = "class Thing:\n    def __init__(self): ..."
WITH = "class Thing:\n    def __init__(self, size=0): ...\n    def grow(self): ..."
CODE = "from lib import Thing\nthing = Thing(size=1)\nthing.grow()"


@pytest.mark.parametrize(
    ("texts", "hint"),
    [
        ([WITH, WITHOUT, WITH], "It is back in 3."),
        ([NO_CLASS, WITHOUT, WITH], "It arrives in 3."),
        ([WITHOUT, NO_CLASS, WITH], "It arrives in 3."),
        ([WITH, WITHOUT, NO_CLASS], "It is last in 1."),
        ([WITH, NO_CLASS, WITHOUT], "It is last in 1."),
        ([NO_CLASS, WITHOUT, NO_CLASS], ""),
    ],
)
def test_a_release_without_the_class_has_neither_its_members_nor_its_keywords(
    tmp_path, texts, hint
):
    releases = [snapshot_of(text, version=str(number)) for number, text in enumerate(texts, 1)]
    findings = check_files(tmp_path, {"app.py": CODE}, releases).findings
    assert {f.line: f.hint for f in findings if f.line > 1} == {2: hint, 3: hint}


@pytest.mark.parametrize(
    ("texts", "hint"),
    [
        ([WITH, WITHOUT], "Of the releases that were seen, 1 is the last to have it."),
        ([WITHOUT, WITH], "Of the releases that were seen, 3 is the first to have it."),
    ],
)
def test_a_release_that_was_not_tried_may_have_it_too(tmp_path, texts, hint):
    releases = [
        snapshot_of(text, version=version) for text, version in zip(texts, "13", strict=True)
    ]
    findings = check_files(tmp_path, {"app.py": CODE}, releases, untried=["2"]).findings
    assert {f.line: f.hint for f in findings} == {2: hint, 3: hint}
