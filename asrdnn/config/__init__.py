"""Reading and saving configs: presets, YAML files and `--set`."""
