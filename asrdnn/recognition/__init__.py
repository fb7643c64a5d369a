"""A trained model applied to new audio."""
