"""One recording as a BIDS session."""

import csv
import gzip
import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from gazeedge.analysis.batch import progress
from gazeedge.analysis.cells import lines, numbers, words
from gazeedge.analysis.columns import Columns, length, runs, take
from gazeedge.analysis.events.labels import KIND_NAMES
from gazeedge.analysis.events.stream import Stretch, stretches
from gazeedge.analysis.export.annotations import Annotation, annotations
from gazeedge.analysis.export.bids_columns import CYCLOPEAN, EVENT_COLUMNS, MOVEMENT_COLUMNS, SINGLE_EYES, PhysioFile
from gazeedge.analysis.export.gaze import ExportOptions, cells, gaze_columns, stored_names
from gazeedge.analysis.export.resampling import first_tick, padded, resampled
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.text import as_text, number
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import Trial
from gazeedge.analysis.validations import mean_accuracy_deg, measuring_points
from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording

MAX_PADDED_S = 60.0  # a longer gap ends a run
GZIP_LEVEL = 1  # compressing is still a third of the work
MISSING = "n/a"

_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


class _Run(Struct):
    prefix: str
    start_s: float
    distances_mm: LogHistogram


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")


def write_tsv(path: Path, columns: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, "excel-tab", lineterminator="\n")
        table.writerow(columns)
        table.writerows([cell or MISSING for cell in row] for row in rows)


def text_cell(text: str) -> str:
    return as_text(text.translate(_ESCAPES))


class SessionWriter:
    """Writes a recording that has samples into a `beh` folder, as one run for each unbroken stretch."""

    def __init__(self, recording: Recording, folder: Path, prefix: str, task: str, options: ExportOptions) -> None:
        self._recording = recording
        self._folder = folder
        self._task = task
        self._rate_hz, self._visitors = options.rate_hz, options.visitors
        self._timeline = Timeline(recording)
        self._eyes = (CYCLOPEAN, *SINGLE_EYES) if recording.header.rig.lights else (CYCLOPEAN,)
        self._names = {source for eye in self._eyes for source, _ in eye.columns.values()}
        self._starts_s = starts_s = self._timeline.resumptions_s(MAX_PADDED_S)
        self._runs = [
            _Run(f"{prefix}_task-{task}" + f"_run-{index:02}" * (len(starts_s) > 1), start_s, LogHistogram())
            for index, start_s in enumerate(starts_s, 1)
        ]

    def write(self, trials: list[Trial]) -> None:
        self._folder.mkdir(parents=True)
        for index, parts in groupby(self._parts(), lambda part: self._run_at(part.samples["t_s"][0])):
            self._write_samples(self._runs[index], parts)
        for run in self._runs:
            self._write_events(run, ())  # BIDS wants the file even where nothing happened
        rows = annotations(self._recording, self._timeline, trials, self._visitors)
        for index, found in groupby(rows, lambda row: self._run_at(row.t_s)):
            self._write_events(self._runs[index], found)
        for run in self._runs:
            self._write_sidecars(run)

    def _run_at(self, t_s: float) -> int:
        return max(0, bisect_right(self._starts_s, t_s) - 1)

    def _path(self, run: _Run, ending: str) -> Path:
        return self._folder / f"{run.prefix}_{ending}"

    def _parts(self) -> Iterator[Stretch]:
        """None spans two runs."""
        for samples, events in stretches(self._recording, self._timeline.period_s, stored_names(self._names)):
            t_s = samples["t_s"]
            for run in runs(np.searchsorted(self._starts_s, t_s, "right")):
                within = (events["start_s"] >= t_s[run][0]) & (events["start_s"] <= t_s[run][-1])
                yield Stretch(take(samples, run), take(events, within))
            progress.advance(length(samples))

    def _write_samples(self, run: _Run, parts: Iterable[Stretch]) -> None:
        with ExitStack() as stack:

            def opened(ending: str) -> gzip.GzipFile:
                # No time or name in the gzip header: BIDS counts them as leaks.
                file = stack.enter_context(self._path(run, ending).open("wb"))
                return stack.enter_context(gzip.GzipFile("", "wb", compresslevel=GZIP_LEVEL, fileobj=file, mtime=0))

            files = [(eye, opened(f"recording-{eye.label}_physio.tsv.gz")) for eye in self._eyes]
            frames = self._noting(run, parts, opened(f"recording-{CYCLOPEAN.label}_physioevents.tsv.gz"))
            period_s = self._timeline.period_s
            for rows in resampled(frames, period_s, self._rate_hz) if self._rate_hz else padded(frames, period_s):
                columns = {name: cells(rows, name, MISSING) for name in self._names - {"t_s"}}
                columns["t_s"] = numbers(rows["t_s"] * 1000, 3)
                for eye, file in files:
                    file.write(lines((columns[source] for source, _ in eye.columns.values()), "\t"))

    def _noting(self, run: _Run, parts: Iterable[Stretch], movements: gzip.GzipFile) -> Iterator[Columns]:
        """Pass the gaze on, writing its eye movements and tallying the viewing distance."""
        for samples, events in parts:
            movements.write(_movement_lines(events if self._visitors else take(events, events["visitor"] == 0)))
            gaze = gaze_columns(samples, self._names, self._visitors)
            run.distances_mm.add_all(gaze["eye_z_mm"])
            yield gaze

    def _write_events(self, run: _Run, found: Iterable[Annotation]) -> None:
        rows = (
            [
                *(number(row.t_s - run.start_s, 6), number(row.duration_s, 6), row.kind, text_cell(row.text)),
                *(number(row.x_px, 2), number(row.y_px, 2), *map(text_cell, row.trial_cells())),
            ]
            for row in found
        )
        write_tsv(self._path(run, "events.tsv"), EVENT_COLUMNS, rows)

    def _write_sidecars(self, run: _Run) -> None:
        rig = self._recording.header.rig
        screen = {
            "ScreenDistance": round((run.distances_mm.median or rig.camera.looks_at_mm[2]) / 1000, 3),
            "ScreenSize": [round(side_mm / 1000, 5) for side_mm in rig.screen.size_mm],
            "ScreenResolution": rig.screen.size_px,
            "ScreenOrigin": ["top", "left"],
        }
        task = {"TaskName": self._task}
        write_json(self._path(run, "events.json"), task | {"StimulusPresentation": screen} | EVENT_COLUMNS)
        write_json(
            self._path(run, f"recording-{CYCLOPEAN.label}_physioevents.json"),
            task
            | {"Description": "Eye movements", "Columns": list(MOVEMENT_COLUMNS), "OnsetSource": "timestamp"}
            | MOVEMENT_COLUMNS,
        )
        for eye in self._eyes:
            write_json(self._path(run, f"recording-{eye.label}_physio.json"), task | self._physio_sidecar(run, eye))

    def _physio_sidecar(self, run: _Run, eye: PhysioFile) -> dict[str, Any]:
        header, rate_hz = self._recording.header, self._rate_hz
        sidecar: dict[str, Any] = {
            "SamplingFrequency": rate_hz or round(1 / self._timeline.period_s, 4),
            "StartTime": round(first_tick(run.start_s, rate_hz) / rate_hz - run.start_s, 6) if rate_hz else 0.0,
            "Columns": list(eye.columns),
            "PhysioType": "eyetrack",
            "RecordedEye": eye.recorded,
            "SampleCoordinateSystem": "gaze-on-screen",
            "Manufacturer": "gazeedge",
            "ManufacturersModelName": "gazeedge simulator" if header.simulated else "gazeedge",
            "SoftwareVersions": header.software,
            "EyeTrackingMethod": "P-CR" if header.rig.lights else "appearance",
            "CalibrationType": self._calibration_type(),
            "RawDataFilters": eye.filters + (f"; resampled linearly to {rate_hz:g} Hz" if rate_hz else ""),
        }
        side = "both" if eye is CYCLOPEAN else eye.recorded
        if (error_deg := mean_accuracy_deg(measuring_points(self._recording), side)) is not None:
            sidecar["AverageCalibrationError"] = round(error_deg, 3)
        return sidecar | {name: description for name, (_, description) in eye.columns.items()}

    def _calibration_type(self) -> str:
        recomputed = self._recording.header.recomputed
        kind = "implicit, and on known targets" if next(self._recording.events(schema.TARGETS), None) else "implicit"
        return f"{kind}; recomputed {recomputed}" if recomputed else kind


def _movement_lines(events: Columns) -> bytes:
    columns = [
        numbers(events["start_s"] * 1000, 3),
        numbers(events["duration_s"], 6),
        words(events["kind"], KIND_NAMES),
    ]
    columns += [numbers(events[name], 2, MISSING) for name in ("x_px", "y_px")]
    columns += [numbers(events[name], 0) for name in ("visitor", "second_face")]
    columns += [numbers(events[name], 2, MISSING) for name in ("amplitude_deg", "speed_deg_s", "pupil_mm")]
    return lines(columns, "\t")
