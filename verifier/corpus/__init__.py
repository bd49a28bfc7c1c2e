"""Audit many documents in parallel, and check them against each other."""
