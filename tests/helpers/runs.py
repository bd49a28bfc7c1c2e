"""Documents and functions for the tests of the checks across documents."""

from tests.helpers.support import SIGNER
from verifier import audit_many
from verifier.testing import make_record, to_bytes
from verifier.testing.ledgers import make_ledger, write_ledger

BUNDLE, OTHER_BUNDLE = SIGNER.bundle(), SIGNER.bundle(make_record("2501.00001"))
OWN_SUFFIX, OTHER_SUFFIX = (bundle["pith_number"][-26:] for bundle in (BUNDLE, OTHER_BUNDLE))
STATE, CREATED_EVENT = BUNDLE["state"], BUNDLE["events"][0]
SIGNED_RECORD = CREATED_EVENT["payload"]
LEDGER = write_ledger(make_ledger())


def audit_documents(documents):
    """Audit `documents`, a mapping or (name, document) pairs; return the reports by name."""
    inputs = [
        (name, document if isinstance(document, bytes) else to_bytes(document))
        for name, document in dict(documents).items()
    ]
    return {report.name: report for report in audit_many(inputs, keys=SIGNER.key)}


def get_first_report(*documents):
    """Audit the (name, document) pairs `documents` in one run; return the first one's report."""
    return audit_documents(documents)[documents[0][0]]
