"""States, alignment, phone n-grams and the searches."""
