"""Audio, transcripts, lexicons and the kinds of corpus."""
