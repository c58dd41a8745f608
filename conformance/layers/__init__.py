"""A layer, its layouts, and the values that are supplied for it."""
