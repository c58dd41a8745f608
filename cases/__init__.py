"""The built-in cases: every YAML file in this folder."""
