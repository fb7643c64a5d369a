"""Graphs, and the searches for their best path."""
