"""Write reports to standard output, and to files that are replaced atomically."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, TextIO

from verifier.common.errors import UsageError
from verifier.common.files import open_atomic_write
from verifier.render import Writer, load_writer

if TYPE_CHECKING:
    from verifier.documents.result import AuditResult
    from verifier.inputs.items import SkippedFile
    from verifier.render.run import RunOptions, Summary

type Output = tuple[str, str | None]
"""A format name and a path; None is standard output."""


def resolve_outputs(format_name: str, path: str | None) -> list[Output]:
    """Return the outputs for `format_name` and `path`. Text is printed beside a non-text file."""
    if path in (None, "-"):
        return [(format_name, None)]
    return [("text", path)] if format_name == "text" else [(format_name, path), ("text", None)]


@contextmanager
def open_output(path: str | None, *, use_locale: bool = False) -> Iterator[TextIO]:
    """Yield a UTF-8 stream without newline translation for `path`; None or `-` is standard output.

    A file is replaced only if the block raises nothing. With `use_locale`, standard output keeps
    its encoding and newlines. Raises `UsageError` if `path` is empty, and `OSError`.
    """
    if path is None or path == "-":
        if not use_locale and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield sys.stdout
        return
    if not path:
        raise UsageError("the name of the output file is empty")
    with open_atomic_write(path) as binary:
        stream = io.TextIOWrapper(binary, encoding="utf-8", errors="backslashreplace", newline="")
        yield stream
        stream.detach()


@contextmanager
def _open_outputs(outputs: list[Output]) -> Iterator[list[tuple[str, TextIO]]]:
    """Yield the format name and open stream of each of `outputs`."""
    # `ExitStack.enter_context` imports `inspect`, which is 5% of the time to verify one file.
    if not outputs:
        yield []
        return
    (format_name, path), *other_outputs = outputs
    with (
        open_output(path, use_locale=format_name == "text") as stream,
        _open_outputs(other_outputs) as other_streams,
    ):
        yield [(format_name, stream), *other_streams]


def supports_color(stream: TextIO) -> bool:
    """Return True if `stream` is a terminal, and neither NO_COLOR nor TERM disables color."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write_reports[Run](
    run: Run, outputs: list[Output], get_writer: Callable[[str], Writer[Run]]
) -> None:
    """Write the finished `run` to each of `outputs`, with the writer from `get_writer(format)`."""
    for format_name, path in outputs:
        with open_output(path, use_locale=format_name == "text") as stream:
            get_writer(format_name)(run, stream, color=supports_color(stream))


def stream_reports(
    results: Iterator[AuditResult | SkippedFile],
    options: RunOptions,
    outputs: list[Output],
    track_progress: Callable[[Iterator[AuditResult]], Iterator[AuditResult]],
) -> Summary:
    """Write `results` of `verify` to all `outputs` in one pass, and return the summary.

    `options` has the policy, and `track_progress` wraps the iterator of documents. Raises
    `UsageError` if `results` has no document; no file is replaced then.
    """
    from verifier.render.run import Summary

    with _open_outputs(outputs) as streams:
        summary = Summary()
        documents = summary.filter_skipped(results, keep_names=options.list_skipped)
        if (first_result := next(documents, None)) is None:
            skipped = summary.format_skipped()
            raise UsageError(f"nothing to check: the inputs contain no document{skipped}")
        renderers = [
            load_writer("verify", name)(stream, options._replace(color=supports_color(stream)))
            for name, stream in streams
        ]
        for result in track_progress(chain([first_result], documents)):
            stops = options.policy.stops(result.report)
            summary.count(result.report, stops)
            for renderer in renderers:
                renderer.render_document(result, stops)
        for renderer in renderers:
            renderer.finish(summary)
    return summary
