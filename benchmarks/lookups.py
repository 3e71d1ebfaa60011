"""Look-ups: how often search is right, and their speed: `lookups.py [score] [time] [mcp]`."""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

from mcp import Client, StdioServerParameters
from measuring import APIWITNESS

from apiwitness.environments.uv import uv_program
from apiwitness.lookup import Lookup

HERE = Path(__file__).parent
QUESTIONS = {
    release: groups
    for name in ("questions.toml", "more_questions.toml")
    for release, groups in tomllib.loads((HERE / name).read_text(encoding="utf-8")).items()
}
TIMED = next(iter(QUESTIONS))
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
LOCK = """
version = 1
[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "agentscope" }]
[[package]]
name = "agentscope"
version = "2.0.11"
"""


def score() -> None:
    """How many questions of each group have a right answer first, and among the first five."""
    places: dict[str, list[int]] = {}
    for release, groups in QUESTIONS.items():
        lookup = Lookup(release)
        for group, questions in groups.items():
            for question, answers in questions.items():
                paths = [result["path"] for result in lookup.query_api(question)["results"]]
                ends = tuple(f".{answer}" for answer in answers)
                right = (at for at, path in enumerate(paths) if f".{path}".endswith(ends))
                places.setdefault(group, []).append(next(right, 5))
                if places[group][-1] == 5 and group != "held-out":
                    print(f"missed: {question}: {json.dumps(paths)}")
    for group, found in places.items():
        among = sum(place < 5 for place in found)
        print(f"{group}: of {len(found)}, {found.count(0)} first and {among} in the top five")


def cpu_ms(action: Callable[[], object], times: int = 30) -> float:
    """The median CPU time of an action and its child processes."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    samples = []
    for _ in range(times):
        began = used()
        action()
        samples.append(used() - began)
    return 1000 * statistics.median(samples)


def process_ms(*command: str, folder: Path = HERE, cache: Path | None = None) -> float:
    env = {**ENV, "APIWITNESS_CACHE": str(cache)} if cache else ENV
    return cpu_ms(
        lambda: subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True), 1
    )


def timings(folder: Path) -> None:
    """In a project that locks the timed release."""
    (folder / "uv.lock").write_text(LOCK)
    (folder / "pyproject.toml").write_text('[project]\nname = "app"\ndependencies = ["agentscope"]')
    lookup = Lookup(folder=folder)
    stored = len(lookup.get_method_signature("Agent")["stored"])
    searches = [cpu_ms(lambda q=q: lookup.query_api(q), 5) for q in QUESTIONS[TIMED]["plain"]]
    print(f"in process: exact {cpu_ms(lambda: lookup.get_method_signature('Agent')):.2f} ms")
    print(f"in process: search {statistics.median(searches):.1f} ms")
    show = [str(Path(sys.executable).with_name("apiwitness")), "show", "agentscope.agent.Agent"]
    first = process_ms(*show, folder=folder, cache=folder / "cache")
    print(f"with no index: {first:.0f} ms, {first / stored:.0f} ms for each of {stored} releases")
    commands = [sys.executable, "-c", "pass"], show, [*show, "--format", "json"]
    # In turn, so that a change in the machine's speed falls on all.
    rounds = [[process_ms(*command, folder=folder) for command in commands] for _ in range(40)]
    bare, text, data = map(statistics.median, zip(*rounds, strict=True))
    print(f"show: {text:.0f} ms, {text / bare:.2f} of bare Python; as JSON {data / bare:.2f}")
    install = [uv_program(), "pip", "install", "-q", "--no-deps", "--target", "site", TIMED]
    subprocess.run(install, cwd=folder, check=True)
    load = "import griffe; griffe.load('agentscope', search_paths=['site'])"
    theirs = min(process_ms(sys.executable, "-c", load, folder=folder) for _ in range(2))
    print(f"griffe loading it: {theirs:.0f} ms; show takes {text / theirs:.3f} of that")


async def mcp_ms() -> dict[str, float]:
    server = StdioServerParameters(
        command=sys.executable, args=[*APIWITNESS[1:], "mcp", "--in", TIMED], env=ENV
    )
    calls = {
        "get_method_signature": {"name": "Agent"},
        "query_api": {"query": "stream a reply"},
        "history": {"name": "Agent"},
        "search_examples": {"query": "agent"},
        "check_snippet": {"code": "from agentscope.agent import Agent\nAgent('a', sandbox=1)"},
    }
    samples: dict[str, list[float]] = {name: [] for name in calls}
    async with Client(server) as client:
        for name, arguments in [*calls.items()] * 21:
            began = time.perf_counter()
            await client.call_tool(name, arguments)
            samples[name].append(1000 * (time.perf_counter() - began))
    return {name: round(statistics.median(times), 1) for name, times in samples.items()}


def main(parts: list[str]) -> None:
    if "score" in parts:
        score()
    if "time" in parts:
        with tempfile.TemporaryDirectory() as folder:
            timings(Path(folder))
    if "mcp" in parts:
        print(f"MCP calls, ms on the clock: {asyncio.run(mcp_ms())}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["score", "time", "mcp"])
