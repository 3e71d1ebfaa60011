"""Decode and read text, and write files whole or not at all."""

import codecs
import contextlib
import io
import os
import secrets
import shutil
import sys
import time
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomli

from .errors import InputError

REMOVERS = 16
LARGEST_TEXT = 64 << 20
REPLACING_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2)
BYTE_ORDER_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_bytes(path: Path, largest: int = LARGEST_TEXT) -> bytes:
    """A file's content, or an error that says why it cannot be had."""
    try:
        with path.open("rb") as stream:
            content = stream.read(largest + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > largest:
        raise InputError(f"{path} is larger than the limit of {largest >> 20} MB for such a file.")
    return content


def encoding_of(content: bytes) -> str:
    """UTF-8, unless a byte order mark says UTF-16, as Windows PowerShell writes it.

    The codec keeps the mark as a character, so that encoding gives the same bytes back.
    """
    return BYTE_ORDER_MARKS.get(content[:2], "utf-8")


def decode_exactly(content: bytes, name: object, errors: str = "strict") -> str:
    """Bytes as text, with their mark and their line ends. `name` is for the error."""
    try:
        text = content.decode(encoding_of(content), errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {name} is not valid {error.encoding.upper()}. Save it as UTF-8."
        ) from error
    if errors == "strict" and "\0" in text:
        raise InputError(
            f"There are NUL bytes in {name}, so it is not text, or is UTF-16 without a byte "
            "order mark. Save it as UTF-8."
        )
    return text


def decode(content: bytes, name: object = "it", errors: str = "strict") -> str:
    """Bytes as text, with plain line ends. A log takes `errors="replace"`, for its stray bytes."""
    return plain_lines(decode_exactly(content, name, errors))


def plain_lines(text: str) -> str:
    """Text without a byte order mark, and with one kind of line end."""
    return text.lstrip("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def python_encoding(content: bytes) -> str:
    """The encoding of Python source, by Python's own rule. Like `encoding_of`, it keeps a mark."""
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")


def decode_python(content: bytes, name: object = "it") -> str:
    """Python source as text, with plain line ends."""
    try:
        return plain_lines(content.decode(python_encoding(content)))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise InputError(
            f"Python cannot decode {name}. Save it as UTF-8, or name its encoding in a "
            "`# coding:` line."
        ) from error


def read_text(path: Path, largest: int = LARGEST_TEXT, errors: str = "strict") -> str:
    """A file as text, with plain line ends."""
    return decode(read_bytes(path, largest), path, errors)


def read_python(path: Path, largest: int = LARGEST_TEXT) -> str:
    """A Python file as text, with plain line ends."""
    return decode_python(read_bytes(path, largest), path)


def read_toml(path: Path, largest: int = LARGEST_TEXT) -> dict[str, Any]:
    """A TOML file's tables, or an error that names the line."""
    try:
        return tomli.loads(read_text(path, largest))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to read. Flatten it.") from error


def refuse_file_as_folder(folder: Path, shown: str) -> None:
    """Raise if a folder cannot be made there."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f"{shown} is a file, or is inside one. Give a folder.")


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """`durable` waits for the disk, so that a power cut cannot leave the file empty."""
    path = path.resolve() if path.is_symlink() else path
    with _drafted(path, content, durable) as partial:
        with contextlib.suppress(OSError):
            shutil.copymode(path, partial)
        # Windows replaces no file that a reader, or a virus scanner, has open.
        for pause in REPLACING_PAUSES if sys.platform == "win32" else ():
            try:
                partial.replace(path)
                return
            except PermissionError:
                time.sleep(pause)
        partial.replace(path)


def create_atomically(path: Path, content: bytes) -> bool:
    """False, with nothing changed, if the name is taken."""
    if os.path.lexists(path):
        return False
    with _drafted(path, content, durable=True) as partial:
        try:
            os.link(partial, path)  # unlike renaming, it cannot overwrite
        except FileExistsError:
            return False
        except OSError:  # a file system without links
            partial.replace(path)
    return True


@contextlib.contextmanager
def _drafted(path: Path, content: bytes, durable: bool) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        yield partial
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def remove(folder: Path) -> None:
    """Delete a folder, whatever rights its contents have."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # imported code may have left folders that cannot be entered
        for parent, names, files in os.walk(folder):
            # Windows deletes no file that is marked read-only.
            locked = [*names, *files] if sys.platform == "win32" else names
            for path in (Path(parent, name) for name in locked):
                with contextlib.suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def empty_quickly(folder: Path) -> None:
    """Delete what can be deleted in a large folder that nothing else is changing.

    Some disks take milliseconds for each folder, and a package can have thousands.
    """
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    levels = [[str(folder)] if sys.platform != "win32" else []]  # a junction looks like a folder
    with contextlib.suppress(OSError), ThreadPoolExecutor(REMOVERS) as pool:
        while levels[-1]:
            entries = [entry for parent in levels[-1] for entry in os.scandir(parent)]
            levels.append([entry.path for entry in entries if entry.is_dir(follow_symlinks=False)])
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry)
        for level in reversed(levels[1:]):
            shares = (level[start::REMOVERS] for start in range(min(REMOVERS, len(level))))
            list(pool.map(lambda share: list(map(os.rmdir, share)), shares))


def shown_path(path: Path, folder: Path) -> str:
    """The path as a report shows it: from that folder, with forward slashes."""
    try:
        return Path(os.path.relpath(folder / path, folder)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def repository_of(folder: Path) -> Path | None:
    """The top of the git work tree that a folder is in."""
    real = folder.resolve()
    marks = (top / ".git" for top in (real, *real.parents))
    return next((m.parent for m in marks if os.path.isfile(m) or os.path.exists(m / "HEAD")), None)


def local_path(place: str) -> Path | None:
    """The path of a place that is a path or a `file:` URL."""
    if place.lower().startswith("file:"):
        from urllib.request import url2pathname  # slow to import

        url = urlsplit(place)
        share = "" if url.netloc in ("", "localhost") else f"//{url.netloc}"
        return Path(url2pathname(share + url.path))
    return None if "://" in place else Path(place)
