"""The states of each phone, their tying, and Gaussian mixtures."""
