"""The rig that is being edited: the one it starts from, with the draft's changes laid over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gazeedge.apps.setup.draft import VERSION, Draft, load_draft, store_draft
from gazeedge.apps.setup.form import BLANK, CHOICES, FormResult, entries_of, read_form
from gazeedge.apps.setup.lens import CalibratedLens
from gazeedge.apps.setup.measures import MEASURES
from gazeedge.errors import UserError
from gazeedge.rig import Rig


class Edited(NamedTuple):
    entries: dict[str, str]  # as the page shows them
    unchanged: dict[str, str]  # as they would be with nothing typed
    lens: CalibratedLens | None
    form: FormResult


class RigEditor:
    """Entries start from the `start` rig, or else the present one, or else from `blank`. Each change is stored."""

    def __init__(self, rig_path: Path, start: Rig | None, blank: Mapping[str, str]) -> None:
        self._path = rig_path.with_name(f"{rig_path.stem}-draft.toml")
        self._start, self._blank = start, {**BLANK, **blank}
        self.draft = load_draft(self._path)
        self.note: str | None = None  # what became of an earlier run's draft
        if start is None or start == self.draft.start:
            self.note = "Going on with the unsaved changes of an earlier run." if self.draft.has_changes else None
            return
        if self.draft.has_changes:  # changes to one rig are not laid over another
            aside = self._path.replace(self._path.with_stem(f"{self._path.stem}-old"))
            self.note = f"The unsaved changes of an earlier run do not apply to --from. They are kept as {aside}."
        self.draft = Draft(VERSION, start=start)

    def read(self, present: Rig | None, camera_px: tuple[int, int] | None) -> Edited:
        base = self.draft.start or present
        defaults = entries_of(base) if base else self._blank
        old = base and base.camera
        old_lens = CalibratedLens(old.size_px, old.focal_px, old.principal_point_px, old.distortion) if old else None
        lens = next((each for each in (self.draft.lens, old_lens) if each and camera_px in (None, each.size_px)), None)
        unchanged = defaults | {"focal": f"{round(lens.focal_px, 1):g}" if lens else ""}
        entries = unchanged | self.draft.entries
        form = read_form(entries, camera_px, lens)
        # Unchanged entries must give the very same rig, unrounded, or every participant's learning would be set aside.
        if base and base.camera.size_px == camera_px and lens == old_lens:
            untouched = read_form(defaults, camera_px, lens)
            if entries == defaults or (form.rig and form.rig == untouched.rig):
                form = FormResult({}, form.notes, base)
        return Edited(entries, unchanged, lens, form)

    def enter(self, changes: Mapping[str, str], unchanged: Mapping[str, str]) -> None:
        """An entry that is put back as it was leaves the draft."""
        for name, text in changes.items():
            if name not in BLANK or text not in CHOICES.get(name, (text,)):
                raise UserError(f"The form cannot take {text!r} as {name[:40]!r}.")
        for name, text in changes.items():
            self.draft.entries[name] = text
            if MEASURES[name].same(text, unchanged[name]) if name in MEASURES else text == unchanged[name]:
                del self.draft.entries[name]
        self.store()

    def discard(self) -> None:
        self.draft = Draft(VERSION, start=self._start)
        self.store()

    def note_saved(self, sent: Mapping[str, str]) -> None:
        """Only what was typed since the entries `sent` is still a change."""
        self._start = None
        self.draft = Draft(VERSION, {name: text for name, text in self.draft.entries.items() if sent[name] != text})
        self.store()

    def store(self) -> None:
        store_draft(self._path, self.draft)
