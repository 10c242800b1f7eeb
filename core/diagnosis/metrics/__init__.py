"""Metrics as a source of evidence: finding the signals, and ranking what moved."""
