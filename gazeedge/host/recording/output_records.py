"""What an output folder holds of each recording. The analysis commands write these records, and an erasure reads them.

They are in the hidden `.NAME.progress` beside the output, and not in it, so that the output can be published as it is.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct


class OutputRecord(Struct, frozen=True):
    name: str  # the recording's, below the folder that was given
    stamp: str
    sizes: dict[str, int]  # by each file's path from the output's parent
    path: str  # the recording's, in full
    code: str | None
    created_utc_s: float
    version: int = 1

    def files(self, output: Path) -> list[Path]:
        """Those that are still there."""
        return [path for name in self.sizes if (path := output.parent / name).exists()]


def progress_folder(output: Path) -> Path:
    return output.with_name(f".{output.name}.progress")


def read_record(path: Path, output: Path) -> OutputRecord | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        record = msgspec.json.decode(path.read_bytes(), type=OutputRecord)
        if all(name.startswith(output.name) and ".." not in Path(name).parts for name in record.sizes):
            return record
    return None


def read_records(output: Path) -> dict[Path, OutputRecord]:
    """By the file that each is kept in."""
    return {path: record for path in progress_folder(output).glob("*.json") if (record := read_record(path, output))}
