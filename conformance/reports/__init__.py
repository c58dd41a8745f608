"""What a run says: as text, as JSON and as a page."""
