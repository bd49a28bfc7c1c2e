"""Mutation testing of the modules that decide a verdict. See docs/testing.md."""
