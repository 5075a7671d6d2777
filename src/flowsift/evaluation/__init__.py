"""Honest measurement: splits, scores, and simulated labelling."""
