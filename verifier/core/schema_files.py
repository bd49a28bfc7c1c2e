"""Load the packaged JSON Schemas. A `$ref` can only resolve to one of these files.

A bundle that is invalid as a whole is validated in parts, so that one malformed event does not
prevent checking the others. The schema `bundle` therefore accepts any events and state, and
`whole-bundle` includes their schemas.
"""

import json
import os
from functools import cache

from verifier.core.parser import Json, JsonObject

_PART_FILES = ("event.schema.json", "state.schema.json")
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
# A wheel has the schemas inside the package, a checkout beside it.
_DIRECTORY = next(filter(os.path.isdir, (f"{_PACKAGE}/schemas", f"{_PACKAGE}/../schemas")))


def list_schema_files() -> list[str]:
    """Return the file name of each packaged schema."""
    return [file for file in os.listdir(_DIRECTORY) if file.endswith(".schema.json")]


def load_schema(name: str) -> JsonObject:
    """Return the schema `name`. Raises `OSError` if there is none."""
    return _read_schema(f"{name.removeprefix('whole-')}.schema.json")


def load_referenced_schema(name: str, uri: str) -> JsonObject:
    """Return the schema that a `$ref` to `uri` resolves to within the schema `name`."""
    file = uri.rpartition("/")[2]
    schema = _read_schema(file)
    if file in _PART_FILES and not name.startswith("whole-"):
        return {"$defs": schema.get("$defs", {})}
    return schema


@cache
def _read_schema(file: str) -> JsonObject:
    def qualify_reference(node: JsonObject) -> Json:
        # With the file name in each `$ref`, a subschema can be compiled on its own.
        return node | {"$ref": file + node["$ref"]} if node.get("$ref", "")[:1] == "#" else node

    with open(f"{_DIRECTORY}/{file}", "rb") as stream:
        schema: JsonObject = json.load(stream, object_hook=qualify_reference)
    # At a `$schema`, jsonschema would replace an extended validator with the standard one.
    schema.pop("$schema", None)
    return schema
