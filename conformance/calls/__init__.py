"""Calls a backend, in a process of its own."""
