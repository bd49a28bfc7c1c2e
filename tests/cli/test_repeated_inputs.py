"""`verify` uses every value of a repeated `--files-from` or `--arxiv-metadata`."""

import json
from itertools import permutations

import pytest

from tests.helpers.support import SIGNER, TEST_KEY_ARGUMENTS, write_document
from vectors.synthetic.build import build_metadata_row
from verifier.testing import make_paper, make_record

ARXIV_IDS = ("2501.00001", "2501.00002")


def test_files_from_accumulates(cli, tmp_path):
    paths = (
        write_document(tmp_path / "valid.json", SIGNER.bundle()),
        write_document(tmp_path / "invalid.json", {}),
    )
    options = [
        f"--files-from={write_document(path.with_suffix('.txt'), bytes(path))}" for path in paths
    ]
    for ordered_options in permutations(options):
        status, output, _ = cli("verify", *TEST_KEY_ARGUMENTS, *ordered_options, "--format=json")
        assert (status, len(json.loads(output)["documents"])) == (1, 2)


def test_arxiv_metadata_accumulates(cli, tmp_path):
    options = []
    for arxiv_id in ARXIV_IDS:
        write_document(
            tmp_path / "bundles" / f"{arxiv_id}.json", SIGNER.bundle(make_record(arxiv_id))
        )
        row = build_metadata_row(arxiv_id, make_paper())
        metadata_path = write_document(tmp_path / f"{arxiv_id}.jsonl", row)
        options.append(f"--arxiv-metadata={metadata_path}")
    arguments = ("verify", tmp_path / "bundles", *TEST_KEY_ARGUMENTS, "--strict", "--format=json")
    assert cli(*arguments, options[0]).status == 1
    status, output, _ = cli(*arguments, *options)
    assert status == 0
    policy = json.loads(output)["policy"]
    expected_paths = [str(tmp_path / f"{arxiv_id}.jsonl") for arxiv_id in ARXIV_IDS]
    assert policy["arxiv_metadata_files"] == expected_paths
    assert policy["arxiv_metadata"] == expected_paths[0]


@pytest.mark.parametrize("option", ["--files-from=-", "--arxiv-metadata=-"])
def test_repeated_standard_input_is_rejected(cli, option):
    status, _, error = cli("verify", option, option)
    assert status == 2
    assert "standard input can be read only once" in error
