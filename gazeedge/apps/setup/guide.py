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
from gazeedge.apps.setup.rig_file import keep_replaced, stored_rig, write_rig
from gazeedge.apps.setup.screens import ReportedScreen, track_screen
from gazeedge.errors import UserError
from gazeedge.host.web.call_table import CallTable
from gazeedge.link.commands import CheckLights, Pause, SetRig, TakeEyeView
from gazeedge.link.pairing import load_pairing, parse_code, save_pairing
from gazeedge.records import Sample
from gazeedge.rig import Rig

PAIRING_S = 10.0
NEW_RIG_S = 90.0  # the device loads its face models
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
    reading: FormResult
    lens: Lens | None
    views_wanted: dict[str, int]
    drafted: bool
    replaces: bool  # saving would change the device's rig, and so set its profiles aside
    saved: bool
    rig_path: str
    sight: CameraView | None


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
        self._pairing_path, self._rig_path, self._start, self._screens = pairing_path, rig_path, start, screens
        self._say = say
        self._in_file = stored_rig(rig_path)
        self._draft_path = rig_path.with_name(f"{rig_path.stem}-draft.toml")
        self._draft = load_draft(self._draft_path)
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
            "resume": lambda _: self._paired.ask(Pause(False)),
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
        return self._draft != Draft(VERSION)

    async def aclose(self) -> None:
        if self._device:
            await self._device.close()

    @property
    def _paired(self) -> Device:
        if self._device is None:
            raise UserError("Pair with the device first.")
        return self._device

    def _read(self) -> tuple[dict[str, str], Lens | None, FormResult]:
        on_device, camera_px = (self._device.rig, self._device.camera_px) if self._device else (None, None)
        base = self._start or on_device or self._in_file
        defaults = entries_of(base) if base else BLANK | (self._screens[0].entries if self._screens else {})
        old = base and base.camera
        old_lens = Lens(old.size_px, old.focal_px, old.principal_point_px, old.distortion) if old else None
        lens = next((each for each in (self._draft.lens, old_lens) if each and camera_px in (None, each.size_px)), None)
        entries = defaults | {"focal": f"{round(lens.focal_px, 1):g}" if lens else ""} | self._draft.entries
        reading = read_form(entries, camera_px, lens)
        # Unchanged entries must give the very same rig, unrounded, or every participant's learning would be set aside.
        if base and base.camera.size_px == camera_px and lens == old_lens:
            untouched = read_form(defaults, camera_px, lens)
            if entries == defaults or (reading.rig and reading.rig == untouched.rig):
                reading = FormResult({}, reading.notes, base)
        return entries, lens, reading

    async def _progress(self, _: Any) -> Progress:
        device = self._device
        if device and device.connected and not device.paused and not device.camera_px:
            with suppress(UserError):  # the steps that need the camera say why it gives no picture
                await device.whole_picture()
        entries, lens, reading = self._read()
        on_device = device.rig if device else None
        return Progress(
            address=device.address if device else None,
            trouble=device.trouble if device and not device.connected else None,
            paused=device.paused if device else None,
            camera_px=device.camera_px if device else None,
            screens=self._screens,
            entries=entries,
            reading=reading,
            lens=lens,
            views_wanted=wanted(self._draft.views),
            drafted=self.drafted,
            replaces=on_device is not None and reading.rig != on_device,
            saved=on_device is not None and reading.rig == on_device == self._in_file,
            rig_path=str(self._rig_path),
            sight=_sight(device.sample, on_device) if device and device.sample and on_device else None,
        )

    async def _pair(self, request: Code) -> None:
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
        self._draft.entries |= changes
        store_draft(self._draft_path, self._draft)

    def _discard(self, _: Any) -> None:
        self._draft = Draft(VERSION)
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
        device = self._paired
        if not device.camera_px:
            await device.whole_picture()
        if (rig := self._read()[2].rig) is None:
            raise UserError("Some measurements are missing or wrong. Nothing was saved.")
        replaced = keep_replaced(self._rig_path, device.rig, rig)
        await device.ask(SetRig(rig), NEW_RIG_S)
        write_rig(self._rig_path, rig)
        self._in_file = device.rig = rig
        self._start = None
        self._discard(None)
        self._say(f"The device has the rig, and so has {self._rig_path}.")
        for path in replaced:
            self._say(f"The rig that it replaces is kept as {path}.")


def _sight(sample: Sample, rig: Rig) -> CameraView:
    eyes = sample.features.right, sample.features.left
    found = sum(bool(eye.pupil_px and (not rig.lights or (eye.glint0_px and eye.glint1_px))) for eye in eyes)
    return CameraView(found, sample.eye_mm[2] if sample.eye_mm and found else None)
