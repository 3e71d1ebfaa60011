"""Secrets are hidden, and ordinary text is not touched."""

import base64
import os
import string
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.analysis.models import Finding
from apiwitness.output.document import Bullets, Patch
from apiwitness.support import redaction
from apiwitness.support.errors import InputError
from apiwitness.support.redaction import HIDDEN, redact, redacted, remember, scrub
from apiwitness.support.words import shorten

LONG = "Zq81mKd02LxPw7Rt55Yb"


@pytest.fixture(autouse=True)
def nothing_known():
    with (
        mock.patch.dict(os.environ, clear=True),
        mock.patch.object(redaction, "_remembered", set()),
    ):
        yield


@pytest.mark.parametrize(
    "text",
    [
        "API_TOKEN=«x» pytest",
        "`DB_PWD='«a b»' GH_PAT=«abc» pytest` exits 1",
        "export PGPASSWORD=«postgres»; pytest",
        "sh -c 'API_KEY=«word» pytest'",
        "run --password=«word» --db-pass «hunter2» --api-key '«a b-c d»' -x",
        "curl -u «me:word» https://host/",
        "https://«me:word»@host/simple and git+https://«abcdef»@host/a.git",
        "postgres://«me:p/ss»@host/db",
        "https://«abcdef:»@host",
        "redis://«:p@ss»@host",
        "https://host/a?page=2&token=«abc»&X-Amz-Signature=«0f»",
        "https://host/a?sig=«a%2Fb»",
        "Authorization: Basic «bWU6cGFzcw==»",
        "{'Authorization': '«Bearer abc123def456»'}",
        "{'password': '«hunter2»', \"apiKey\": \"«a1-b2-c3»\"}",
        "connect(host, password='«hunter2»', port=1)",
        "SECRET_KEY = '«k3!x-9»'",
        "login failed, password=«hunter2», retrying",
        f"got «ghp_{LONG}» back",
        "«-----BEGIN RSA PRIVATE KEY-----\nMIIE+/\nab==\n-----END RSA PRIVATE KEY-----» was read",
    ],
)
def test_a_secret_shows_by_its_shape(text):
    del os.environ["PYTEST_CURRENT_TEST"]  # it holds the text
    parts = text.replace("»", "«").split("«")
    hidden = HIDDEN.join(parts[::2])
    assert redact("".join(parts)) == hidden
    assert redact(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "Pass it as `password=`.",
        "connect(host, password=None, token=token, auth=HTTPBasicAuth(a, b), api_key=self.key)",
        'connect("db", password="secret")',
        "sorted(rows, key=column2, max_tokens=100000, cache_key='user-1')",
        "def login(token: str = '', password: bytes | None = None)",
        "KeyError: 'column_1'",
        "The option --password is required, and --token-file names a file.",
        "API_TOKEN=$TOKEN USE_AUTH=always AUTH=1 KEY_FILE=a.pem PWD=/srv/a1 pytest -k token",
        "SECRET_KEY=os.environ['KEY']",
        "git+ssh://git@host/a.git@v1 and https://host:8080/a@b?page=2&q=x#top",
        "https://${USER}:${TOKEN}@host/simple",
        "tests/test_token.py::test_password[case1] and itsdangerous-token==2.0rc1",
        "sha256:" + "0f" * 32,
        "scikit-learn and sk-learn-extras-for-everyone",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("name", ["GH_PAT", "DB_PWD", "PGPASSWORD", "npm_config_authToken", "KEY2"])
@pytest.mark.parametrize(
    "value",
    [f"/{LONG}", "hunter2", "xy(7!k", "$ecret1", "{a<b>7", "p@ss w/rd\\", "correcthorsebattery"],
)
def test_a_variables_value_is_hidden_wherever_it_is(name, value):
    del os.environ["PYTEST_CURRENT_TEST"]
    os.environ[name] = value
    for form in (value, repr(value)[1:-1], base64.b64encode(value.encode()).decode().rstrip("=")):
        assert redact(f"no {form}!") == scrub(f"no {form}!", {}) == f"no {HIDDEN}!"


def test_variables_that_hold_no_secret_or_a_plain_word_mangle_nothing(tmp_path):
    os.environ.update(
        PWD=str(tmp_path),
        OLDPWD="/gone/old-1",
        PATH="/usr/bin:/bin",
        SSH_KEY=str(tmp_path / "id_1"),
        GIT_AUTHOR_NAME="agent-smith",
        TOKEN_TYPE="bearer-1",
        API_KEY="test",
        DB_PASSWORD="password",
        SECRET="compatible",
        KEY="2.0.10",
        PASS="abc123",
    )
    text = " ".join(os.environ.values()).replace("abc123", "0fabc123e 'password' 'test'")
    assert redact(text) == text
    assert redact("assert 'compatible' == 1") == f"assert '{HIDDEN}' == 1"
    assert scrub("No module named 'compatible'", {}) == "No module named 'compatible'"


def test_a_secret_inside_a_variable_or_a_command_is_then_known_by_value():
    os.environ["DATABASE_URL"] = "postgres://me:s3%2Fcret@host/db"
    remember({"command": [f"API_TOKEN={LONG} pytest --password tiger -k tiger"]})
    assert redact(f"s3/cret {LONG}") == f"{HIDDEN} {HIDDEN}"
    assert redact("--password tiger -k tiger") == f"--password {HIDDEN} -k tiger"


def test_what_pytest_left_of_a_value_is_hidden():
    os.environ["TOKEN"] = LONG
    assert redact(f"assert '{LONG[:9]}...{LONG[-7:]}' == 1") == f"assert '{HIDDEN}...{HIDDEN}' == 1"


@given(st.text(string.ascii_letters + string.digits, min_size=8, max_size=30), st.integers(5, 80))
def test_no_cut_leaves_the_start_of_a_secret(value, longest):
    secret = f"§7{value}"
    with mock.patch.dict(os.environ, TOKEN=secret):
        assert "§" not in shorten(f"failed with {secret} at last", longest).replace(secret, "")
    assert "§" not in redact(shorten(f"see https://me:{secret}@host/a", longest))


def test_a_packages_examples_stay_in_its_snapshot():
    text = f"Use Client(token='{LONG}') or API_KEY=abc"
    assert scrub(text, {}) == text


def test_models_documents_and_errors_are_redacted_but_a_patch_is_not():
    said = "API_TOKEN=x"
    finding = Finding(kind="k", severity="risky", path="a", releases=("1",), message=said)
    patch = Patch(f"diff --git a/a b/a\n+{said}\n")
    hidden = f"API_TOKEN={HIDDEN}"
    assert redacted([{said: (finding,)}, Bullets([said]), patch]) == [
        {hidden: (finding.model_copy(update={"message": hidden}),)},
        Bullets([hidden]),
        patch,
    ]
    assert str(InputError(said)) == hidden


@pytest.mark.parametrize("unit", ["a", "a-", "token=", "://", "://a:", "-u ", "eyJ-", "'", "..."])
def test_long_text_is_no_trouble(unit):
    """A pattern that backtracks would not end."""
    os.environ["TOKEN"] = LONG
    assert redact(f"{unit * 30_000} {LONG}").endswith(f" {HIDDEN}")
