"""The catalogues' cases, and the pages that show them: `python -m tests.support.cases`."""

import re
import subprocess
import sys
import tomllib

from apiwitness.analysis.kinds import KINDS
from reconcile.changes.rules import CATALOGUE

from .project import ROOT

PAGE = ROOT / "docs/diff.md"
# That page is written by hand down to this heading.
HEADING = "## Kinds of change\n"
INTRODUCTION = f"""\
{HEADING}
Each change that `diff` and `run` report has one of these names as its `kind`. It is `breaking` if
working code fails or silently does something else, `risky` if it may, and `safe` if it is an addition.
A breaking kind is reported as risky where old code may well go on working. The subclasses and aliases
that a change also affects are listed under `also`. The tests run each example on both releases.
"""
FINDINGS_PAGE = ROOT / "docs/findings.md"
FINDINGS_INTRODUCTION = """\
# Kinds of finding

A finding is one place where your project does not fit a release. Its `kind` is one of the names on
this page, which an [ignore comment](uses.md#silencing-a-finding) can name too. Each is shown with its
worst [severity](verdicts.md), and is reported as risky where there is doubt. In each example, your code
works only on the old release. The tests run it on both, and then check it.
"""
KIND_CASES = ROOT / "tests/apiwitness/findings/kind_cases.toml"
RUN = (
    "import ast, sys; r = eval(compile(sys.argv.pop(), '', 'exec', "
    "ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)); r and __import__('asyncio').run(r)"
)


def load(name):
    return tomllib.loads((ROOT / "tests/reconcile" / name).read_text(encoding="utf-8"))


def root_of(name):
    """The import name that a case has among the others."""
    return "lib_" + name.replace("-", "_")


def run(witness, folder, isolated=False):
    """Run a witness, which may await at its top level."""
    command = [sys.executable, "-B", *(["-S"] if isolated else []), "-c", RUN, witness]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def files_of(text, root):
    first, *rest = re.split(r"(?m)^# lib/(\S+\.pyi?)$", text)
    return {
        f"{root}/{path}": source
        for path, source in zip(["__init__.py", *rest[::2]], [first, *rest[1::2]], strict=True)
    }


def rules_page():
    cases = load("rule_cases.toml")
    sections = (_section(rule, cases[rule.name]) for rule in CATALOGUE)
    by_hand = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    return by_hand + "\n".join([INTRODUCTION, *sections])


def _section(rule, case):
    def side(name):
        metadata = [f"# {key}: {value}" for key, value in case.get(f"{name}_metadata", {}).items()]
        return "\n".join([f"# {name}", *metadata, case[name]]).strip()

    use = [f"# pip install {case['install']}"] if "install" in case else []
    title = "# works only on the new" if rule.severity == "safe" else "# works only on the old"
    user = "\n".join([title, *use, case.get("witness", "")]).strip()
    code = "\n\n".join([side("old"), side("new"), user])
    return (
        f"### {rule.name}\n\n**{rule.severity.title()}.** "
        f"{rule.description}\n\n```python\n{code}\n```\n"
    )


def findings_page():
    cases = load(KIND_CASES)
    sections = (_kind_section(kind, cases[kind.name]) for kind in KINDS.values())
    return "\n".join([FINDINGS_INTRODUCTION, *sections])


def _kind_section(kind, case):
    sides = [f"# {side}\n{case[side]}".strip() for side in ("old", "new") if side in case]
    code = "\n\n".join([*sides, f"# your code\n{case['witness']}"])
    parts = [f"## {kind.name}", f"**{kind.severity.title()}.** {kind.description}"]
    parts.append(f"```python\n{code}\n```")
    if "configuration" in case:
        parts.append(f"```toml\n{case['configuration']}\n```")
    if "arguments" in case:
        parts.append(f"`apiwitness {case['arguments']}` finds it.")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    FINDINGS_PAGE.write_text(findings_page(), encoding="utf-8")
    PAGE.write_text(rules_page(), encoding="utf-8")
