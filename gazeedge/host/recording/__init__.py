"""Recordings: one versioned SQLite file each. `docs/reference/recordings.md` describes the format."""
