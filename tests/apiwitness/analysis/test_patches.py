"""An assignment in the user's code excuses only the uses that it can reach."""

import pytest

from tests.support.checking import check_files, marked_findings, marks_in

PROJECTS = {
    "a test": {
        "app.py": "from lib import OldAgent  # missing-name 2.0",
        "tests/test_app.py": """
            import app, lib
            from unittest import mock
            lib.OldAgent  # missing-name 2.0
            def helper(): lib.OldAgent
            def test_one():
                lib.OldAgent = object
                lib.OldAgent
            def test_two():
                lib.OldAgent  # missing-name 2.0
            @mock.patch("lib.OldAgent", create=True)
            def test_three(_): lib.OldAgent
            def test_four(monkeypatch):
                monkeypatch.setattr(lib, "OldAgent", 1, raising=False)
                lib.OldAgent
        """,
    },
    "a class that is replaced": {
        "patcher.py": "import lib\ndef install(cls): lib.Agent = cls",
        "app.py": """
            import lib, patcher
            def run():
                patcher.install(object)
                lib.Agent("a").cache
        """,
        "other.py": "import lib\nlib.Agent('a').cache  # missing-name 1.0 2.0",
    },
    "conftest": {
        "app.py": "import lib\nlib.OldAgent  # missing-name 2.0",
        "tests/unit/conftest.py": "import app, lib\nlib.OldAgent = object",
        "tests/unit/test_a.py": "from lib import OldAgent",
        "tests/test_b.py": "from lib import OldAgent  # missing-name 2.0",
    },
    "order": {
        "a.py": """
            import lib
            def later(): lib.OldAgent
            lazy = lambda: lib.OldAgent
            lib.OldAgent = print(
                lib.OldAgent  # missing-name 2.0
            )
            lib.OldAgent
            for turn in range(2):
                if turn: lib.Redis
                lib.Redis = 1
        """,
    },
    "imports": {
        "compat.py": "import sys\nsys.modules['lib'].OldAgent = object",
        "main.py": "import compat, lib, part\nlib.OldAgent",
        "part.py": "from lib import OldAgent",
        "script.py": "from lib import OldAgent  # missing-name 2.0",
    },
    "the order of imports": {
        "main.py": "import lib, early\nlib.OldAgent = object\nimport late",
        "early.py": "import lib\nlib.OldAgent  # missing-name 2.0\ndef f(): lib.OldAgent",
        "late.py": "import lib\nlib.OldAgent",
        "script.py": "import lib\nlib.Redis  # missing-name 2.0\nimport compat\nlib.Redis",
        "compat.py": "import lib\nlib.Redis = object",
        "alone.py": "from lib import Redis  # missing-name 2.0\ndef f():\n  import lib\n  lib.Redis = 1",
    },
    "a package": {
        "app/__init__.py": "import lib\nlib.Redis = object",
        "app/settings.py": "import lib\nlib.OldAgent = object",
        "app/views.py": "from lib import Redis, OldAgent  # missing-name? 2.0",
    },
    "guards": {
        "a.py": """
            import lib
            if not hasattr(lib, "Redis"): lib.Redis = object
            if lib.__version__ < "2": lib.OldAgent = object
            lib.Redis
            lib.OldAgent  # missing-name 2.0
        """,
    },
    "another object": {
        "a.py": """
            import lib
            def fill(thing): thing.OldAgent = thing.memory = lib.Config.on_start = 1
            lib.OldAgent  # missing-name 2.0
            lib.Agent("a").memory  # missing-name? 2.0
            lib.Agent("a").on_start  # missing-name 2.0
        """,
    },
    "a module that is passed on": {
        "a.py": """
            import lib
            def fill(module): module.OldAgent = 1
            fill(lib)
            lib.OldAgent  # missing-name? 2.0
        """,
    },
    "a function that is replaced": {
        "a.py": """
            import lib
            lib.load("a")  # missing-argument 2.0
            lib.load = print
            lib.load("a")  # missing-argument? 2.0
        """,
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_findings_are_exactly_the_marked_ones(tmp_path, name):
    result = check_files(tmp_path, PROJECTS[name])
    for file, text in PROJECTS[name].items():
        assert marked_findings(result, file) == marks_in(text), file
