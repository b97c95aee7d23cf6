"""What has been entered but not yet saved, kept on disk so that set-up can be stopped at any moment."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gazeedge.apps.setup.lens import CalibratedLens, View
from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml
from gazeedge.rig import Rig

VERSION = 2  # version 1 has no `start`


class Draft(Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    entries: dict[str, str] = {}  # only those that were changed, as typed
    views_px: tuple[int, int] = (0, 0)  # the size of the pictures that `views` came from
    views: list[View] = []  # the board's corners; no picture is kept
    lens: CalibratedLens | None = None
    start: Rig | None = None  # the `--from` rig that the changes were made to

    @property
    def has_changes(self) -> bool:
        return bool(self.entries or self.views or self.lens)


def load_draft(path: Path) -> Draft:
    try:
        return read_toml(path, Draft) if path.exists() else Draft(VERSION)
    except UserError as error:
        raise UserError(f"{error}. It holds an unfinished set-up; delete it to start afresh") from error


def store_draft(path: Path, draft: Draft) -> None:
    draft.version = VERSION
    if not draft.has_changes:
        path.unlink(missing_ok=True)
        return
    with atomic_file(path) as scratch:
        scratch.write_bytes(msgspec.toml.encode(draft))
