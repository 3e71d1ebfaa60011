"""What GitHub's code scanning asks of a SARIF log, beyond the standard."""

import pytest


@pytest.mark.parametrize("declared", [None, "requirements.txt"])
def test_a_finding_in_no_file_is_placed_in_the_projects(shared_project, declared):
    shared_project.wheel("lib", "1.0", "")
    shared_project.write("use.py", "import lib")
    if declared:
        shared_project.write(declared, "lib")
    result = shared_project.cli("check", "--against=lib", "--command=false", "--format=sarif")
    (found,) = result.json["runs"][0]["results"]
    place = {"artifactLocation": {"uri": declared or "use.py"}, "region": {"startLine": 1}}
    assert (found["ruleId"], found["locations"]) == (
        "command-failed",
        [{"physicalLocation": place}],
    )
