"""Finding a participant's recordings after people have copied or renamed them, or their folder."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazeedge.host.recording.collected import MANIFEST
from gazeedge.host.recording.database import SUFFIX, is_recording
from gazeedge.study.participant_index import ParticipantIndex

# A study's folder may be the user's home, and `forget` must answer in seconds. Both limits are guesses.
MAX_DEPTH = 4
MAX_ENTRIES = 50_000


def recordings_nearby(index: ParticipantIndex, skip: Path | None = None) -> set[Path]:
    """Anybody's recordings in and around the folders that this participant's have been in, as resolved paths.

    `skip` is a file that this process is writing, which must not be opened. Collected folders are left out.
    """
    known = [*map(Path, index.noted("recording")), *map(Path, index.noted("study"))]
    own = {Path(study.folder).resolve() for study in index.studies().values()}
    # A folder that was renamed is still in its parent, even if a companion has made a new one since.
    around = {next(folder for folder in path.parents if folder.exists() or folder == folder.parent) for path in known}
    around |= {path.parent.parent for path in known if path.parent in own and not path.exists()}
    found = set()
    for folder in own | {folder for folder in around if folder != folder.parent}:
        for path in _files(folder, thorough=folder in own):
            with suppress(OSError):
                if not (skip and skip.exists() and path.samefile(skip)) and is_recording(path):
                    found.add(path.resolve())
    return found


def _files(root: Path, thorough: bool) -> Iterator[Path]:
    """The nearest first. Unless `thorough`, only those with the suffix in their name, outside hidden folders."""
    folders, left = deque([(root, 1)]), MAX_ENTRIES
    while folders and left > 0:
        folder, depth = folders.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            if folder != root and (folder / MANIFEST).exists():
                continue
            for entry in entries:
                left -= 1
                if entry.is_dir(follow_symlinks=False):
                    if depth < MAX_DEPTH and (thorough or not entry.name.startswith(".")):
                        folders.append((Path(entry), depth + 1))
                elif (thorough or SUFFIX in entry.name.lower()) and entry.is_file():
                    yield Path(entry)
