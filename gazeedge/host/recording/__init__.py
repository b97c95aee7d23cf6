"""Recordings: one versioned SQLite file each. `docs/recordings.md` describes the format."""
