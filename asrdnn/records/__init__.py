"""What each step read and wrote. "Up to date" is decided from this, never from a name."""
