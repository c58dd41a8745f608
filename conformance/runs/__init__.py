"""A run as pytest items, for the command and for the plugin."""
