"""Keep credentials, paths and addresses out of text that gets stored or shown."""

import os
import re
from collections.abc import Mapping

SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth|cookie|private")
SHORTEST_SECRET = 8
USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
QUERY = re.compile(r"(\bhttps?://[^\s?`]*)\?[^\s`)]*")
URL = re.compile(r"\b(?:https?|file)://[^\s`'\")]+")
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Control characters, and those that reorder the text around them.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def without_credentials(text: str) -> str:
    """Text without the passwords in its URLs, or the secrets in our environment."""
    text = QUERY.sub(r"\1", USER_INFO.sub("", text))
    for name, value in os.environ.items():
        if len(value) >= SHORTEST_SECRET and SECRET_NAME.search(name):
            text = text.replace(value, "<secret>")
    return text


def without_urls(text: str) -> str:
    """Keep only a URL's last part, which says which package or file was meant."""
    text = without_credentials(text)
    return URL.sub(
        lambda url: "<index>/" + "".join(url.group().rstrip("/").split("/")[3:][-1:]), text
    )


def scrub(text: str, places: Mapping[str, str]) -> str:
    """Make a message the same on every machine. `places` gives each folder's stand-in."""
    for place in sorted(places, key=len, reverse=True):
        text = text.replace(place, places[place])
    return printable(ADDRESS.sub("0x…", without_credentials(text)))


def printable(text: str) -> str:
    """Text from packages and users must not be able to drive a terminal."""
    return UNPRINTABLE.sub("\ufffd", ESCAPE.sub("", text))
