"""Look-ups' answers as short text, for a terminal and for an agent alike."""

import textwrap
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from .answers import (
    Events,
    Examples,
    Fate,
    History,
    Missing,
    ParameterEntry,
    Release,
    Results,
    Shown,
)

WIDTH = 80
BASES = {
    "installed": " (installed in this project)",
    "locked": " (locked by this project)",
    "declared": " (in this project's range, which locks no release)",
}
EXAMPLE_VERDICTS = {
    "checked": "its uses were checked",
    "fails": "FAILS on this release",
    "unchecked": "nothing in it could be checked",
}


def describe_symbol(shown: Shown) -> str:
    """What `show` prints."""
    if shown["found"] is False:
        return _with_release(shown, _missing(shown))
    lines = [f"{shown['path']} ({shown['kind']})", "", _laid_out(shown["signature"])]
    if shown["deprecated"]:
        lines += ["", f"Deprecated: {shown['deprecated']}"]
    lines += _fate(shown)
    lines += ["", shown["doc"]] if shown["doc"] else []
    described = [
        f"  {p['name']}: {' '.join(said)}"
        for p in shown["parameters"]
        if (said := [text for text in (p["description"], _deprecation(p)) if text])
    ]
    lines += (
        ["", "Parameters:", *(_wrapped(line, "      ") for line in described)] if described else []
    )
    if shown["fields"] and shown["kind"] == "class":
        lines += ["", "Fields:", *(f"  {field}" for field in shown["fields"])]
    is_oldest = shown["since"] == shown["stored"][0]
    facts = {
        "Members": ", ".join(shown["members"]),
        "Bases": ", ".join(shown["bases"]),
        "Also at": ", ".join(shown["aliases"]),
        "Source": shown["source"],
        "Known": f"{shown['status']}: {shown['how_known']}",
        "Since": shown["since"]
        + (" (the oldest stored release)" if is_oldest else " (among the stored releases)"),
        "Same name": ", ".join(shown["namesakes"]),
    }
    return _with_release(
        shown,
        [
            *lines,
            "",
            *(_wrapped(f"{label}: {text}", "  ") for label, text in facts.items() if text),
        ],
    )


def describe_history(history: History) -> str:
    """What `history` prints."""
    stored = history["stored"]
    where = (
        f"is in {_runs(history['present'], stored)}"
        if history["present"]
        else "was seen in no stored release"
    )
    lines = [_wrapped(f"{history['path']} {where}. Stored: {_range(stored)}.")]
    if history["unverified"]:
        lines.append(
            _wrapped(f"It could not be verified in {_runs(history['unverified'], stored)}.")
        )
    lines += _fate(history)
    for (version, before), changes in groupby(
        history["changes"], itemgetter("version", "compared_with")
    ):
        lines += ["", f"{version}, compared with {before}"]
        for change in changes:
            member = change["path"].removeprefix(f"{history['path']}.")
            subject = "" if member == change["path"] else f"{member}: "
            lines.append(_wrapped(f"  {change['severity']}: {subject}{change['message']}", "    "))
            if change["replacement"] not in (None, history["replacement"]):
                advice = f"    Use instead: {change['replacement']}. {change['evidence']}"
                lines.append(_wrapped(advice, "    "))
    return _with_release(history, [*lines, *_suggested(history)])


def describe_events(events: Events) -> str:
    """What `events` prints."""
    lines = [f"{len(events['events'])} event classes"]
    for event in events["events"]:
        told_by = f"  {event['discriminator']} = {event['value']}" if event["discriminator"] else ""
        lines += ["", event["path"] + told_by, _wrapped("  " + ", ".join(event["fields"]), "  ")]
    return _with_release(events, lines)


def describe_results(results: Results) -> str:
    """What `search` prints."""
    lines = []
    searched = [release.partition("==")[0] for release in results["searched"]]
    is_mixed = len({result["package"] for result in results["results"]}) > 1
    for result in results["results"]:
        traits = [
            result["kind"],
            *[f"{result['package']} {result['version']}"] * is_mixed,
            *["private"] * (not result["public"]),
            *["unverified"] * (result["status"] == "unverified"),
        ]
        lines += [
            f"{result['path']} ({', '.join(traits)})",
            *([_wrapped(f"  {result['summary']}", "  ")] if result["summary"] else []),
        ]
    lines = lines or ["Nothing matches. Try other words."]
    if others := results["not_searched"]:
        more = ", …" if others[3:] else ""
        lines += [
            "",
            _wrapped(
                f"Searched only {', '.join(searched)}. "
                "Choose another with --in: "
                f"{', '.join(others[:3])}{more}"
            ),
        ]
    return _with_release(results, lines)


def describe_examples(examples: Examples) -> str:
    """What `examples` prints."""
    lines: list[str] = []
    for example in examples["examples"]:
        lines += [
            *([""] if lines else []),
            f"# {example['origin']} ({EXAMPLE_VERDICTS[example['verdict']]})",
        ]
        lines += [*(f"# {problem}" for problem in example["problems"]), example["code"]]
    return _with_release(examples, lines or ["No example matches. Try other words."])


def _missing(shown: Missing) -> list[str]:
    stored, name = (
        shown["stored"],
        ascii(shown["path"])[1:-1] if not shown["path"].isprintable() else shown["path"],
    )
    now = (
        "is not in this release"
        if shown["certain"]
        else "could not be checked: what would hold it is not stored, did not import, "
        "or may hold any name"
    )
    runs = _runs(shown["present"], stored)
    ever = (
        f"It is in {runs}{', of the stored releases' if ' to ' in runs else ''}."
        if shown["present"]
        else f"It was seen in no stored release ({_range(stored)})."
    )
    return [_wrapped(f"{name} {now}. {ever}"), *_fate(shown), *_suggested(shown)]


def _fate(fate: Fate) -> list[str]:
    facts = {
        "Use instead": fate["replacement"],
        "Evidence" if fate["replacement"] else "Known of it": fate["evidence"],
        "Deprecated in": fate["deprecated_in"],
        "Removed in": fate["removed_in"],
    }
    lines = [_wrapped(f"{label}: {text}", "  ") for label, text in facts.items() if text]
    return ["", *lines] if lines else []


def _deprecation(parameter: ParameterEntry) -> str | None:
    notice = parameter["deprecated"]
    return notice and f"Deprecated: {notice}"


def _suggested(answer: Missing | History) -> list[str]:
    """Beside a replacement that has evidence, a look-alike could only mislead."""
    paths = [] if answer["replacement"] else answer.get("suggestions", [])
    return ["", "Did you mean:", *(f"  {path}" for path in paths)] if paths else []


def _with_release(about: Release, lines: list[str]) -> str:
    head = f"{about['package']} {about['version']}{BASES.get(about['basis'], '')}"
    notes = (_wrapped(f"Note: {note}", "  ") for note in about["notes"])
    return "\n".join([head, *notes, "", *lines]) + "\n"


def _runs(chosen: list[str], stored: list[str]) -> str:
    runs = [list(run) for is_chosen, run in groupby(stored, key=chosen.__contains__) if is_chosen]
    return ", ".join(", ".join(run) if len(run) < 3 else f"{run[0]} to {run[-1]}" for run in runs)


def _range(stored: list[str]) -> str:
    return (
        stored[0]
        if len(stored) == 1
        else f"{len(stored)} releases from {stored[0]} to {stored[-1]}"
    )


def _laid_out(signature: str) -> str:
    """One parameter a line, if they do not fit on one."""
    head, bracket, rest = signature.partition("(")
    if len(signature) <= WIDTH or not bracket or " = " in head or ":" in head:
        return signature
    parts, depth, quote = [""], 0, ""
    for at, character in enumerate(rest):
        if character in "'\"":
            quote = "" if quote == character else quote or character
        depth += 0 if quote else (character in "([{") - (character in ")]}")
        if depth < 0:
            return "\n".join(
                [f"{head}(", *(f"    {part.strip()}," for part in parts if part), rest[at:]]
            )
        if character == "," and not depth and not quote:
            parts.append("")
        else:
            parts[-1] += character
    return signature


def _wrapped(text: str, indent: str = "") -> str:
    margin = text[: len(text) - len(text.lstrip())]
    return textwrap.fill(
        " ".join(text.split()),
        WIDTH,
        initial_indent=margin,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def describe(answer: Any) -> str:
    """Any look-up's answer, known by a key that only its kind has."""
    kinds: dict[str, Callable[[Any], str]] = {
        "found": describe_symbol,
        "changes": describe_history,
        "events": describe_events,
        "results": describe_results,
        "examples": describe_examples,
    }
    return next(in_words(answer) for key, in_words in kinds.items() if key in answer)
