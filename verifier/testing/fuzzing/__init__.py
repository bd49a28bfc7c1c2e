"""Differential fuzzing of an external canonicalizer. Does not depend on Hypothesis."""
