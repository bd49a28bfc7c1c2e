"""Template rendering. Control characters and HTML are escaped in every value."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from verifier.common import text
from verifier.common.findings import format_finding_location
from verifier.core.keys import PITH_KEY
from verifier.render.html.excerpts import build_excerpts, build_finding_groups
from verifier.render.run import TOOL
from verifier.render.wording import format_unauthenticated, is_genuine

_PACKAGE = "verifier.render.html"


def write_page(template: str, out: TextIO, **values: object) -> None:
    """Render the file `template` with `values`, and stream the page to `out`."""
    out.writelines(_load_environment().get_template(template).generate(values))


@cache
def _load_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_escape_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        capitalize_first=lambda phrase: phrase[:1].upper() + phrase[1:],
        format_code_spans=_format_code_spans,
        format_count=text.format_count,
        format_list=text.format_truncated_list,
        format_location=format_finding_location,
        format_number="{:,}".format,
        format_unauthenticated=format_unauthenticated,
        group_findings=build_finding_groups,
        truncate_text=text.truncate_text,
    )
    environment.tests["genuine"] = is_genuine
    style = files(_PACKAGE).joinpath("templates/report.css").read_text("utf-8")
    environment.globals.update(
        build_excerpts=build_excerpts,
        pith_key=PITH_KEY,
        style=Markup(style),
        # The content security policy allows this style sheet and nothing else.
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        tool=TOOL,
    )
    return environment


def _format_code_spans(sentence: str) -> Markup:
    """Return the built-in `sentence` with its backtick spans as `code` elements."""
    parts = enumerate(text.escape_control_characters(sentence).split("`"))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if index % 2 else part for index, part in parts)


def _escape_value(value: object) -> str:
    return value if isinstance(value, Markup) else text.escape_control_characters(str(value))
