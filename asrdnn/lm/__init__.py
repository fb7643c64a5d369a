"""N-gram language models: estimating them, and the ARPA format."""
