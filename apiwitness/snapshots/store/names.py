"""Checks for the names that become parts of paths, when they come from someone else's file."""

from packaging.version import Version
from pydantic import AfterValidator, Field


def _normal_version(text: str) -> str:
    if str(Version(text)) != text:
        raise ValueError(f"'{text}' is not a version in its normal form")
    return text


NAME = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=200)
VERSION = AfterValidator(_normal_version)
SHA256 = Field(pattern=r"^[0-9a-f]{64}$")
# No part starts with a dot, and none can hold a drive, a scheme, a query or an escape.
RELATIVE_PATH = Field(
    pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+!-]*(/[A-Za-z0-9_][A-Za-z0-9_.+!-]*)*$", max_length=600
)
