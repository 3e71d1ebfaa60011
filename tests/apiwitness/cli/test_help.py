"""`--help` speaks the user's language, for every command."""

import re

import pytest

from apiwitness.cli.app import QUESTIONS
from tests.support.manual import OPTIONS

PYTHON_TYPE = re.compile(r"<\w|list\[|\{\w+\}|\bNone\b")


def test_each_command_is_under_the_question_that_it_answers(project):
    shown = project.plain("--help").out
    sections = {part.partition("\n")[0]: part for part in shown.split("\n\n")}
    listed = [
        name
        for question in QUESTIONS
        for name in re.findall(r"(?m)^  (\w+)  +[A-Z]", sections[question])
    ]
    assert sorted(listed) == sorted(OPTIONS)
    assert not PYTHON_TYPE.search(shown)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_commands_help_has_an_example_and_every_option_and_no_python_type(project, name):
    shown = project.plain(name, "--help")
    assert (shown.code, f"Example: apiwitness {name}" in shown.words) == (0, True)
    assert [each for each in OPTIONS[name] if each[0] == "-" and each not in shown.out] == []
    assert not PYTHON_TYPE.search(shown.out)
    assert max(map(len, shown.out.splitlines())) <= 80
