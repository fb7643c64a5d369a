"""The work of each stage, from its input folders to its output folder."""
