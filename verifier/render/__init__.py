"""The registry of output formats. A writer's module is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol, TextIO, overload

if TYPE_CHECKING:
    from verifier.citations.audit import CitationRun
    from verifier.render.run import ComparisonRun, Renderer
    from verifier.render.show import ShowRun
    from verifier.store.rows import Log

type Command = Literal["verify", "show", "compare", "citations", "store log"]

_WRITERS: dict[Command, dict[str, str]] = {
    "verify": {
        "text": "text:TextRenderer",
        "json": "json:JsonRenderer",
        "jsonl": "json:JsonLinesRenderer",
        "github": "github:GithubRenderer",
        "sarif": "sarif:SarifRenderer",
        "junit": "junit:JunitRenderer",
        "csv": "verify_csv:CsvRenderer",
        "html": "html.verify:HtmlRenderer",
    },
    "show": {
        "text": "show:write_text",
        "json": "show:write_json",
        "html": "html.show:write_html",
    },
    "compare": {
        "text": "comparison_text:write_comparison",
        "json": "json:write_comparison",
        "html": "html.comparison:write_comparison",
    },
    "citations": {
        "text": "citations_text:write_citations",
        "json": "json:write_citations",
        "csv": "citations_csv:write_citations",
        "html": "html.citations:write_citations",
    },
    "store log": {
        "text": "store_log:write_text",
        "json": "store_log:write_json",
        "csv": "store_log:write_csv",
        "html": "html.store_log:write_html",
    },
}


class Writer[Run](Protocol):
    """Writes the report of a finished `run` to `out`. Only text formats use `color`."""

    def __call__(self, run: Run, out: TextIO, *, color: bool) -> None: ...


def get_formats(command: Command) -> tuple[str, ...]:
    """Return the names of the output formats of `command`."""
    return tuple(_WRITERS[command])


@overload
def load_writer(command: Literal["verify"], format_name: str) -> type[Renderer]: ...
@overload
def load_writer(command: Literal["show"], format_name: str) -> Writer[ShowRun]: ...
@overload
def load_writer(command: Literal["compare"], format_name: str) -> Writer[ComparisonRun]: ...
@overload
def load_writer(command: Literal["citations"], format_name: str) -> Writer[CitationRun]: ...
@overload
def load_writer(command: Literal["store log"], format_name: str) -> Writer[Log]: ...
def load_writer(command: Command, format_name: str) -> object:
    """Import and return the writer of `command` for `format_name`. Raises `KeyError` if unknown.

    `verify` streams its documents, so its writer is a `Renderer` class instead of a function.
    """
    module_name, _, attribute = _WRITERS[command][format_name].partition(":")
    return getattr(import_module(f"{__name__}.{module_name}"), attribute)
