"""Upgrades of the work directories that earlier releases stored."""
