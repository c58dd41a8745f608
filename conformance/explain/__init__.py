"""Teaches a case: one output element term by term, as text and as an animation."""
