"""Filterbanks, deltas, CMVN and splicing."""
