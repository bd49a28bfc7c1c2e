"""`python -m vectors.authoring [FOLDER]` rebuilds the cases, by default in `vectors/cases`."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

from vectors.authoring.case import text_of
from vectors.authoring.material import CREATED, quote
from verifier.core.parser import JsonObject

GROUPS = (
    "canonical",
    "input",
    "signatures",
    "keys",
    "identity",
    "events",
    "state",
    "replay",
    "documents",
    "integrity",
    "runs",
    "citations",
)
NOTICE = (
    "Written by `python -m vectors.authoring`; do not edit. Anyone can sign with the keys marked"
    " `test`: never trust them outside this suite."
)


# Most bundles hold these texts, which would be half of the suite.
_SHARED = {
    text_of(CREATED): "created-event.part",
    text_of(quote(CREATED)): "created-quoted.part",
    text_of(CREATED["payload"]): "created-payload.part",
}
_ANY_SHARED = re.compile(f"({'|'.join(map(re.escape, _SHARED))})")


def _factor_out_shared_text(file: JsonObject) -> None:
    if isinstance(file["bytes"], str) and _ANY_SHARED.search(file["bytes"]):
        parts = filter(None, _ANY_SHARED.split(file["bytes"]))
        file["bytes"] = [{"file": f"cases/{_SHARED[p]}"} if p in _SHARED else p for p in parts]


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for text, name in _SHARED.items():
        (folder / name).write_bytes(text.encode())
    for group in GROUPS:
        topics = import_module(f"vectors.authoring.{group}").TOPICS
        cases = [case for topic in topics for case in topic()]
        for file in (file for case in cases for file in case["files"]):
            _factor_out_shared_text(file)
        text = json.dumps({"notice": NOTICE, "cases": cases}, indent=1)
        (folder / f"{group}.json").write_bytes(f"{text}\n".encode())


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "cases")
