"""A user's folder, with a store, a cache and a shelf of wheels of its own."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from apiwitness.__main__ import main
from apiwitness.snapshots import route
from apiwitness.snapshots.matrix.jobs import Job, plan
from apiwitness.snapshots.store.folder import Store

from .wheels import build_wheel
from .witnesses import IN_PART

ROOT = Path(__file__).resolve().parents[2]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def package(self):
        return self.json["packages"][0]

    @property
    def releases(self):
        return {release["version"]: release for release in self.package["releases"]}

    @property
    def words(self):
        """Standard output without its line wrapping."""
        return " ".join(self.out.split())

    def as_from_a_site(self, old, new):
        """The JSON that a site must give in place of this, for the neighbours `old` and `new`.

        Only an index shows that no release lies between the two, and so dates a change exactly.
        """
        text = self.out.replace(f'"removed_in": "{new}"', '"removed_in": null')
        text = text.replace(f"removed in {new}.", f"removed between {old} and {new}.")
        for exact, end in ("is last", "last"), ("arrives", "first"):
            seen = rf"Of the releases that were seen, \1 is the {end} to have it."
            text = re.sub(rf'It {exact} in ([^\s"]+)\.', seen, text)
        text = re.sub(r'"deprecated_in": "[^"]+"', '"deprecated_in": null', text)
        return json.loads(
            re.sub(
                r'deprecated in \S+ and (?=removed between)| It was deprecated in [^\s"]+(?=")',
                "",
                text,
            )
        )

    @property
    def error(self):
        """The one message of a run that failed."""
        messages = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert len(messages) == 1, self.err
        assert self.out == ""
        return messages[0]


class Project:
    compilations = None
    reads_only = False

    def __init__(self, base, real=False):
        self.base = base
        self.folder, self.wheels, self.store, self.cache = (
            base / name for name in ("project", "wheels", "store", "cache")
        )
        self.folder.mkdir(parents=True)
        self.wheels.mkdir()
        self.env = {
            **os.environ,
            "APIWITNESS_STORE": str(self.store),
            "APIWITNESS_CACHE": str(self.cache),
            "COLUMNS": "80",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.source = [] if real else ["--no-index", "--find-links", str(self.wheels)]
        if not real:
            self.env["UV_CACHE_DIR"] = str(base / "uv")
        else:
            self.share_compilations()

    def share_compilations(self):
        """For a project with dependencies that other tests have already compiled."""
        for area in ("bytecode", "summaries") if self.compilations else ():
            (self.compilations / area).mkdir(parents=True, exist_ok=True)
            self.cache.mkdir(exist_ok=True)
            (self.cache / area).symlink_to(self.compilations / area)

    def wheel(self, name, version, files, **options):
        return build_wheel(self.wheels, name, version, files, **options)

    def use_index(self, index):
        self.source = ["--index-url", index.url]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def command(self, *arguments):
        may_run = arguments[:1] in [("check",), ("upgrade",), ("drift",), ("run",)]
        options = [*["--no-run"] * (may_run and self.reads_only), *self.source]
        return [sys.executable, "-m", "apiwitness", *map(str, arguments), *options]

    def cli(self, *arguments, stdin="", **options):
        """In this process, unless options of `subprocess.run` call for another."""
        run = self._in_child if options else self._in_process
        result = run(self.command(*arguments), stdin, **options)
        assert "Traceback" not in result.err, result.err
        assert "bug of its own" not in result.err, result.err
        return result

    def _in_child(self, command, stdin, **options):
        options = {"cwd": self.folder, "env": self.env, **options}
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    def _in_process(self, command, stdin):
        streams = [
            io.TextIOWrapper(io.BytesIO(text), "utf-8") for text in (stdin.encode(), b"", b"")
        ]
        with (
            contextlib.chdir(self.folder),
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.multiple(
                sys, **dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
            ),
            mock.patch.object(route, "plan", _plan_in_part if IN_PART else route.plan),
            pytest.raises(SystemExit) as ending,
        ):
            main(command[3:])
        out, err = (stream.detach().getvalue().decode() for stream in streams[1:])
        return Result(ending.value.code or 0, out, err)

    def plain(self, *arguments):
        """Without the options that say where packages come from."""
        source, self.source = self.source, []
        try:
            return self.cli(*arguments)
        finally:
            self.source = source

    def ask(self, *arguments, **options):
        return self.cli(*arguments, "--format", "json", **options)

    def snapshot(self, name, version="*"):
        store = Store(self.store)
        (slot,) = store.records(name, version)
        return store.load(slot)

    def api_of(self, files, name="lib", **options):
        self.wheel(name, "1.0", files, **options)
        result = self.ask("run", name)
        assert result.releases["1.0"]["state"] == "ok", result.releases["1.0"]["error"]
        return self.snapshot(name).api

    def processes(self):
        """The command lines and variables of live processes that mention this project, but for
        the nox processes that all tests share."""
        lines = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                content = path.read_bytes() + path.with_name("environ").read_bytes()
                is_ours = f"PPid:\t{os.getpid()}\n" in path.with_name("status").read_text()
                if not (is_ours and b"nox_process" in content):
                    lines.append(content.decode(errors="replace"))
            except OSError:
                continue
        return [line for line in lines if f"{self.base}/" in line]


def _plan_in_part(*arguments):
    """As if `limits.whole_kb` were 0."""
    job = plan(*arguments)
    if not isinstance(job, Job):
        return job
    return job.model_copy(update={"limits": job.limits.model_copy(update={"whole_kb": 0})})
