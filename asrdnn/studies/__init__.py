"""Grids of experiments, and what they show."""
