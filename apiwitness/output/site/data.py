"""What a package's page loads: its names, their docstrings, and a table of contents."""

import hashlib

from ..docstrings import blocks_of, summary_of
from .comparisons import Volume, change_data
from .packing import for_reading, pack
from .story import Story

DOCS_PER_FILE = 500


def page_data(story: Story, volumes: list[Volume]) -> tuple[object, dict[str, bytes]]:
    """The table of contents, which goes in the page itself, and the files of names and docs."""
    files: dict[str, bytes] = {}

    def add(title: str, data: object) -> str:
        # Named by its content, so that a browser never mixes one night's files with another's.
        content = pack(data)
        key = hashlib.sha256(content).hexdigest()[:16]
        path = f"packages/{story.package.name}/data/{title}-{key}.js"
        files[path] = content
        return path

    docs = story.history.docs
    by_release = {volume.at: volume for volume in volumes}
    contents = {
        "name": story.package.name,
        "names": add("names", _names(story)),
        "docs": [
            add("docs", [blocks_of(doc) for doc in docs[start : start + DOCS_PER_FILE]])
            for start in range(0, len(docs), DOCS_PER_FILE)
        ],
        "docs_per_file": DOCS_PER_FILE,
        "releases": [
            {
                "version": chapter.version,
                "python": chapter.listed and chapter.listed.python,
                "probes": chapter.probes,
                "error": chapter.error,
                "comparisons": by_release[at].path if at else None,
                "compared_from": by_release[at].first if at else 0,
            }
            for at, chapter in enumerate(story.seen)
        ],
        "without_api": [chapter.version for chapter in story.chapters if not chapter.has_api],
    }
    return for_reading(contents), files


def _names(story: Story) -> dict[str, object]:
    return {
        **story.history.model_dump(exclude={"docs", "public"}, exclude_defaults=True),
        "summaries": [summary_of(doc) for doc in story.history.docs],
        "upgrades": [
            [change_data(c) for c in chapter.comparison.changes if c.severity != "safe"]
            for chapter in story.seen
        ],
    }
