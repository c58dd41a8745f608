"""Judges what a backend returned."""
