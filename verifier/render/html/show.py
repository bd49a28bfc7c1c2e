"""The `show` report as HTML."""

from typing import TextIO

from verifier.render.html import caveats
from verifier.render.html.page import write_page
from verifier.render.show import ShowRun
from verifier.render.view_model import COVERAGE_LABELS


def write_html(run: ShowRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out` as one page. `color` is ignored."""
    first, *rest = run.views
    write_page(
        "show.html",
        out,
        run=run,
        views=run.views,
        caveat=(
            caveats.CORPUS_CAVEATS[run.passed]
            if rest
            else caveats.get_document_caveat(first.report)
        ),
        coverage_labels=COVERAGE_LABELS,
        keyring=run.options.settings.keyring,
        policy=run.options.to_dict()["policy"],
    )
