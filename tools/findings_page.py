"""Generate docs/findings.md from the code definitions: `python -m tools.findings_page`."""

from itertools import groupby
from pathlib import Path

from verifier.common.codes import CODES

PAGE_PATH = Path(__file__).parent.parent / "docs/findings.md"
_INTRODUCTION = """\
# Finding codes

An `error` makes a document `failed`; the [policy](ci-gates.md#policy) decides on a `warning` or
`note`. Codes are stable, and messages are not. Reports print advice for each code. Regenerate this
page with `python -m tools.findings_page`.
"""


def render_page() -> str:
    """Return the page's Markdown, with a section for each code prefix."""
    lines = [_INTRODUCTION]
    for prefix, codes in groupby(sorted(CODES), lambda code: code.partition(".")[0]):
        lines.append(f"\n## {prefix}\n\n")
        lines += [f"- `{code}` ({CODES[code].severity}): {CODES[code].meaning}\n" for code in codes]
    return "".join(lines)


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), encoding="utf-8")
