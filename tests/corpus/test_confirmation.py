"""The confirmation of a graph by the bundles of a run."""

import pytest

from tests.helpers.copies import RELICENSED_RECORD
from tests.helpers.runs import BUNDLE, get_first_report
from tests.helpers.support import SIGNER
from verifier.testing import snapshot_payload

GRAPH = BUNDLE["events"][1]["payload"]["graph_snapshot"]


@pytest.mark.parametrize("index", [0, 1])
def test_graph_of_two_numbers_gets_the_number_in_its_path(index):
    payload = snapshot_payload(RELICENSED_RECORD) | {"graph_snapshot": GRAPH}
    events = SIGNER.record_created(RELICENSED_RECORD), SIGNER.snapshot(RELICENSED_RECORD, payload)
    bundles = BUNDLE, SIGNER.bundle(RELICENSED_RECORD, list(events))
    number = bundles[index]["pith_number"]
    report = get_first_report(
        (f"api/{number[-26:]}/graph.json", GRAPH), ("a.json", bundles[0]), ("b.json", bundles[1])
    )
    assert (report.verdict, report.pith_number) == ("verified", number)
    assert (report.signed_by, report.checks["vouched"]) == ((SIGNER.key.fingerprint,), "ok")
