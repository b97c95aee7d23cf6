"""What the set-up page can ask for."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from gazeedge.apps.setup import board
from gazeedge.apps.setup.calibrating import Glance, examine
from gazeedge.apps.setup.device import Device, check_pairing
from gazeedge.apps.setup.draft import VERSION, Draft, load_draft, store_draft
from gazeedge.apps.setup.form import BLANK, CHOICES, FormResult, entries_of, read_form
from gazeedge.apps.setup.lens import Lens, wanted
from gazeedge.apps.setup.measures import MEASURES
from gazeedge.apps.setup.rig_file import keep_replaced, stored_rig, write_rig
from gazeedge.apps.setup.screens import ReportedScreen, track_screen
from gazeedge.errors import UserError
from gazeedge.host.web.call_table import CallTable
from gazeedge.link.commands import CheckLights, TakeEyeView
from gazeedge.link.pairing import load_pairing, parse_code, save_pairing
from gazeedge.records import Sample
from gazeedge.rig import Rig

PAIRING_S = 10.0
MAX_ENTRY_CHARACTERS = 40

Changes = dict[str, Annotated[str, Meta(max_length=MAX_ENTRY_CHARACTERS)]]


class Code(Struct):
    code: str


class Place(Struct):
    origin: tuple[int, int]


class CameraView(Struct):
    eyes: int  # those with a pupil and every glint
    distance_mm: float | None  # from the screen


class Progress(Struct):
    address: str | None  # None until paired
    trouble: str | None  # why the device cannot be reached
    paused: str | None
    camera_px: tuple[int, int] | None
    screens: list[ReportedScreen]
    entries: dict[str, str]
    form: FormResult
    changed_from: dict[str, str]  # for each entry that the draft changes, what the rig has
    lens: Lens | None
    views_wanted: dict[str, int]
    drafted: bool
    replaces: bool  # saving would change the device's rig, and so set its profiles aside
    saving: bool
    undoing: bool  # a save was cancelled, and the device has not yet confirmed that it has its old rig
    saved: bool
    rig_path: str
    view: CameraView | None
    picture: str  # the device's word, such as "too_dark"
    rig_fault: str | None


class Guide:
    """Entries start from the `start` rig, or else the device's, or else the file's, or else the primary monitor."""

    def __init__(
        self,
        pairing_path: Path,
        rig_path: Path,
        start: Rig | None,
        screens: list[ReportedScreen],
        say: Callable[[str], None],
    ) -> None:
        self._pairing_path, self._rig_path, self._screens = pairing_path, rig_path, screens
        self._say = say
        self._in_file = stored_rig(rig_path)
        self._draft_path = rig_path.with_name(f"{rig_path.stem}-draft.toml")
        self.draft_note: str | None = None  # what became of an earlier run's draft
        self._draft = self._open_draft(start)
        self._start = start  # what Discard goes back to
        self._saving: asyncio.Task[None] | None = None
        self._probing: asyncio.Task[None] | None = None
        self._glance: Glance | None = None
        self._device = Device(load_pairing(pairing_path)) if pairing_path.exists() else None
        self.finished = asyncio.Event()
        self.calls = CallTable()
        self.calls.add("pair", Code, self._pair)
        self.calls.add("track-screen", Place, lambda place: track_screen(pairing_path, place.origin))
        self.calls.add("enter", Changes, self._enter)
        for name, handler in {
            "progress": self._progress,
            "discard": self._discard,
            "resume": lambda _: self._paired.resume(),
            "eye-view": self._eye_view,
            "board": lambda _: board.printable_pdf(),
            "look-for-board": self._look_for_board,
            "forget-views": self._forget_views,
            "save": self._save,
            "check-lights": lambda _: self._paired.ask(CheckLights()),
            "finish": lambda _: self.finished.set(),
        }.items():
            self.calls.add(name, dict, handler)

    @property
    def drafted(self) -> bool:
        return self._draft.has_changes

    async def aclose(self) -> None:
        await _cancel(self._probing)
        await _cancel(self._saving)
        if self._device:
            await self._device.close()
            if self._device.rig_in_doubt:
                self._say("The device has not confirmed that the cancelled save left its rig as it was.")
                self._say("Run `gazeedge setup` again once it can be reached, and check the measurements.")

    def _open_draft(self, start: Rig | None) -> Draft:
        """Changes to another rig are not laid over the one that `--from` names."""
        draft = load_draft(self._draft_path)
        if start is None or start == draft.start:
            if draft.has_changes:
                self.draft_note = "Going on with the unsaved changes of an earlier run."
            return draft
        if draft.has_changes:
            aside = self._draft_path.replace(self._draft_path.with_stem(f"{self._draft_path.stem}-old"))
            self.draft_note = f"The unsaved changes of an earlier run do not apply to --from. They are kept as {aside}."
        return Draft(VERSION, start=start)

    @property
    def _paired(self) -> Device:
        if self._device is None:
            raise UserError("Pair with the device first.")
        return self._device

    def _base(self) -> tuple[Rig | None, dict[str, str]]:
        """The rig that the draft changes, and the entries before those changes."""
        base = self._draft.start or (self._device.rig if self._device else None) or self._in_file
        return base, entries_of(base) if base else BLANK | (self._screens[0].entries if self._screens else {})

    def _read(self) -> tuple[dict[str, str], Lens | None, FormResult]:
        (base, defaults), camera_px = self._base(), self._device.camera_px if self._device else None
        old = base and base.camera
        old_lens = Lens(old.size_px, old.focal_px, old.principal_point_px, old.distortion) if old else None
        lens = next((each for each in (self._draft.lens, old_lens) if each and camera_px in (None, each.size_px)), None)
        entries = defaults | {"focal": f"{round(lens.focal_px, 1):g}" if lens else ""} | self._draft.entries
        form = read_form(entries, camera_px, lens)
        # Unchanged entries must give the very same rig, unrounded, or every participant's learning would be set aside.
        if base and base.camera.size_px == camera_px and lens == old_lens:
            untouched = read_form(defaults, camera_px, lens)
            if entries == defaults or (form.rig and form.rig == untouched.rig):
                form = FormResult({}, form.notes, base)
        return entries, lens, form

    def _progress(self, _: Any) -> Progress:
        """It never waits for the device, so the page can tell a silent device from a stopped set-up."""
        device, (base, defaults) = self._device, self._base()
        if device and device.connected and not (device.paused or device.camera_px or _running(self._probing)):
            self._probing = asyncio.create_task(_find_camera_size(device))
        entries, lens, form = self._read()
        on_device = device.rig if device else None
        return Progress(
            address=device.address if device else None,
            trouble=device.trouble if device and not device.connected else None,
            paused=device.paused if device else None,
            camera_px=device.camera_px if device else None,
            screens=self._screens,
            entries=entries,
            form=form,
            changed_from={name: defaults[name] for name in self._draft.entries if base and name in defaults},
            lens=lens,
            views_wanted=wanted(self._draft.views),
            drafted=self.drafted,
            replaces=on_device is not None and form.rig != on_device,
            saving=_running(self._saving),
            undoing=bool(device and device.rig_in_doubt) and not _running(self._saving),
            saved=on_device is not None and form.rig == on_device == self._in_file,
            rig_path=str(self._rig_path),
            picture=device.picture if device else "unknown",
            rig_fault=device.rig_fault if device else None,
            view=_camera_view(device.sample, on_device) if device and device.sample and on_device else None,
        )

    async def _pair(self, request: Code) -> None:
        if _running(self._saving):
            raise UserError("The rig is still being saved. Wait, or discard the changes.")
        pairing = parse_code(request.code)
        await check_pairing(pairing, PAIRING_S)
        save_pairing(self._pairing_path, pairing)
        old, self._device = self._device, Device(pairing)
        if old:
            await old.close()
        self._say(f"Paired with {pairing.address}.")

    def _enter(self, changes: Changes) -> None:
        for name, text in changes.items():
            if name not in BLANK or text not in CHOICES.get(name, (text,)):
                raise UserError(f"The form cannot take {text!r} as {name[:MAX_ENTRY_CHARACTERS]!r}.")
        before = self._base()[1]
        if self._draft.lens:  # typing the rig's own focal length then overrules the board's, and so is a change
            del before["focal"]
        for name, text in changes.items():
            self._draft.entries[name] = text
            if name in before and (
                MEASURES[name].same(text, before[name]) if name in MEASURES else text == before[name]
            ):
                del self._draft.entries[name]
        store_draft(self._draft_path, self._draft)

    async def _discard(self, _: Any) -> None:
        """A save that is under way is cancelled, and the device keeps its old rig."""
        await _cancel(self._saving)
        self._draft = Draft(VERSION, start=self._start)
        store_draft(self._draft_path, self._draft)

    async def _eye_view(self, _: Any) -> bytes:
        return (await self._paired.ask(TakeEyeView())).payload

    async def _look_for_board(self, _: Any) -> Glance:
        grey, draft = await self._paired.whole_picture(), self._draft
        size_px = grey.shape[1], grey.shape[0]
        views = draft.views if draft.views_px == size_px else []
        glance = self._glance = await asyncio.to_thread(examine, grey, self._glance, views)
        if glance.lens:
            draft.lens = glance.lens
            draft.entries.pop("focal", None)
        if glance.lens or glance.views != draft.views:
            draft.views, draft.views_px = glance.views, size_px
            store_draft(self._draft_path, self._draft)
        return glance

    def _forget_views(self, _: Any) -> None:
        self._draft.views, self._draft.views_px = [], (0, 0)
        store_draft(self._draft_path, self._draft)

    async def _save(self, _: Any) -> None:
        """It goes on if the page is reloaded. Only Discard, or the end of set-up, cancels it."""
        if not (self._saving and _running(self._saving)):
            self._saving = asyncio.create_task(self._send_rig(self._paired))
        saving = self._saving
        await asyncio.wait([saving])
        if saving.cancelled():
            raise UserError("Saving was cancelled.")
        saving.result()

    async def _send_rig(self, device: Device) -> None:
        if not device.camera_px:
            await device.whole_picture()
        if (rig := self._read()[2].rig) is None:
            raise UserError("Some measurements are missing or wrong. Nothing was saved.")
        sent = dict(self._draft.entries)
        replaced = keep_replaced(self._rig_path, device.rig, rig)
        await device.set_rig(rig)
        write_rig(self._rig_path, rig)
        self._in_file = device.rig = rig
        typed_since = {name: text for name, text in self._draft.entries.items() if sent.get(name) != text}
        self._start, self._draft = None, Draft(VERSION, typed_since)
        store_draft(self._draft_path, self._draft)
        self._say(f"The device has the rig, and so has {self._rig_path}.")
        for path in replaced:
            self._say(f"The rig that it replaces is kept as {path}.")


def _running(task: asyncio.Task[None] | None) -> bool:
    return task is not None and not task.done()


async def _cancel(task: asyncio.Task[None] | None) -> None:
    if task and task.cancel():
        await asyncio.wait([task])


async def _find_camera_size(device: Device) -> None:
    with suppress(UserError):  # the steps that need the camera say why it gives no picture
        await device.whole_picture()


def _camera_view(sample: Sample, rig: Rig) -> CameraView:
    eyes = sample.features.right, sample.features.left
    found = sum(bool(eye.pupil_px and (not rig.lights or (eye.glint0_px and eye.glint1_px))) for eye in eyes)
    return CameraView(found, sample.eye_mm[2] if sample.eye_mm and found else None)
