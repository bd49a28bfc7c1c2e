"""Errors, findings, codes, limits, and text and file utilities. Imports no other package."""
