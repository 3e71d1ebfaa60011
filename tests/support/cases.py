"""The rules' cases, and the manual page that shows them: `python -m tests.support.cases`."""

import re
import tomllib

from reconcile.changes.rules import CATALOGUE

from .project import ROOT

PAGE = ROOT / "docs/rules.md"
INTRODUCTION = """\
# Rules

Every change that `diff` and `run` report comes from one of these rules, and its `kind` is the
rule's name. A breaking rule reports `risky` instead where old code may well go on working.
The tests run each example against both releases.

| Severity | Meaning |
| --- | --- |
| `breaking` | Working code fails, or silently binds to something else. Only this sets an exit code |
| `risky` | Working code may fail or behave differently |
| `safe` | An addition |

A change is reported once. Subclasses and aliases that it also reaches are listed under `also`.
What did not import on either side is listed under `not_checked`, and is never called removed.
"""


def load(name):
    return tomllib.loads((ROOT / "tests/reconcile" / name).read_text(encoding="utf-8"))


def files_of(text, root):
    first, *rest = re.split(r"(?m)^# lib/(\S+\.py)$", text)
    return {
        f"{root}/{path}": source
        for path, source in zip(["__init__.py", *rest[::2]], [first, *rest[1::2]], strict=True)
    }


def rules_page():
    cases = load("rule_cases.toml")
    return "\n".join([INTRODUCTION, *(_section(rule, cases[rule.name]) for rule in CATALOGUE)])


def _section(rule, case):
    def side(name):
        metadata = [f"# {key}: {value}" for key, value in case.get(f"{name}_metadata", {}).items()]
        return "\n".join([f"# {name}", *metadata, case[name]]).strip()

    use = [f"# pip install {case['install']}"] if "install" in case else []
    title = "# works only on the new" if rule.severity == "safe" else "# works only on the old"
    user = "\n".join([title, *use, case.get("witness", "")]).strip()
    code = "\n\n".join([side("old"), side("new"), user])
    return (
        f"## {rule.name}\n\n**{rule.severity.title()}.** "
        f"{rule.description}\n\n```python\n{code}\n```\n"
    )


if __name__ == "__main__":
    PAGE.write_text(rules_page(), encoding="utf-8")
