"""An experiment: its name, its settings, its folders, its lock, and the stages of its script."""
