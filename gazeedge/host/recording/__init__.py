"""Recordings: one versioned SQLite file each. `docs/reference/recordings.md` describes the format.

`schema` and `sample_rows` spell out the tables. `database.connect` makes a file of any earlier format look like the
present one, so nothing else knows of versions. `RecordingWriter` queues rows and commits them twice a second, leaving
out what the study may not store. `Recording` reads a page at a time, even while the file is being written.

Analysis opens files only through `release`, which applies the study's terms. `redact` makes the changes that a
participant can ask for. Forgotten time stays in the file as a gap, and triggers drop any row that arrives for it later.
"""
