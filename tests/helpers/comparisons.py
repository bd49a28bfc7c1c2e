"""Run comparisons under the test key, and extract values from their results."""

from tests.helpers.support import SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier import compare


def compare_documents(first, second):
    return compare(first, second, keys=SIGNER.key)


def run_compare(cli, directory, first, second, *arguments):
    """Write `first` to a.json and `second` to b.json in `directory`, and run `compare` on them."""
    paths = (
        write_document(directory / "a.json", first),
        write_document(directory / "b.json", second),
    )
    return cli("compare", *paths, *TEST_KEY_ARGUMENTS, *arguments)


def get_change_kinds(comparison):
    return [change.kind for change in comparison.changes]


def get_pointers(comparison):
    return [difference.pointer for difference in comparison.differences]
