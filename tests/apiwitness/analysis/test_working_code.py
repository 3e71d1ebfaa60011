"""Code of the sorts that published packages hold: it runs, and so raises no alarm."""

import textwrap

import pytest

from tests.support import cases
from tests.support.checking import check_files, write_files
from tests.support.witnesses import snapshot_of

# Each is a library, and code that works with it.
CASES = {
    "abstract-with-a-builtin-base": (
        """
        from collections.abc import MutableMapping
        class Settings(MutableMapping, dict): ...
        """,
        """
        class Mine(lib.Settings): ...
        lib.Settings(), Mine()
        """,
    ),
    "attribute-that-only-a-stub-shows": (
        """
        from operator import methodcaller
        class Limits:
            def __init__(self): methodcaller("__setattr__", "epsilon", 0.1)(self)
        # lib/__init__.pyi
        class Limits:
            epsilon: float
        """,
        "lib.Limits().epsilon",
    ),
    "deprecated-in-one-case": (
        '''
        def current():
            """The loop.

            .. deprecated:: 6.2
               It is deprecated to call ``current()`` when no loop is running.
            """
        def frequency():
            """The frequency.

            .. deprecated:: 3.1
               A future version will return an offset.
            """
        def field():
            """A field.

            .. deprecated:: 17.4 *convert*
            """
        def select():
            """A selection.

            .. deprecated:: 2.2

               Returning a tuple from a callable is deprecated.
            """
        def values():
            """The values.

            .. deprecated:: 3.0
               For periods, the lossy result is deprecated.
            """
        ''',
        "lib.current(), lib.frequency(), lib.values(), lib.field(), lib.select()",
    ),
    "served-under-another-name": (
        """
        class _OLD_Node: ...
        class Leaf_kept: ...
        def __getattr__(name):
            if found := globals().get(f"_OLD_{name}") or globals().get("%s_kept" % name):
                return found
            raise AttributeError(name)
        """,
        "lib.Node(), lib.Leaf()",
    ),
    "class-of-another-distribution": (
        """
        from . import testing
        # lib/testing.py
        from contextlib import ExitStack as ExitStack
        from fractions import Fraction as Fraction
        """,
        """
        with lib.testing.ExitStack() as client:
            lib.testing.Fraction.from_float(0.5)
        """,
    ),
    "abstract-factory": (
        """
        from abc import ABC, abstractmethod
        class Store(ABC):
            def __new__(cls): return super().__new__(Disk)
            @abstractmethod
            def get(self): ...
        class Disk(Store):
            def get(self): ...
        """,
        "lib.Store()",
    ),
}


def library_of(name):
    return cases.files_of(textwrap.dedent(CASES[name][0]), cases.root_of(name))


@pytest.fixture(scope="module")
def release():
    return snapshot_of({path: text for name in CASES for path, text in library_of(name).items()})


@pytest.mark.parametrize("name", CASES)
def test_code_that_runs_has_no_finding(name, release, tmp_path):
    code = f"import lib\n{textwrap.dedent(CASES[name][1])}".replace("lib", cases.root_of(name))
    write_files(tmp_path / "installed", library_of(name))
    assert cases.run(code, tmp_path / "installed").stderr == ""
    result = check_files(tmp_path / "project", {"use.py": code}, [release])
    assert [finding.message for finding in result.findings] == []
    assert result.uses.checked
