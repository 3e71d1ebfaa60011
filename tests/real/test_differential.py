"""`check` beside the interpreter, on calls that work on an old release of five libraries.

Run with `-s` to see the figures.
"""

import json
import random
import subprocess
import sys
from collections import Counter

import pytest

from apiwitness.environments.uv import uv_program
from tests.real import oracle
from tests.support.project import Project

pytestmark = [pytest.mark.real, pytest.mark.reads_only]
AS_OF = "2026-12-01T00:00:00Z"
UPGRADES = {
    "httpx": ("0.23.3", "0.28.1"),
    "click": ("7.1.2", "8.2.1"),
    "rich": ("10.16.2", "14.0.0"),
    "werkzeug": ("2.0.3", "3.1.3"),
    "marshmallow": ("3.13.0", "4.0.0"),
}
CALLS = 600


def ask_interpreter(project, name, version, request):
    target = project.base / version
    if not target.exists():
        install = [
            "pip",
            "install",
            "--python",
            sys.executable,
            "--target",
            str(target),
            "--exclude-newer",
            AS_OF,
        ]
        subprocess.run(
            [uv_program(), *install, f"{name}=={version}"],
            cwd=project.base,
            check=True,
            capture_output=True,
        )
    (project.base / "request.json").write_text(json.dumps(request))
    command = [sys.executable, "-S", oracle.__file__, "request.json", "answer.json"]
    environment = {"PYTHONPATH": str(target), "HOME": str(project.base)}
    subprocess.run(
        command,
        cwd=project.base,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=300,
    )
    return json.loads((project.base / "answer.json").read_text())


def as_source(number, call):
    (module, name, method), positional, keywords = call
    arguments = ", ".join(
        [*(f"v{at}" for at in range(positional)), *(f"{keyword}=v" for keyword in keywords)]
    )
    head = f"def f{number}(x: {module}.{name})" if method else f"def f{number}()"
    return f"import {module}\n{head}:\n    return {f'x.{method}' if method else f'{module}.{name}'}({arguments})"


def breaks(before, after):
    """It fails, or a positional argument reaches another parameter that is no mere renaming."""
    if after is None:
        return True
    pairs = zip(before["bound"], after["bound"], strict=True)
    return any(
        old and new and old != new and (old in after["names"] or new in before["names"])
        for old, new in pairs
    )


def compare(project, name):
    old, new = UPGRADES[name]
    chance = random.Random(name)
    before, after = (ask_interpreter(project, name, version, name) for version in (old, new))
    # Half the calls go to what changed, or hardly any would break.
    changed = [entry for entry in before if entry not in after]
    chosen = chance.choices(changed, k=CALLS) + chance.choices(before, k=CALLS)
    calls = list(
        {
            json.dumps(call): call
            for call in (
                [place, *oracle.make_call(parameters, chance)] for place, parameters in chosen
            )
        }.values()
    )
    on_old, on_new = (ask_interpreter(project, name, version, calls) for version in (old, new))
    cases = [
        (call, breaks(first, second))
        for call, first, second in zip(calls, on_old, on_new, strict=True)
        if first is not None
    ]
    project.write(
        "calls.py", "\n".join(as_source(number, call) for number, (call, _) in enumerate(cases))
    )
    result = project.ask(
        "check", "--against", name, "--release", old, "--release", new, "--as-of", AS_OF
    )
    called = {
        (f["line"] - 1) // 3 for f in result.package["findings"] if f["severity"] == "breaking"
    }
    return [(call, truth, number in called) for number, (call, truth) in enumerate(cases)]


@pytest.mark.slow
def test_check_agrees_with_the_interpreter(tmp_path):
    cases = [
        case for name in UPGRADES for case in compare(Project(tmp_path / name, real=True), name)
    ]
    counts = Counter((truth, verdict) for _, truth, verdict in cases)
    precision = counts[True, True] / (counts[True, True] + counts[False, True])
    recall = counts[True, True] / (counts[True, True] + counts[True, False])
    print(
        f"{len(cases)} calls; (breaks, called breaking): {dict(counts)}; precision {precision:.4f}, recall {recall:.4f}"
    )
    disagreements = Counter((*call[0], truth) for call, truth, verdict in cases if truth != verdict)
    print(disagreements)
    assert len(cases) >= 2000
    assert precision >= 0.99
    assert recall >= 0.98
