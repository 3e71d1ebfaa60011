"""One session for each release that apiwitness.toml names: `nox -l`, `nox -s agentscope-2.0.11`."""

import sys

import nox

from apiwitness.nox import register_sessions

register_sessions()


@nox.session(python=False, default=False)
def windows(session: nox.Session) -> None:
    """Run the tests of other platforms on Python for Windows, under Wine."""
    folder = session.cache_dir / "windows"
    session.run(sys.executable, "-m", "tests.support.wine", str(folder), *session.posargs)
