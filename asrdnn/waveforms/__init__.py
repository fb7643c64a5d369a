"""Augmentation of audio, as 16 kHz samples on any scale."""
