"""What the set-up page can ask for."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from gazeedge.apps.setup import board
from gazeedge.apps.setup.calibrating import BoardSearch, examine
from gazeedge.apps.setup.device import Device, check_pairing
from gazeedge.apps.setup.editor import Edited, RigEditor
from gazeedge.apps.setup.form import FormResult
from gazeedge.apps.setup.lens import CalibratedLens, wanted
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
    lens: CalibratedLens | None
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
    """Answers the page's `calls`. The present rig is the device's, or else the file's."""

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
        self.editor = RigEditor(rig_path, start, screens[0].entries if screens else {})
        self._saving: asyncio.Task[None] | None = None
        self._probing: asyncio.Task[None] | None = None
        self._search: BoardSearch | None = None
        self._device = Device(load_pairing(pairing_path)) if pairing_path.exists() else None
        self.finished = asyncio.Event()
        self.calls = CallTable()
        self.calls.add("pair", Code, self._pair)
        self.calls.add("track-screen", Place, lambda place: track_screen(pairing_path, place.origin))
        self.calls.add("enter", Changes, lambda changes: self.editor.enter(changes, self._read().unchanged))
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

    async def aclose(self) -> None:
        await _cancel(self._probing)
        await _cancel(self._saving)
        if self._device:
            await self._device.close()
            if self._device.rig_in_doubt:
                self._say("The device has not confirmed that the cancelled save left its rig as it was.")
                self._say("Run `gazeedge setup` again once it can be reached, and check the measurements.")

    @property
    def _paired(self) -> Device:
        if self._device is None:
            raise UserError("Pair with the device first.")
        return self._device

    def _read(self) -> Edited:
        rig, camera_px = (self._device.rig, self._device.camera_px) if self._device else (None, None)
        return self.editor.read(rig or self._in_file, camera_px)

    def _progress(self, _: Any) -> Progress:
        """It never waits for the device, so the page can tell a silent device from a stopped set-up."""
        device, draft = self._device, self.editor.draft
        if device and device.connected and not (device.paused or device.camera_px or _running(self._probing)):
            self._probing = asyncio.create_task(_find_camera_size(device))
        entries, unchanged, lens, form = self._read()
        on_device = device.rig if device else None
        has_rig = draft.start or on_device or self._in_file
        return Progress(
            address=device.address if device else None,
            trouble=device.trouble if device and not device.connected else None,
            paused=device.paused if device else None,
            camera_px=device.camera_px if device else None,
            screens=self._screens,
            entries=entries,
            form=form,
            changed_from={name: unchanged[name] for name in draft.entries if unchanged.get(name) and has_rig},
            lens=lens,
            views_wanted=wanted(draft.views),
            drafted=draft.has_changes,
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

    async def _discard(self, _: Any) -> None:
        """A save that is under way is cancelled, and the device keeps its old rig."""
        await _cancel(self._saving)
        self.editor.discard()

    async def _eye_view(self, _: Any) -> bytes:
        return (await self._paired.ask(TakeEyeView())).payload

    async def _look_for_board(self, _: Any) -> BoardSearch:
        grey, draft = await self._paired.whole_picture(), self.editor.draft
        size_px = grey.shape[1], grey.shape[0]
        views = draft.views if draft.views_px == size_px else []
        search = self._search = await asyncio.to_thread(examine, grey, self._search, views)
        if search.lens:
            draft.lens = search.lens
            draft.entries.pop("focal", None)
        if search.lens or search.views != draft.views:
            draft.views, draft.views_px = search.views, size_px
            self.editor.store()
        return search

    def _forget_views(self, _: Any) -> None:
        self.editor.draft.views, self.editor.draft.views_px = [], (0, 0)
        self.editor.store()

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
        edited = self._read()
        if (rig := edited.form.rig) is None:
            raise UserError("Some measurements are missing or wrong. Nothing was saved.")
        replaced = keep_replaced(self._rig_path, device.rig, rig)
        await device.set_rig(rig)
        write_rig(self._rig_path, rig)
        self._in_file = device.rig = rig
        self.editor.note_saved(edited.entries)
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
