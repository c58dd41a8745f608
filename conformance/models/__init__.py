"""Whole models: finds their layers as they run, and holds a port to its original."""
