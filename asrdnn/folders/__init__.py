"""The folders of data, features and alignments that steps hand to each other."""
