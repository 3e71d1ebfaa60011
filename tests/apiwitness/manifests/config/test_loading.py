import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.manifests.config.models import load_config
from apiwitness.manifests.project import declared_requirements, read_project_manifest
from apiwitness.support.errors import InputError

CLEAN = 'requirement = "lib>=1"\nevent_bases = ["lib.Évent"]\n[[probes]]\nname = "p"\ncode = """\nx = 1\nx\n"""\n'


def load(folder, content):
    (folder / "apiwitness.toml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return load_config(folder / "apiwitness.toml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("event_bases", "Event-Bases")
        .replace("probes", "PROBES")
        .replace("name", "Name"),
        "[tool.apiwitness]\n" + CLEAN.replace("[[probes", "[[tool.apiwitness.probes"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('requirment = "lib"', "unknown key 'requirment'. Did you mean 'requirement'?"),
        (CLEAN + "expected = 1", "unknown key 'expected' in probes[1]. Did you mean 'expect'?"),
        ("limits.memory = 1", "unknown key 'memory' in limits. Did you mean 'memory_mb'?"),
        ("zzz = 1", "The keys are: accepted,"),
        ('claims = ["a"]', "the key 'requirement' is missing"),
        ('requirement = "lib"\nclaims = ["a b"]', "claims[1]: 'a b' is not a claim"),
        ('requirement = "lib"\nsupports = "1.0"', "supports: '1.0' is not a version range"),
        ("python = [3.10]", "python[1]: should be text in quotes"),
        (CLEAN.replace("x = 1", "x = "), "probes[1].code: line 1 is not valid Python"),
        (CLEAN + '[[probes]]\nname = "p"\ncode = "1"', "two probes are named 'p'"),
        (
            'requirement = "lib"\n[[accepted]]\nversion = "1"\npath = "a"',
            "the key 'reason' is missing from accepted[1]",
        ),
        ("requirement = lib", "is not valid TOML"),
        ("a = " + "[" * 5000, "too deeply"),
    ],
)
def test_a_broken_configuration_says_what_and_where(tmp_path, content, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, content)
    assert message in str(caught.value)


@given(
    st.sampled_from(
        [
            "requirement",
            "supports",
            "claims",
            "probes",
            "limits",
            "as_of",
            "python",
            "packages",
            "with",
        ]
    ),
    st.sampled_from(
        ["1", '""', "[]", "[[]]", "{}", "[{}]", "true", "2020-01-01", '["\\u0000"]', "nan"]
    ),
)
def test_any_value_is_read_or_refused(tmp_path_factory, key, value):
    with contextlib.suppress(InputError):
        prefix = "" if key == "requirement" else 'requirement = "lib"\n'
        assert (
            load(tmp_path_factory.mktemp("config"), f"{prefix}{key} = {value}").packages[0].name
            == "lib"
        )


@pytest.mark.parametrize(
    ("file", "content", "specifier"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["My_Lib>=1"]', ">=1"),
        ("pyproject.toml", '[project.optional-dependencies]\nx = ["my-lib<2"]', "<2"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = "^0.2.3"', "<0.3,>=0.2.3"),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\nmy-lib = { version = "~1.2" }',
            "<1.3,>=1.2",
        ),
        ("setup.cfg", "[options]\ninstall_requires =\n  my.lib==1.*", "==1.*"),
        ("requirements.txt", "-e .\nmy-lib==1 \\\n  --hash=sha256:0  # why", "==1"),
    ],
)
def test_a_projects_own_requirement_is_found(tmp_path, file, content, specifier):
    (tmp_path / file).write_text(content)
    assert (
        str(declared_requirements(read_project_manifest(tmp_path))["my-lib"].specifier) == specifier
    )


def test_with_at_the_top_is_for_the_command(tmp_path):
    path = tmp_path / "apiwitness.toml"
    for package, beside in (("[[packages]]\n", ()), ("", ("tool",))):
        path.write_text(f'with = "tool"\n{package}requirement = "lib"')
        config = load_config(path)
        assert (config.for_command, config.packages[0].additions) == (("tool",), beside)
