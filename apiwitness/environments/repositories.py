"""Give a copy of a project a git repository of its own, which borrows the real one's objects.

Git only reads from a borrowed object store. The refs, the index and the configuration are the
copy's own, and it has no hooks. So its cost does not grow with the history.
"""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import CouldNotFindOut

SECONDS = 300
# Git sets these for its hooks. Each would lead a command back to the real repository.
LOCATING_VARIABLES = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|QUARANTINE_PATH"
    r"|ALTERNATE_OBJECT_DIRECTORIES|(GRAFT|SHALLOW)_FILE|(INTERNAL_SUPER_)?PREFIX|NAMESPACE"
    r"|CONFIG|CONFIG_PARAMETERS)"
)
# Nothing that names a program to run, or a place to write.
KEPT_SETTINGS = re.compile(
    r"core\.(filemode|ignorecase|symlinks|autocrlf|eol|precomposeunicode|abbrev|longpaths)"
    r"|extensions\.(objectformat|partialclone)|user\.(name|email)|branch\..+\.(remote|merge)"
    r"|remote\..+\.(url|fetch|promisor|partialclonefilter)|submodule\.(.+\.)?(url|active)"
)
OWN_SETTINGS = (
    ("core.repositoryformatversion", "1"),
    # Copied files keep their size and time, so git need not read them all to see no change.
    ("core.checkstat", "minimal"),
    ("core.trustctime", "false"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
)
NOWHERE = "/apiwitness-does-not-push-from-a-copy/"


def without_repository(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, without those that tell git where a repository is."""
    return {
        name: text for name, text in variables.items() if not LOCATING_VARIABLES.fullmatch(name)
    }


@dataclass(frozen=True)
class Repository:
    """A work tree of the user's."""

    top: Path
    own: Path
    """The folder with its HEAD and index."""
    common: Path
    """The folder with the objects, which is another in a linked work tree."""

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """The work tree that holds the folder, if git is installed and finds one."""
        if shutil.which("git") is None:
            return None
        said = _git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        paths = [(folder / line).resolve() for line in said.split("\n") if line]
        return cls(*paths) if len(paths) == 3 and folder.is_relative_to(paths[0]) else None

    @functools.cached_property
    def tracked(self) -> list[str]:
        """The files in its index, from the top."""
        return _git(self.top, "ls-files", "-z").split("\0")[:-1]

    @property
    def description(self) -> str:
        """Its commit and nearest tag, from which a build may take its version."""
        return _git(self.top, "describe", "--tags", "--always", "--long")

    def copy_to(self, top: Path, is_trusted: bool, edited: Collection[Path] = ()) -> None:
        """Make a repository at the top of a copy of the work tree, or of a part of it.

        One that is not trusted gets no address of a remote, which may hold a token.
        """
        folder = top / ".git"
        for name in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info", "hooks"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        branch = _git(self.top, "symbolic-ref", "--quiet", "HEAD")
        texts = {
            "objects/info/alternates": f"{(self.common / 'objects').as_posix()}\n",
            "HEAD": f"ref: {branch}" if branch else _git(self.top, "rev-parse", "HEAD"),
            "packed-refs": _git(self.top, "for-each-ref", "--format=%(objectname) %(refname)"),
            "config": self._configuration(is_trusted),
        }
        for name, text in texts.items():
            (folder / name).write_bytes(os.fsencode(text))
        shared = ("shallow", "info/exclude", "info/attributes", "info/grafts")
        own = ("index", *(path.name for path in self.own.glob("sharedindex.*")))
        for source, names in ((self.common, shared), (self.own, own)):
            for name in names:
                if (source / name).is_file():
                    shutil.copy2(source / name, folder / name)
        # What was left out, or is a link that now leads elsewhere, must not look like a change.
        unlike = [name for name in self.tracked if _differs(self.top / name, top / name)]
        # Nor must an edit of ours, or a version that git describes would differ by it.
        if ours := [name for name in self.tracked if self.top / name in edited]:
            places = f"--git-dir={folder}", f"--work-tree={self.top}"
            unlike += set(ours) - set(_git(self.top, *places, "ls-files", "-mz").split("\0"))
        if unlike:
            arguments = ("--git-dir=.git", "update-index", "--skip-worktree", "-z", "--stdin")
            _git(top, *arguments, given="\0".join(unlike))

    def _configuration(self, is_trusted: bool) -> str:
        listed = _git(self.top, "config", "--local", "--includes", "--list", "-z").split("\0")
        pairs = [
            (key, text if has else "true") for key, has, text in (e.partition("\n") for e in listed)
        ]
        kept = [(key, text) for key, text in pairs if KEPT_SETTINGS.fullmatch(key)]
        kept = [(key, text) for key, text in kept if is_trusted or not key.endswith(".url")]
        addresses = [self.top.as_posix(), self.common.as_posix()]
        addresses += [text for key, text in kept if key.endswith(".url")]
        blocked = [(f"url.{NOWHERE}.pushinsteadof", address) for address in addresses]
        return "".join(_setting(key, text) for key, text in (*kept, *OWN_SETTINGS, *blocked))


def _differs(real: Path, copied: Path) -> bool:
    if os.path.islink(real) and os.path.islink(copied):
        return os.readlink(real) != os.readlink(copied)
    return not os.path.lexists(copied) and os.path.lexists(real)


def _setting(key: str, text: str) -> str:
    def quoted(value: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {quoted(text)}\n"


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    """What git prints, or nothing if it fails."""
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            env=without_repository(os.environ),
            input=os.fsencode(given),
            capture_output=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise CouldNotFindOut(
            f"git took more than {SECONDS} s in {folder}. See whether `git status` works there."
        ) from error
    return "" if done.returncode else os.fsdecode(done.stdout)
