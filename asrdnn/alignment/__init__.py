"""Forced alignment, the flat start, the fit of a text, and speaker adaptation."""
