"""An experiment: its settings, its folders, its lock, and the records of its steps."""
