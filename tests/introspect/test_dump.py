"""The live witness as a script, on a whole package."""

import pytest

from tests.support.witnesses import hear

FILES = {
    "lib/__init__.py": "import threading, time\nthreading.Thread(target=time.sleep, args=[600]).start()",
    "lib/app/__init__.py": "from . import part\nimport no_such_engine",
    "lib/app/part.py": "",
    "lib/exits.py": "raise SystemExit(0)",
    "lib/forks.py": "import os\nif hasattr(os, 'fork'): os.fork()",
    "lib/one.py": "import sys\nclass Shared: ...\nsys.modules['lib.virtual'] = sys",
    "lib/two.py": "from .one import Shared as Alias",
    "lib/uses_part.py": "import lib.app.part",
}


@pytest.fixture(scope="module")
def live():
    return hear(FILES).live


def test_each_import_ends_as_it_would_in_a_fresh_process(live):
    failures = {
        name: m["failure"]["message"] for name, m in live["modules"].items() if "failure" in m
    }
    assert failures == {
        **dict.fromkeys(
            ["lib.app", "lib.app.part", "lib.uses_part"], "No module named 'no_such_engine'"
        ),
        "lib.exits": "it called sys.exit(0)",
    }


def test_an_object_is_described_once(live):
    position = live["modules"]["lib.one"]["names"]["Shared"]
    assert live["modules"]["lib.two"]["names"] == {"Alias": position}
    assert live["objects"][position]["name"] == "lib.one.Shared"


def test_a_module_without_a_file_is_listed(live):
    assert live["virtual_modules"] == ["lib.virtual"]
