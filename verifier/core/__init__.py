"""Canonical forms, signatures, keys, replay, reports and policy. No document-specific checks."""
