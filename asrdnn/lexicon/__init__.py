"""Words and their pronunciations: lexicon files, the words of a text, and guesses."""
