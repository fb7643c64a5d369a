"""Error counts and their statistics."""
