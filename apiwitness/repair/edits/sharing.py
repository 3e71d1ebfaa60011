"""Whether a name that one of the user's files imports may be taken from there by another."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ...analysis.reading.sources import Source

WORD_OR_STAR = re.compile(r"\w+|(?<=import)\s*\*")


class Sharing:
    """Goes by the text alone, since a name may also be taken by `patch` or by `import *`."""

    def __init__(self, sources: Sequence[Source], is_whole_project: bool) -> None:
        self._sources = sources
        self._is_whole_project = is_whole_project

    def is_private(self, source: Source, name: str) -> bool:
        """Whether no other file mentions both that file's module and the name."""
        if source.path.stem == "__init__" or not self._is_whole_project:
            return False
        others = self._files_by_word[source.path.stem] - {source.path}
        return all(others.isdisjoint(self._files_by_word[word]) for word in (name, "*"))

    @cached_property
    def _files_by_word(self) -> defaultdict[str, set[Path]]:
        files: defaultdict[str, set[Path]] = defaultdict(set)
        for source in self._sources:
            for word in set(WORD_OR_STAR.findall(source.text)):
                files[word.strip()].add(source.path)
        return files
