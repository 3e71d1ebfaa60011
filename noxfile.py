"""One session for each release that apiwitness.toml names: `nox -l`, `nox -s agentscope-2.0.11`."""

from apiwitness.nox import register_sessions

register_sessions()
