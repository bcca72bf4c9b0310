"""The topics' JSON Schemas."""

from functools import cache
from pathlib import Path

import jsonschema
import orjson

FOLDER = Path(__file__).parent.parent / "schemas"


@cache
def validator(topic):
    schema = orjson.loads((FOLDER / f"{topic}.v1.json").read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)
