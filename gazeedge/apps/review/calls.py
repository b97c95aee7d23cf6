"""What the review page can ask for."""

import asyncio
import hashlib
import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
from msgspec import Meta, Struct
from msgspec.structs import replace

from gazeedge.analysis.aoi.areas import Area, read_areas, write_areas
from gazeedge.analysis.aoi.table import DwellOptions, dwell_rows
from gazeedge.analysis.pictures import drawing, film
from gazeedge.analysis.pictures.stimuli import FILMS, Stimuli
from gazeedge.analysis.pictures.viewings import Viewing, Viewings, by_source
from gazeedge.analysis.text import refuse_other_kind
from gazeedge.analysis.trials import stimulus_key
from gazeedge.errors import UserError
from gazeedge.host.web.call_table import CallTable
from gazeedge.host.web.server import LoopbackServer

INDEX = Path(__file__).with_name("static") / "review.html"
MAX_REQUEST_BYTES = 32 * 1024 * 1024  # the page sends all areas when it saves
MAX_TABLE_ROWS = 2000
PLAYBACK_S = 120.0  # sent at a time

Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class _Nothing(Struct):
    pass


class _Choice(Struct):
    stimulus: str
    participants: list[str] = []


class _Picture(_Choice):
    kind: Literal["heat", "path", "plain"] = "plain"
    since_s: Seconds = 0.0  # into a film


class _Table(_Choice):
    areas: list[Area] = []


class _Playback(Struct):
    viewing: Annotated[int, Meta(ge=0)]
    since_s: Seconds = 0.0


class _Save(Struct):
    areas: list[Area]
    revision: str | None  # the file's, as the page last knew it; None saves whatever the file holds now


class Review:
    """Answers the review page's calls. `server` returns the server that carries them."""

    def __init__(self, viewings: Viewings, stimuli: Stimuli, areas_path: Path) -> None:
        self._viewings, self._stimuli, self._areas_path = viewings, stimuli, areas_path
        self._lock = threading.Lock()
        if not areas_path.resolve().parent.is_dir():
            raise UserError(f"{areas_path}: its folder does not exist")
        self._areas()  # a bad table is named before the page opens

    def server(self) -> LoopbackServer:
        calls = CallTable()
        calls.add("overview", _Nothing, self._in_thread(self._overview))
        calls.add("trials", _Choice, self._in_thread(self._trials))
        calls.add("picture", _Picture, self._in_thread(self._picture))
        calls.add("playback", _Playback, self._in_thread(self._playback))
        calls.add("table", _Table, self._in_thread(self._table))
        calls.add("save", _Save, self._save)  # at once, however long a picture is taking
        return LoopbackServer(calls, INDEX, MAX_REQUEST_BYTES)

    def _in_thread(self, handler: Callable[[Any], object]) -> Callable[[Any], object]:
        """One at a time, since they share what has been read."""

        def locked(request: object) -> object:
            with self._lock:
                return handler(request)

        return lambda request: asyncio.to_thread(locked, request)

    def _areas(self) -> list[Area]:
        refuse_other_kind(self._areas_path, "a table of areas")
        return read_areas(self._areas_path) if self._areas_path.exists() and self._areas_path.stat().st_size else []

    def _revision(self) -> str:
        return hashlib.sha256(self._areas_path.read_bytes()).hexdigest() if self._areas_path.exists() else ""

    def _overview(self, _: _Nothing) -> object:
        return {
            "participants": list(dict.fromkeys(source.participant for source, _ in self._viewings.all)),
            "stimuli": self._viewings.stimuli(),
            "revision": self._revision(),
            "areas": self._areas(),
            "areas_path": str(self._areas_path),
        }

    def _trials(self, request: _Choice) -> object:
        source, first = self._viewings.of(request.stimulus)[0]
        problem, is_film = None, False
        try:
            self._stimuli.still(first, source.screen_px)
            is_film = (self._stimuli.find(first) or Path()).suffix.lower() in FILMS
        except UserError as error:
            problem = str(error)
        trials = [
            {
                "viewing": index,
                "participant": one.source.participant,
                "recording": one.source.name,
                "number": one.trial.number,
                "duration_s": one.trial.end_s - one.trial.start_s,
                "screen_px": one.source.screen_px,
            }
            for index, one in enumerate(self._viewings.all)
            if stimulus_key(one.trial.stimulus) == stimulus_key(request.stimulus)
        ]
        return {"trials": trials, "screen_px": source.screen_px, "problem": problem, "is_film": is_film}

    def _picture(self, request: _Picture) -> bytes:
        """A picture that is missing has been named by `_trials`, and the gaze is drawn on grey."""
        source, trial = self._viewings.of(request.stimulus)[0]
        try:
            screen = self._stimuli.still(trial, source.screen_px, request.since_s)
        except UserError:
            screen = Stimuli(None, "stretch").still(trial, source.screen_px)
        if request.kind == "plain":
            return cv2.imencode(".jpg", screen)[1].tobytes()
        gaze = self._viewings.gaze(self._viewings.of(request.stimulus, request.participants))
        return drawing.png((drawing.heat_map if request.kind == "heat" else drawing.scan_paths)(screen, gaze))

    def _playback(self, request: _Playback) -> object:
        if request.viewing >= len(self._viewings.all):
            raise UserError("there is no such trial; reload the page")
        source, trial = self._viewings.all[request.viewing]
        since_s = request.since_s // PLAYBACK_S * PLAYBACK_S
        part = replace(
            trial, start_s=trial.start_s + since_s, end_s=min(trial.end_s, trial.start_s + since_s + PLAYBACK_S)
        )
        circles = film.circles(part, (samples for _, samples in self._viewings.gaze([Viewing(source, part)])))
        return {"since_s": since_s, "until_s": since_s + PLAYBACK_S, "rate_hz": film.RATE_HZ, "circles": list(circles)}

    def _table(self, request: _Table) -> object:
        options = DwellOptions(_checked([area for area in request.areas if area.is_for(request.stimulus)]))
        viewings = self._viewings.of(request.stimulus, request.participants) if options.areas else []
        rows = (
            row
            for source, trials in by_source(viewings)
            for row in dwell_rows(source, trials, self._viewings.pieces(source, trials), options)
        )
        shown = list(islice(rows, MAX_TABLE_ROWS + 1))
        return {"columns": options.columns(), "rows": shown[:MAX_TABLE_ROWS], "more": len(shown) > MAX_TABLE_ROWS}

    def _save(self, request: _Save) -> object:
        if request.revision not in (None, self._revision()):
            return {"saved": False}
        refuse_other_kind(self._areas_path, "a table of areas")
        try:
            write_areas(self._areas_path, _checked(request.areas))
        except OSError as error:
            raise UserError(f"{self._areas_path}: {error.strerror}; if a spreadsheet has it open, close it") from error
        return {"saved": True, "revision": self._revision()}


def _checked(areas: list[Area]) -> tuple[Area, ...]:
    for area in areas:
        if problem := area.problem():
            raise UserError(f"on {area.stimulus}, {problem}")
    return tuple(replace(area, name=area.name.strip()) for area in areas)
