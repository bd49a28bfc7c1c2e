"""The same evidence gives the same faults in every command, and they are those of the model."""

import re
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.helpers.histories import (
    KEY_ARGUMENTS,
    Download,
    generate_history,
    get_model_kinds,
    make_build,
    make_snapshot,
    rename_signer,
)
from tests.helpers.mirror_server import MirrorServer, restrict_connections
from tests.helpers.mirrors import NUMBER, PATH
from tests.helpers.support import write_document

KINDS_BY_CODE = {
    "corpus.equivocation": "conflict",
    "event.conflict": "conflict",
    "corpus.lost-event": "lost",
    "corpus.rollback": "rollback",
    "corpus.missing-record": "missing",
}
CODE_PATTERN = re.compile("|".join(map(re.escape, KINDS_BY_CODE)))
# The numbers of copies in the earlier and the later download.
SHAPES = ((1, 1), (1, 1), (1, 2), (2, 2))


def generate_downloads(seed):
    old_count, new_count = SHAPES[seed % len(SHAPES)]
    bundles = [download.bundle for download in generate_history(seed, old_count + new_count)]
    return bundles[:old_count], bundles[old_count:]


HISTORIES = {f"seed {seed}": generate_downloads(seed) for seed in range(32)} | {
    f"signer_id changed, verdict {verdict}": (
        [make_build(4, make_snapshot("a"))],
        [make_build(5, rename_signer(make_snapshot(verdict), "renamed"))],
    )
    for verdict in "ab"
}


def list_downloads(old, new, *, has_paths):
    return [
        Download(bundle, is_current, f"{index}.json" if has_paths else "")
        for bundles, is_current in ((old, False), (new, True))
        for index, bundle in enumerate(bundles)
    ]


def get_outcome(result):
    return result.status, {KINDS_BY_CODE[code] for code in CODE_PATTERN.findall(result.out)}


def get_expected_outcome(downloads):
    kinds = get_model_kinds(downloads)
    return int(bool(kinds)), kinds


@pytest.fixture(scope="module")
def servers():
    with ExitStack() as stack:
        started = [MirrorServer(), MirrorServer()]
        for server in started:
            stack.callback(server.stop)
        yield started


@pytest.mark.parametrize(("old", "new"), HISTORIES.values(), ids=HISTORIES)
def test_commands_agree_with_the_model(cli, tmp_path, monkeypatch, servers, old, new):
    old_directory, new_directory = tmp_path / "old", tmp_path / "new"
    downloads = list_downloads(old, new, has_paths=True)
    for bundle, is_current, path in downloads:
        write_document((new_directory if is_current else old_directory) / path, bundle)

    def run_command(*arguments):
        return get_outcome(cli(*arguments, *KEY_ARGUMENTS, "--format=json"))

    unordered = [Download(bundle) for bundle in old + new]
    assert run_command("verify", old_directory, new_directory) == get_expected_outcome(unordered)
    expected = get_expected_outcome(downloads)
    assert run_command("verify", new_directory, "--baseline", old_directory) == expected
    assert run_command("compare", old_directory, new_directory) == expected
    if len(old + new) == 2:
        assert (
            run_command("compare", old_directory / "0.json", new_directory / "0.json") == expected
        )
    if len(old) == 1:
        blocked = restrict_connections(monkeypatch, {server.server_port for server in servers})
        write_document(tmp_path / "mirror" / PATH[1:], old[0])
        mirrors = []
        for server, bundle in zip(servers, new, strict=False):
            server.script = [bundle]
            mirrors.append(f"--mirror={server.url}")
        result = cli("fetch", NUMBER, *mirrors, "-o", tmp_path / "mirror", *KEY_ARGUMENTS)
        result = result._replace(out=result.out + result.err)
        assert get_outcome(result) == get_expected_outcome(
            list_downloads(old, new, has_paths=False)
        )
        assert not blocked


def test_histories_reach_every_outcome():
    counts = Counter(
        kind
        for old, new in HISTORIES.values()
        for kind in get_model_kinds(list_downloads(old, new, has_paths=True)) or ["none"]
    )
    assert min(counts[kind] for kind in ("none", "conflict", "lost", "rollback")) >= 3
