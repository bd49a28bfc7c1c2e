"""The audit store: one SQLite file with the evidence and the results of earlier runs."""
