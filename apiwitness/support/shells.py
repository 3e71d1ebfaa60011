"""What differs between the system shells: `sh`, and Windows's `cmd`."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import PurePath, PureWindowsPath


class PosixShell:
    """`/bin/sh`."""

    def invocation(self, command: str) -> list[str] | str:
        """What to start so that the shell runs the command."""
        return ["/bin/sh", "-c", command]

    def program_of(self, command: str) -> str | None:
        """The program that the command starts with, or None if it is no command."""
        try:
            return next((word for word in shlex.split(command) if "=" not in word), None)
        except ValueError:
            return None

    def found_no_program(self, command: str, code: int, path: str) -> bool:
        """Whether the exit code says that a program is missing, and not that it failed."""
        return code == 127

    def join(self, words: Iterable[str]) -> str:
        """A command line for the user to paste."""
        return shlex.join(words)

    def activation(self, environment: PurePath) -> str:
        """The command that enters a virtual environment."""
        return self.join(["source", str(environment / "bin" / "activate")])


class WindowsShell(PosixShell):
    """`cmd.exe`, where a backslash is part of a path and only double quotes quote."""

    BUILT_IN = re.compile(
        "call|cd|chdir|copy|del|dir|echo|exit|for|if|md|mkdir|move|pushd|rd|rmdir|set|start|type"
    )

    def invocation(self, command: str) -> list[str] | str:
        """One string, since cmd does not undo the quoting that Python gives a list. With `/s` it
        drops just the outer quotes."""
        return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /s /c "{command}"'

    def program_of(self, command: str) -> str | None:
        """The first word, which may be quoted."""
        first = re.match(r'[\s(@]*(?:"([^"]+)"|([^\s"&|<>()]+))', command)
        return first[1] or first[2] if first else None

    def found_no_program(self, command: str, code: int, path: str) -> bool:
        """cmd exits with 9009, or with the 1 of any failure, and says why in the user's language.
        So a bare name is looked for."""
        name = (self.program_of(command) or "").lower()
        is_bare = PureWindowsPath(name).stem == name
        return code == 9009 or (
            code == 1
            and is_bare
            and not self.BUILT_IN.fullmatch(name)
            and not shutil.which(name, path=path)
        )

    def join(self, words: Iterable[str]) -> str:
        """Quotes keep cmd from taking the `>` of a requirement for a redirection."""
        return " ".join(
            word if re.fullmatch(r"[\w.:=+/\\-]+", word) else '"' + word.replace('"', '""') + '"'
            for word in words
        )

    def activation(self, environment: PurePath) -> str:
        """The script is a command there."""
        return self.join([str(environment / "Scripts" / "activate")])


SHELL = WindowsShell() if sys.platform == "win32" else PosixShell()
