"""No document of a baseline is lost while it is matched with a run's reports."""

from contextlib import closing
from hashlib import sha256

import pytest

from tests.helpers.archives import build_zip
from tests.helpers.stores import make_other_bundle
from verifier.core.report import Report
from verifier.corpus.baseline_reader import DigestMatcher, WholeFile, read_download
from verifier.inputs.items import Document, SkippedFile
from verifier.inputs.selection import Selection

FIRST, SECOND = make_other_bundle(1), make_other_bundle(2)


def make_matcher(*contents):
    items = (WholeFile(Document("a.json", raw), Selection()) for raw in contents)
    return closing(DigestMatcher(items))


def make_report(raw):
    return Report("b.json", sha256(raw).hexdigest())


def list_unmatched(matcher):
    return [item.raw.strip() for item in matcher.drain_unmatched()]


def test_match_is_returned_and_the_other_documents_remain():
    with make_matcher(FIRST, SECOND, FIRST + b" ") as matcher:
        assert matcher.pop_match(make_report(SECOND)).raw == SECOND
        assert list_unmatched(matcher) == [FIRST, FIRST]


@pytest.mark.parametrize(
    "raw",
    [FIRST + b"\n" + SECOND, build_zip({"1.json": FIRST, "2.json": SECOND})],
    ids=["lines", "zip"],
)
def test_file_of_several_documents_is_split_although_a_report_has_its_bytes(raw):
    with make_matcher(raw) as matcher:
        assert matcher.pop_match(make_report(raw)) is None
        assert list_unmatched(matcher) == [FIRST, SECOND]


def test_named_file_is_read_although_it_is_excluded(tmp_path):
    (path := tmp_path / "old.json").write_bytes(FIRST)
    (item,) = read_download(str(path), [], Selection(exclude=["old.json"]))
    assert item.raw == FIRST


def test_file_with_a_json_name_is_never_skipped():
    with make_matcher(b"text") as matcher:
        (item,) = matcher.drain_unmatched()
        assert not isinstance(item, SkippedFile)
