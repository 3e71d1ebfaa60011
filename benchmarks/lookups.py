"""Look-ups: how often search is right, and their speed beside griffe loading the same package."""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

from mcp import Client, StdioServerParameters
from measuring import APIWITNESS, measure

from apiwitness.environments.uv import uv_program
from apiwitness.lookup import Lookup

QUESTIONS = tomllib.loads(Path(__file__).with_name("questions.toml").read_text(encoding="utf-8"))
TIMED = next(iter(QUESTIONS))
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
PEAK = (
    "import resource, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL); "
    "print(resource.getrusage(-1).ru_maxrss / 1024)"
)


def score() -> None:
    right = {"exact": 0, "plain": 0}
    for release, groups in QUESTIONS.items():
        measure([*APIWITNESS, "run", release], ENV)
        lookup = Lookup(release)
        for group, limit in (("exact", 1), ("plain", 5)):
            for question, answers in groups[group].items():
                paths = [result["path"] for result in lookup.query_api(question, limit)["results"]]
                if any(f".{path}".endswith(f".{answer}") for path in paths for answer in answers):
                    right[group] += 1
                else:
                    print(f"missed: {question}: {json.dumps(paths)}")
    for group, count in right.items():
        print(f"{group}: {count} of {sum(len(groups[group]) for groups in QUESTIONS.values())}")


def median_ms(action: Callable[[], object], times: int = 30) -> float:
    samples = []
    for _ in range(times + 1):
        began = time.perf_counter()
        action()
        samples.append(time.perf_counter() - began)
    return 1000 * statistics.median(samples[1:])


def process_ms(*command: str, times: int = 30) -> float:
    return median_ms(
        lambda: subprocess.run(command, env=ENV, stdout=subprocess.DEVNULL, check=True), times
    )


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


def main() -> None:
    score()
    lookup = Lookup(TIMED)
    searches = [median_ms(lambda q=q: lookup.query_api(q), 5) for q in QUESTIONS[TIMED]["plain"]]
    print(f"in process: exact {median_ms(lambda: lookup.get_method_signature('Agent')):.2f} ms")
    print(
        f"in process: search, median {statistics.median(searches):.1f} ms, "
        f"slowest {max(searches):.1f} ms"
    )
    print(f"MCP calls, ms: {asyncio.run(mcp_ms())}")
    show = [shutil.which("apiwitness") or "apiwitness", "show", "agentscope.agent.Agent"]
    # In turn, so that a change in the machine's speed falls on both.
    rounds = [
        (process_ms(sys.executable, "-c", "pass", times=1), process_ms(*show, times=1))
        for _ in range(60)
    ]
    bare, ours = map(statistics.median, zip(*rounds, strict=True))
    peak = float(subprocess.check_output([sys.executable, "-S", "-c", PEAK, *show], env=ENV))
    print(
        f"apiwitness show: {ours:.0f} ms, {ours / bare:.2f} of bare Python ({bare:.0f} ms), "
        f"{peak:.0f} MB"
    )
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [uv_program(), "pip", "install", "-q", "--no-deps", "--target", folder, TIMED],
            check=True,
        )
        theirs = process_ms(
            sys.executable,
            "-c",
            f"import griffe; griffe.load('agentscope', search_paths=[{folder!r}])",
            times=3,
        )
    print(f"griffe loading it: {theirs:.0f} ms; show takes {ours / theirs:.3f} of that")


if __name__ == "__main__":
    main()
