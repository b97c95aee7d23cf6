"""One recording as a BIDS session."""

import csv
import gzip
import io
import json
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, TextIO

from msgspec import Struct

from gazeedge.analysis.export.bids_columns import CYCLOPEAN, EVENT_COLUMNS, FIXATION_COLUMNS, SINGLE_EYES, Eye
from gazeedge.analysis.export.events import Event, events
from gazeedge.analysis.export.output import as_text, milliseconds, number
from gazeedge.analysis.export.resampling import Tick, first_tick, padded, resampled
from gazeedge.analysis.fixations import Fixation, FixationCollector
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.progress import with_progress
from gazeedge.analysis.timeline import Timeline
from gazeedge.captures import gazefile
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import StoredSample
from gazeedge.host.recording.reader import Recording

MAX_PADDED_S = 60.0  # a longer gap ends a run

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
        table.writerows([cell or "n/a" for cell in row] for row in rows)


def text_cell(text: str) -> str:
    return as_text(text.translate(_ESCAPES))


class SessionWriter:
    """Writes a recording that has samples into a `beh` folder, as one run for each unbroken stretch."""

    def __init__(self, recording: Recording, folder: Path, prefix: str, task: str, rate_hz: float | None) -> None:
        self._recording = recording
        self._folder = folder
        self._task = task
        self._rate_hz = rate_hz
        self._timeline = Timeline(recording)
        self._eyes = (CYCLOPEAN, *SINGLE_EYES) if recording.header.rig.lights else (CYCLOPEAN,)
        times_s = (t_s for t_s, _ in recording.frame_times())
        steps_s = pairwise(chain([-math.inf], times_s))
        starts_s = [later_s for earlier_s, later_s in steps_s if later_s - earlier_s > MAX_PADDED_S]
        self._runs = [
            _Run(f"{prefix}_task-{task}" + f"_run-{index:02}" * (len(starts_s) > 1), start_s, LogHistogram())
            for index, start_s in enumerate(starts_s, 1)
        ]
        self._starts_s = starts_s

    def write(self) -> None:
        self._folder.mkdir(parents=True)
        for index, samples in groupby(with_progress(self._recording), lambda stored: self._run_at(stored.t_s)):
            self._write_samples(self._runs[index], samples)
        for run in self._runs:
            self._write_events(run, ())  # BIDS wants the file even where nothing happened
        for index, found in groupby(events(self._recording, self._timeline), lambda event: self._run_at(event.t_s)):
            self._write_events(self._runs[index], found)
        for run in self._runs:
            self._write_sidecars(run)

    def _run_at(self, t_s: float) -> int:
        return max(0, bisect_right(self._starts_s, t_s) - 1)

    def _path(self, run: _Run, ending: str) -> Path:
        return self._folder / f"{run.prefix}_{ending}"

    def _write_samples(self, run: _Run, samples: Iterable[StoredSample]) -> None:
        with ExitStack() as stack:

            def opened(ending: str) -> TextIO:
                # No time or name in the gzip header: BIDS counts them as leaks.
                file = stack.enter_context(self._path(run, ending).open("wb"))
                packed = gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0)
                return stack.enter_context(io.TextIOWrapper(packed, "utf-8", newline=""))

            files = [(opened(f"recording-{eye.label}_physio.tsv.gz"), eye.picker()) for eye in self._eyes]
            watched = self._noting(run, samples, opened(f"recording-{CYCLOPEAN.label}_physioevents.tsv.gz"))
            blanks = [""] * len(gazefile.COLUMNS)
            for t_s, sample in self._ticks(watched):
                cells = gazefile.cells(sample, t_s) if sample else blanks
                for file, pick in files:
                    file.write("\t".join([milliseconds(t_s), *pick(cells)]) + "\n")

    def _ticks(self, samples: Iterable[StoredSample]) -> Iterator[Tick]:
        period_s = self._timeline.period_s
        return resampled(samples, period_s, self._rate_hz) if self._rate_hz else padded(samples, period_s)

    def _noting(self, run: _Run, samples: Iterable[StoredSample], fixation_file: TextIO) -> Iterator[StoredSample]:
        """Pass the samples on, writing their fixations and tallying the viewing distance."""
        collector = FixationCollector(self._timeline.period_s)
        for stored in samples:
            if fixation := collector.add(stored):
                fixation_file.write(_fixation_line(fixation))
            if stored.sample.eye_mm:
                run.distances_mm.add(stored.sample.eye_mm[2])
            yield stored
        if fixation := collector.finish():
            fixation_file.write(_fixation_line(fixation))

    def _write_events(self, run: _Run, found: Iterable[Event]) -> None:
        rows = (
            [
                *(number(event.t_s - run.start_s, 6), number(event.duration_s, 6), event.kind, text_cell(event.text)),
                *(number(event.x_px, 2), number(event.y_px, 2)),
            ]
            for event in found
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
            | {"Description": "Fixations", "Columns": list(FIXATION_COLUMNS), "OnsetSource": "timestamp"}
            | FIXATION_COLUMNS,
        )
        for eye in self._eyes:
            write_json(self._path(run, f"recording-{eye.label}_physio.json"), task | self._physio_sidecar(run, eye))

    def _physio_sidecar(self, run: _Run, eye: Eye) -> dict[str, Any]:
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
        points = self._recording.events(schema.VALIDATIONS)
        if errors_deg := [
            point.accuracy_deg for point in points if point.eye == side and point.accuracy_deg is not None
        ]:
            sidecar["AverageCalibrationError"] = round(fmean(errors_deg), 3)
        return sidecar | {name: description for name, (_, description) in eye.columns.items()}

    def _calibration_type(self) -> str:
        recomputed = self._recording.header.recomputed
        kind = "implicit, and on known targets" if next(self._recording.events(schema.TARGETS), None) else "implicit"
        return f"{kind}; recomputed {recomputed}" if recomputed else kind


def _fixation_line(fixation: Fixation) -> str:
    return (
        f"{milliseconds(fixation.start_s)}\t{fixation.duration_s:.6f}\tfixation"
        f"\t{fixation.x_px:.2f}\t{fixation.y_px:.2f}\t{fixation.visitor:d}\t{fixation.second_face:d}\n"
    )
