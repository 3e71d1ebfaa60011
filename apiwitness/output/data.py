"""Write a result as JSON."""

import json

from pydantic import BaseModel


def to_json(result: BaseModel) -> str:
    """The result as `--format json` prints it."""
    return json.dumps(result.model_dump(mode="json"), indent=2) + "\n"
