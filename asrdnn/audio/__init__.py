"""Opening, decoding and cutting recordings."""

SAMPLE_RATE = 16_000  # every recording is resampled to this
