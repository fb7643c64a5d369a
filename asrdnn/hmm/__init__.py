"""States, alignment, the phone bigram and Viterbi."""
