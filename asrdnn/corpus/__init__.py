"""Listing, splitting and preparing corpora."""
