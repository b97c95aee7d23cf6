"""A field study: its file, its days, and what a participant may ask of it."""
