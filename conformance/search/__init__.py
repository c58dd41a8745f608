"""The search: where to look, and Hypothesis strategies that look there."""
