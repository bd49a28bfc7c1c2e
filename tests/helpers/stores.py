"""A directory that is audited repeatedly with one store."""

import json
import sqlite3
from contextlib import closing
from functools import cache

from tests.helpers.histories import KEY_ARGUMENTS, format_day
from tests.helpers.support import SIGNER, write_document
from verifier.testing import make_record, to_bytes

PAPER = "2501.99999"


@cache
def make_other_bundle(index, day=1, version=1):
    """Return the bytes of a bundle of the paper 2501.0000`index`."""
    record = make_record(f"2501.{index:05}", version)
    return to_bytes(SIGNER.bundle(record, built_at=format_day(day)))


class MonitoredDirectory:
    def __init__(self, cli, root):
        self.cli, self.root = cli, root
        self.directory, self.store = root / "mirror", root / "audit.db"

    def write(self, document, name="paper.json"):
        return write_document(self.directory / name, document)

    def verify(self, *options, path=None, other_paths=(), keys=KEY_ARGUMENTS):
        paths = path or self.directory, *other_paths
        return self.cli("verify", *paths, "--store", self.store, *keys, *options)

    def list_stops(self, *options, **keywords):
        """Run `verify`, and return the codes that stopped it."""
        result = self.verify("--format", "json", *options, **keywords)
        assert result.status != 2, result.err
        entries = json.loads(result.out)["documents"]
        codes = {code for entry in entries for code in entry.get("stopped_by", ())}
        assert result.status == bool(codes)
        return codes

    def run_action(self, action, *options):
        return self.cli("store", action, self.store, *KEY_ARGUMENTS, *options)

    def acknowledge(self, paper=PAPER):
        result = self.run_action("acknowledge", paper, "--reason", "reported to Pith")
        assert result.status == 0, result.err

    def query(self, statement, *parameters):
        with closing(sqlite3.connect(self.store, autocommit=True)) as connection:
            return connection.execute(statement, parameters).fetchall()
