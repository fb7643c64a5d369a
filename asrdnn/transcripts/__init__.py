"""What was said and when: segments, tiers, and a module for each file format."""
