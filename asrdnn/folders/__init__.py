"""The folders that steps hand to each other: data, features, alignments and models."""
