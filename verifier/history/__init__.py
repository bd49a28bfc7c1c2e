"""Replay of several copies of a record, and every rule between copies. No I/O."""
