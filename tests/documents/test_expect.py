"""`--expect`: a valid bundle for a different paper fails."""

from itertools import permutations

import pytest

from tests.helpers.integrity_cases import (
    ADVISORY,
    INTEGRITY_REPORT,
    make_integrity_event,
    make_integrity_report,
)
from tests.helpers.support import (
    REAL_BUNDLE,
    REAL_NUMBER,
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    get_codes,
    write_document,
)
from verifier import UsageError, audit, audit_many, render_report
from verifier.testing import Signer, make_record, to_bytes

RAW = REAL_BUNDLE.read_bytes()
SUFFIX = REAL_NUMBER[-26:]


@pytest.mark.parametrize("convert_case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "identifier",
    [
        REAL_NUMBER,
        f" {SUFFIX}\n",
        SUFFIX[:8],
        f"pith:{SUFFIX[:8]}",
        f"pith:2025:{SUFFIX[:12]}",
        "2506.17974",
        "arXiv:2506.17974v1",
        "10.48550/arXiv.2506.17974",
        "doi:10.48550/arXiv.2506.17974",
        "https://doi.org/10.48550%2FarXiv.2506.17974",
        "https://arxiv.org/abs/2506.17974v1?context=cs",
        "arxiv.org/pdf/2506.17974v1.pdf",
        f"https://www.pith.science/pith/{SUFFIX}",
        f"https://pith.science/pith/{SUFFIX}.json",
        f"https://pith.science/.well-known/pith/{SUFFIX}/bundle.json",
        "https://pith.science/pith/2506.17974/integrity.json",
    ],
)
def test_expect_accepts_identifier_of_same_paper(identifier, convert_case):
    report = audit(RAW, expect=convert_case(identifier))
    assert (report.verdict, report.checks["expected"]) == ("verified", "ok")


@pytest.mark.parametrize(
    "identifier",
    [
        f"pith:2024:{SUFFIX}",
        SUFFIX[:-1] + "A",
        SUFFIX[1:9],
        "2506.17974v2",
    ],
)
def test_expect_fails_for_different_paper(identifier, cli):
    assert get_codes(audit(RAW, expect=identifier)) == ["record.unexpected"]
    assert cli("verify", REAL_BUNDLE, "--expect", identifier).status == 1


@pytest.mark.parametrize(
    "identifier",
    [
        "",
        SUFFIX[:7],
        SUFFIX + "A",
        "10.1000/182",
        "2506.17974 and more",
        "2506.1797",
        "2506.17974v0",
    ],
)
def test_expect_rejects_invalid_identifier(identifier, cli):
    with pytest.raises(UsageError):
        audit(RAW, expect=identifier)
    assert cli("verify", REAL_BUNDLE, "--expect", identifier).status == 2


def test_expect_matches_old_style_id():
    bundle = SIGNER.bundle(make_record("math/0601001", 2))
    assert audit_value(bundle, expect="https://arxiv.org/abs/math.AG/0601001v2").passed
    assert not audit_value(bundle, expect="hep-th/0601001").passed


def test_expect_arxiv_id_fails_for_other_source_kind():
    record = make_record() | {"source": {"kind": "zenodo", "id": "2501.99999", "version": 1}}
    assert get_codes(audit_value(SIGNER.bundle(record), expect="2501.99999")) == [
        "record.unexpected"
    ]


def test_expect_fails_for_document_without_paper():
    manifest = {"manifest_type": "pith_mirror_manifest", "manifest_version": "1.0", "mirrors": []}
    assert get_codes(audit_value(manifest, expect=SUFFIX)) == ["record.unexpected"]
    assert get_codes(audit(b"", expect=SUFFIX)) == ["input.empty"]


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("aaaaaaaa", "pith:AAAAAAAA"),
        (f"2024:{SUFFIX}", f"pith:2024:{SUFFIX}"),
        ("2506.17974v2", "arXiv:2506.17974v2"),
        ("Math.AG/0601001", "arXiv:math/0601001"),
    ],
)
def test_unexpected_finding_names_both_papers(identifier, expected):
    (finding,) = audit(RAW, expect=identifier).findings
    assert (finding.expected, finding.actual) == (expected, f"{REAL_NUMBER}, arXiv:2506.17974v1")


# `INTEGRITY_REPORT` is about version 2.
BUNDLE, EARLIER_BUNDLE = SIGNER.bundle(make_record(version=2)), SIGNER.bundle()
UNVERSIONED_REPORT = make_integrity_report(
    [ADVISORY], [make_integrity_event(ADVISORY, paper_version=REMOVED)]
)
GRAPH = BUNDLE["events"][1]["payload"]["graph_snapshot"]
OTHER_BUNDLE = SIGNER.bundle(make_record("2501.00001"))


@pytest.mark.parametrize("document", [GRAPH, INTEGRITY_REPORT], ids=["graph", "integrity"])
@pytest.mark.parametrize(
    ("expected", "bundles", "is_confirmed"),
    [
        (BUNDLE, [BUNDLE], True),
        (BUNDLE, [], False),
        (BUNDLE, [Signer("untrusted").adopt(BUNDLE)], False),
        (OTHER_BUNDLE, [BUNDLE], False),
        (OTHER_BUNDLE, [BUNDLE, OTHER_BUNDLE], False),
    ],
    ids=["bundle", "alone", "untrusted bundle", "unexpected bundle", "another paper"],
)
def test_expected_number_needs_its_verified_bundle(document, expected, bundles, is_confirmed):
    options = {"keys": SIGNER.key, "expect": expected["pith_number"]}
    for documents in permutations([document, *bundles]):
        reports = list(audit_many(map(to_bytes, documents), **options))
        (report,) = (report for report in reports if report.kind != "bundle")
        assert report.verdict == ("verified" if is_confirmed else "failed")
        assert ("record.unexpected" in get_codes(report)) != is_confirmed
        assert ("PASSED" in render_report(reports, **options)) == is_confirmed


@pytest.mark.parametrize(
    ("document", "expected"),
    [(GRAPH, "failed"), (INTEGRITY_REPORT, "failed"), (UNVERSIONED_REPORT, "ok")],
)
def test_expected_number_has_version_of_document_if_stated(document, expected):
    inputs = map(to_bytes, [EARLIER_BUNDLE, document])
    _, report = audit_many(inputs, keys=SIGNER.key, expect=EARLIER_BUNDLE["pith_number"])
    assert report.checks["expected"] == expected


def test_single_document_without_number_fails_with_cause():
    report = audit_value(INTEGRITY_REPORT, expect=BUNDLE["pith_number"])
    assert report.verdict == "failed"
    assert "has no Pith Number" in report.findings[-1].message
    assert report.findings[-1].expected == BUNDLE["pith_number"]


@pytest.mark.parametrize("option", ["--store=audit.db", "--baseline=old"])
@pytest.mark.parametrize(("bundle", "expected_status"), [(BUNDLE, 0), (OTHER_BUNDLE, 1)])
def test_expected_number_is_checked_on_reused_results(
    cli, tmp_path, monkeypatch, option, bundle, expected_status
):
    monkeypatch.chdir(tmp_path)
    for directory in ("old", "new"):
        write_document(tmp_path / directory / "a.json", bundle)
        write_document(tmp_path / directory / "b.json", INTEGRITY_REPORT)
    arguments = ("new", option, "--expect", bundle["pith_number"], *TEST_KEY_ARGUMENTS)
    assert [cli("verify", *arguments).status for _ in range(3)] == [expected_status] * 3
    (tmp_path / "new/b.json").unlink()
    # Only the report of the expected paper is missing.
    assert cli("verify", *arguments).status == int(bundle is BUNDLE)
