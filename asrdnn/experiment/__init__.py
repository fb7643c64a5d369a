"""Configs, stage records and the files of a work directory."""
