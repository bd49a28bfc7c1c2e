"""The confirmation of a state document by a verified bundle."""

from tests.helpers.kind_cases import BUNDLE, SNAPSHOT, STATE, edit_state
from tests.helpers.support import SIGNER, audit_value, get_codes
from verifier.documents.audit import audit_document, make_settings
from verifier.documents.state import confirm_state, is_confirmable
from verifier.testing import Signer, to_bytes


def test_confirm_state_turns_paper_mismatch_into_warning():
    report = audit_value(edit_state(SNAPSHOT + "/paper/title", "x"))
    assert (report.verdict, is_confirmable(report)) == ("failed", True)
    confirmed = confirm_state(report, "bundle.json", [SIGNER.key.fingerprint])
    assert (confirmed.verdict, confirmed.signed_by) == ("verified", (SIGNER.key.fingerprint,))
    assert get_codes(confirmed) == ["event.paper-mismatch", "corpus.vouched"]
    assert (confirmed.checks["state"], confirmed.checks["vouched"]) == ("ok", "ok")
    assert (confirmed.unauthenticated, confirmed.findings[0].severity) == ((), "warning")


def test_state_with_hash_mismatch_is_not_confirmable():
    assert not is_confirmable(audit_value(STATE | {"x": 1}))


def get_state_digest(document):
    return audit_document(to_bytes(document), "a", make_settings(SIGNER.key)).state_digest


def test_state_digest_is_equal_only_for_equal_states():
    expected = bytes.fromhex(STATE["state_sha256"])
    assert get_state_digest(BUNDLE) == get_state_digest(STATE) == expected
    assert get_state_digest(edit_state("/x", 1)) != expected


def test_state_digest_is_of_pith_form_whatever_hash_is_stated():
    state = edit_state("/x", "\xe9")
    ascii_state = Signer(form="pith-ascii").seal({"state": state})["state"]
    assert get_codes(audit_value(ascii_state)) == ["state.ascii-form"]
    for document in (ascii_state, state | {"state_sha256": "0" * 64}):
        assert get_state_digest(document) == bytes.fromhex(state["state_sha256"])


def test_state_whose_only_finding_is_another_error_is_not_confirmable():
    report = audit_value(edit_state("/event_count", 3))
    assert (get_codes(report), is_confirmable(report)) == (["state.count-mismatch"], False)


def test_confirm_state_keeps_integrity_findings():
    state = edit_state(SNAPSHOT + "/integrity", {"findings": [{"severity": "critical"}]})
    confirmed = confirm_state(audit_value(state), "bundle.json", [SIGNER.key.fingerprint])
    assert get_codes(confirmed) == ["integrity.critical", "corpus.vouched"]
