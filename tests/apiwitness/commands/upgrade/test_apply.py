"""`apiwitness upgrade --apply`, with uv and with no lock. tests/real has the other tools."""

import shutil
import signal
import subprocess

import pytest

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.environments.uv import uv_program
from tests.support.applying import FIXED, USE, Shop, apply, files_of, held, moved, tool
from tests.support.waiting import wait_for

pytestmark = pytest.mark.reads_only
JSON, LATEST = ("--format", "json"), ("--to", "latest")
PYPROJECT = """[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = [
    "lib >= 1, < 2",  # the main one
    'frail~=1.0',
]

[dependency-groups]
dev = ["built", "ancient"]

[[tool.uv.index]]
url = "{url}"
default = true
"""


@pytest.fixture(scope="module")
def shop(shared_project):
    index = Shop(shared_project.base / "served")
    shared_project.use_index(index)
    yield index
    index.close()


@pytest.fixture
def user(shared_project, shop):
    shutil.rmtree(shared_project.folder)
    shared_project.write("use.py", USE)
    shop.mark.unlink(missing_ok=True)
    return shared_project


def uv(user, shop, *arguments):
    with shop.as_it_was():
        tool(user, uv_program(), *arguments, "--no-cache")
    shop.mark.unlink(missing_ok=True)


@pytest.mark.slow
def test_uv_writes_the_lock_and_a_second_run_changes_nothing(user, shop):
    manifest = user.write("pyproject.toml", PYPROJECT.format(url=shop.url))
    uv(user, shop, "lock")
    result = apply(user, *LATEST, *JSON)
    assert (result.code, result.json["verdict"]) == (0, "compatible")
    assert moved(result) == {"lib": "2.0", "frail": "2.0", "under": "2.0"}
    assert held(result) == {"frail": ("2.0", "breaks"), "built": ("1.0", "no-wheel")}
    assert result.json["pins"] == ["built==1.0", "frail==2.0"]
    assert [f["path"] for f in result.json["applied"]["held"][1]["findings"]] == ["frail.run"]
    wanted = PYPROJECT.format(url=shop.url).replace("< 2", "< 3").replace("~=1.0", "~=2.0")
    after = files_of(user)
    assert (manifest.read_text(), after["use.py"].decode()) == (wanted, FIXED)
    assert b"lib-2.0.tar.gz" in after["uv.lock"]
    assert not shop.mark.exists()
    tool(user, uv_program(), "lock", "--check")
    again = apply(user, *LATEST)
    assert "There is nothing to write, and 2 are held back." in again.words
    assert (again.code, files_of(user)) == (0, after)


def test_diff_shows_all_that_would_be_written_to_a_plain_requirements_file(user, shop):
    before = "# ours\r\nlib==1.0  # why\r\nfrail>=1\r\n"
    user.write("requirements.txt", before.encode())
    user.write("old.txt", "lib==1.0\nfrail==1.0\nunder==1.0")
    untouched = files_of(user)
    shown = apply(user, "--from", "old.txt", *LATEST, "--diff", *JSON)
    assert (shown.code, files_of(user)) == (0, untouched)
    assert not any(finding["fixed"] for finding in shown.json["findings"])
    patch = shown.json["applied"]["diff"].encode()
    subprocess.run(["git", "apply"], input=patch, cwd=user.folder, check=True)
    assert files_of(user) == untouched | {
        "requirements.txt": b"# ours\r\nlib==2.0  # why\r\nfrail>=1,<3.0\r\n",
        "use.py": FIXED.encode(),
    }


def test_a_missing_tool_changes_nothing_and_gives_the_command(user, monkeypatch):
    user.write("pyproject.toml", '[tool.poetry.dependencies]\nlib = "^1"\n')
    user.write("poetry.lock", 'package = []\n[metadata]\nlock-version = "2.0"\ncontent-hash = ""\n')
    monkeypatch.setitem(user.env, "PATH", "")
    before, result = files_of(user), apply(user, *LATEST)
    assert (result.code, files_of(user)) == (3, before)
    assert "`uv tool install poetry`" in result.err and "`poetry update --lock`" in result.err


def project(*lines, more="", python=">=3.9", name="app"):
    head = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = "{python}"\n'
    return f"{head}dependencies = {list(lines)}\n{more}"


def test_the_lock_keeps_its_index_and_its_ranges_and_gets_no_password(user, shop, monkeypatch):
    text = project("lib<2", "frail", more='[tool.uv]\nconstraint-dependencies = ["under<2"]\n')
    user.write("pyproject.toml", text)
    uv(user, shop, "lock", "--default-index", shop.url)
    monkeypatch.setattr(shop, "credentials", "me:hunter2")
    monkeypatch.setattr(user, "source", ["--index-url", shop.url.replace("//", "//me:hunter2@")])
    result = apply(user, "--to", "2022-02-15", *JSON)
    assert (result.code, moved(result), held(result)) == (0, {"frail": "1.5"}, {})
    after = files_of(user)
    assert after["pyproject.toml"].decode() == text
    assert f'"{shop.url}"'.encode() in after["uv.lock"] and b"hunter2" not in after["uv.lock"]


def test_a_tool_that_fails_leaves_every_file_as_it_was(user, shop):
    user.write("pyproject.toml", project("lib", "frail"))
    uv(user, shop, "lock", "--default-index", shop.url)
    user.write("pyproject.toml", project("lib", "frail", "nowhere; os_name == 'other'"))
    before, result = files_of(user), apply(user, *LATEST)
    assert (result.code, files_of(user)) == (3, before)
    assert "uv could not lock the upgrade" in result.err and "nowhere" in result.err


@pytest.mark.slow
def test_edits_get_their_floor_and_an_import_that_lost_its_supplier_is_declared(user, shop):
    user.write("use.py", "import shaky, tidy, under\nshaky.run()\ntidy.trim('')\n")
    manifest = user.write("pyproject.toml", project("shaky", "tidy>=1"))
    uv(user, shop, "lock", "--default-index", shop.url)
    result = apply(user, *JSON)
    assert (result.code, held(result)) == (0, {"shaky": ("1.1", "unknown")})
    assert manifest.read_text() == project("shaky", "tidy>=1.1", "under>=2.0")
    tool(user, uv_program(), "lock", "--check", "--default-index", shop.url)


@pytest.mark.slow
def test_what_an_earlier_fix_needs_is_declared_while_its_edits_stand(user, shop):
    forwards = "from under import clean\nimport warnings\ndef wash(text):\n"
    forwards += "    warnings.warn('wash has moved; use under.clean instead', DeprecationWarning)\n"
    forwards += "    return clean(text)\n"
    with shop.adding() as add:
        add("under", "1.1", "def clean(text): return text.strip()\n")
        add("under", "2.1", "def clean(text): return text.strip()\n")
        add("soap", "1.0", forwards, requires=["under"])
        add("soap", "2.0", "", requires=["under"])
        code = "from soap import wash\nfrom tidy import trim\n\nwash(trim(''))\n"
        user.write("use.py", code)
        user.write("old.txt", "soap==1.0\ntidy==1.0\nunder==1.1")
        path = user.write("requirements.txt", "soap>=1\ntidy<1.1\n")
        fixed = user.cli("upgrade", "--from", "old.txt", *LATEST, "--fix", "--no-checker", *JSON)
        assert fixed.json["fixes"]["needs"] == ["tidy>=1.1", "under"]
        low = apply(user, "--from", "old.txt")
        assert low.code == 3 and "earlier --fix need tidy>=1.1" in low.error
        edited = files_of(user)["use.py"]
        user.write("use.py", code)
        assert apply(user, "--from", "old.txt", "--diff").code == 0
        user.write("use.py", edited)
        assert apply(user, "--from", "old.txt", *LATEST).code == 0
    assert path.read_text() == "soap>=1\ntidy>=1.1,<2.1\nunder>=2.1\n"


@pytest.mark.slow
def test_allow_builds_moves_a_package_that_has_no_wheel(user, shop):
    user.write("use.py", "import built\n")
    user.write("pyproject.toml", project("built", "ancient"))
    uv(user, shop, "lock", "--default-index", shop.url)
    result = apply(user, "--allow-builds", *JSON)
    assert (result.code, moved(result), held(result)) == (0, {"built": "2.0"}, {})
    tool(user, uv_program(), "lock", "--check", "--default-index", shop.url)


@pytest.mark.parametrize("stage", ["locking", pytest.param("testing", marks=pytest.mark.slow)])
def test_ctrl_c_leaves_no_child_and_no_change(user, shop, stage, tmp_path, monkeypatch):
    user.write("pyproject.toml", project("lib<2"))
    user.write("use.py", "import lib\nlib.product(2)\n")
    uv(user, shop, "lock", "--default-index", shop.url)
    mark, command = (
        tmp_path / "waiting",
        user.command("upgrade", "--apply", *LATEST, "--no-checker"),
    )

    def stall():
        if not any("\0lock\0" in line for line in user.processes()):
            return None
        mark.touch()
        return "hang"

    if stage == "locking":
        monkeypatch.setattr(shop, "faults", {"/lib/": stall})
    else:  # once the copy has the edit
        command += ["--command", f"if ! grep -q product use.py; then touch {mark}; sleep 600; fi"]
    before, options = files_of(user), {"cwd": user.folder, "env": user.env, "text": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:
        wait_for(mark.exists)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, files_of(user)) == (130, before)
    assert said.endswith("Interrupted. No file was changed.\n")
    wait_for(lambda: not user.processes())


@pytest.mark.parametrize("kind", ["link", "read-only"])
def test_a_lock_that_is_not_ours_to_write_is_refused(user, kind, tmp_path):
    user.write("pyproject.toml", project("lib"))
    lock = user.write("uv.lock", "version = 1\n")
    if kind == "link":
        lock.symlink_to(lock.rename(tmp_path / "uv.lock"))
    else:
        lock.chmod(0o444)
    result = apply(user)
    assert result.code == 2 and "uv.lock is read-only, or a link to a file outside" in result.error


@pytest.mark.slow
def test_a_file_with_hashes_gets_new_ones_and_whatever_it_now_lacks(user, shop):
    def hashed(*pins):
        digests = (shop.digest(f"{pin.replace('==', '-')}-py3-none-any.whl") for pin in pins)
        return "".join(f"{p} \\\n  --hash=sha256:{d}\n" for p, d in zip(pins, digests, strict=True))

    user.write("use.py", "import tidy\n")
    path = user.write("requirements.txt", hashed("tidy==1.0", "under==1.0"))
    user.write("target.txt", "tidy==2.0")
    assert apply(user, "--to", "target.txt").code == 0
    assert path.read_text() == hashed("tidy==2.0", "under==1.0", "fresh==1.0")


@pytest.mark.slow
def test_compiled_files_keep_their_headings_and_agree(user, shop):
    user.write("requirements/base.in", "lib<2\nfrail\n")
    user.write("requirements/dev.in", "-c base.txt\nunder\n")
    for name in ("base", "dev"):
        files = f"requirements/{name}.in", "-o", f"requirements/{name}.txt"
        uv(user, shop, "pip", "compile", *files, "--generate-hashes", "-i", shop.url)
    before = files_of(user)
    assert moved(apply(user, *LATEST, *JSON)) == {"lib": "2.0", "frail": "2.0", "under": "2.0"}
    after = files_of(user)
    assert after["requirements/base.in"] == b"lib<3\nfrail\n"
    for name in ("requirements/base.txt", "requirements/dev.txt"):
        assert after[name].split(b"\n")[:2] == before[name].split(b"\n")[:2]
        assert b"\nunder==2.0" in after[name] and shop.url.encode() not in after[name]
    assert shop.digest("lib-2.0.tar.gz").encode() in after["requirements/base.txt"]
    assert not shop.mark.exists()


@pytest.mark.slow
def test_a_workspace_with_a_neighbour_and_an_export(user, shop):
    tables = '[tool.uv.workspace]\nmembers = ["part"]\n[tool.uv.sources]\n'
    tables += (
        f'near = {{ path = "../near" }}\n[[tool.uv.index]]\nurl = "{shop.url}"\ndefault = true\n'
    )
    user.write("../near/pyproject.toml", project(name="near"))
    user.write("pyproject.toml", project("frail==1.0", "near", more=tables))
    member = user.write("part/pyproject.toml", project("lib==1.0", name="part"))
    uv(user, shop, "lock")
    uv(user, shop, "export", "--locked", "--all-packages", "--no-hashes", "-o", "requirements.txt")
    result = apply(user, *LATEST)
    assert "The upgrade moved 3 packages, and 1 is held back." in result.words, result.out
    assert member.read_text() == project("lib==2.0", name="part")
    assert b"\nfrail==2.0" in files_of(user)["requirements.txt"]
    tool(user, uv_program(), "lock", "--check")


@pytest.mark.slow
def test_a_script_gets_its_code_its_block_and_its_lock(user, shop):
    block = '# /// script\n# dependencies = ["lib==1.0", "frail<2"]\n# ///\n'
    script = user.write("use.py", block + USE)
    uv(user, shop, "lock", "--script", "use.py", "--default-index", shop.url)
    assert apply(user, "use.py", *LATEST).code == 0
    assert script.read_text() == block.replace("1.0", "2.0").replace("<2", "<3") + FIXED
    tool(user, uv_program(), "lock", "--check", "--script", "use.py", "--default-index", shop.url)


@pytest.mark.slow
def test_a_range_that_cannot_be_edited_holds_its_package(user, shop):
    text = 'from setuptools import setup\nsetup(install_requires="""\nlib<2\nfrail<2\n""")\n'
    user.write("setup.py", text)
    user.write("old.txt", "lib==1.0\nfrail==1.0\nunder==1.0")
    before, result = files_of(user), apply(user, "--from", "old.txt", *LATEST, *JSON)
    assert held(result) == {"frail": ("1.5", "not-edited"), "lib": ("1.0", "not-edited")}
    assert files_of(user) == before


@pytest.mark.slow
def test_a_pin_stays_where_the_oldest_python_can_install_it(user, shop):
    shop.add("modern", "1.0", "")
    user.write("use.py", "import modern\n")
    manifest = user.write("pyproject.toml", project("modern==1.0"))
    tool(user, uv_program(), "lock", "--default-index", shop.url, "--no-cache")
    shop.add("modern", "1.5", "")
    shop.add("modern", "2.0", "", python=">=3.10")
    assert held(apply(user, *LATEST, *JSON)) == {"modern": ("1.5", "python")}
    assert manifest.read_text() == project("modern==1.5")


@pytest.mark.slow
@pytest.mark.skipif(not all(map(find_interpreter, ("3.11", "3.12"))), reason="needs two Pythons")
@pytest.mark.parametrize(("module", "python"), [("json", "3.12"), ("asyncore", "3.11")])
def test_python_moves_or_is_held_like_a_package(user, shop, module, python):
    user.write("use.py", f"import frail, {module}\n")
    user.write(".python-version", "3.11\n")
    user.write("pyproject.toml", project("frail<2", python="==3.11.*"))
    uv(user, shop, "lock", "--default-index", shop.url, "--python", find_interpreter("3.11").path)
    result, after = apply(user, "--python", "3.12", *JSON), files_of(user)
    assert (result.code, moved(result)["frail"]) == (0, "1.5")
    assert held(result) == ({"python": ("3.11", "breaks")} if python == "3.11" else {})
    assert after[".python-version"].decode() == f"{python}\n"
    assert after["pyproject.toml"].decode() == project("frail<2", python=f"=={python}.*")
