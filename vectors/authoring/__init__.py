"""Generates the conformance cases. Expected results are specified here, never recorded."""
