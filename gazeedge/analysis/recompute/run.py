"""Writing the new recording."""

import gc
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from gazeedge import __version__
from gazeedge.analysis.batch import progress
from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.columns import Columns, few_rows, has_status, length, pages
from gazeedge.analysis.recompute.frames import ANSWERS, INPUTS, STORED, StoredFrame, answers, frames, rows
from gazeedge.analysis.recompute.relearning import Relearner, Sitting, sittings
from gazeedge.analysis.timeline import Timeline
from gazeedge.errors import UserError
from gazeedge.host.recording import sample_rows, schema
from gazeedge.host.recording.data_minimisation import minimised
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import record_debriefing
from gazeedge.host.recording.release import open_released
from gazeedge.host.recording.writer import RecordingWriter, whole_recording
from gazeedge.records import GazeSource, Sample, Status
from gazeedge.snapshots import decode_snapshot
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

LEARNING_RATE_HZ = 14.5  # the least that the batch learner is given: it learns once a fixation, whatever the rate
LEARNING_SHARE = 0.5  # of the progress bar

# These are of the original's gaze, or are written anew.
_NOT_COPIED = (schema.VALIDATIONS, schema.CLICK_CHECKS, schema.LEARNER_STATES)
# Of the old answers, these are wanted only in the few rows that are kept.
_SELDOM_READ = [name for name in ANSWERS if name not in ("x_px", "status", "source", "fixation", "visitor")]

Track = Callable[[StoredFrame], Sample]


class RecomputeOptions(NamedTuple):
    batch: bool = True  # each sitting has the calibration of its end from its first sample
    without: tuple[str, ...] = ()  # evidence that teaches nothing; appearance gaze, which it had a part in, is dropped
    cold: bool = False  # the stored starting state is not used; `without` implies it


def recompute(source: Path, output: Path, options: RecomputeOptions = RecomputeOptions()) -> None:  # noqa: B008
    with open_released(source) as recording, _seldom_collecting():
        settings = _settings(recording, options.without)
        stored = next(recording.events(schema.LEARNER_STATES), None)
        start = None if options.without or options.cold else stored
        learner = Relearner(recording, _starting_tracker(recording, settings, start[1] if start else None))
        # An older tracker's flags may be wrong, but only one that knows the enrolled eyes can overrule them.
        rejudge = recording.header.software != __version__ and start == stored
        header = replace(
            recording.header,
            settings=msgspec.to_builtins(settings),
            recomputed=_description(options),
            software=__version__,
        )
        with whole_recording(output, header, recording.created_utc_s) as writer:
            if recording.debriefing:
                record_debriefing(writer.path, recording.debriefing)
            if start:
                writer.add_learner_state(*start)
            if options.batch:
                track: Track = _Batches(recording, settings, learner, writer, rejudge).track
            else:
                track = _online(learner, writer, rejudge)
            _write_samples(recording, track, writer, options)
            for table in (table for table in schema.EVENTS if table not in _NOT_COPIED):
                for event in recording.events(table):
                    writer.add(table, event)


def recompute_below(name: str, options: RecomputeOptions, source: Source, parent: Path) -> None:
    """Write to the place in the folder `name` that the recording has in its own folder."""
    output = parent / name / source.name
    output.parent.mkdir(parents=True)
    recompute(source.path, output, options)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A page of frames is tens of thousands of tuples, which would set off the search for cycles again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _settings(recording: Recording, without: tuple[str, ...]) -> TrackerSettings:
    try:
        settings = msgspec.convert(recording.header.settings, TrackerSettings)
    except msgspec.ValidationError as error:
        raise UserError(f"{recording.path}: this gazeedge does not know its settings ({error}); upgrade it") from error
    if settings.method == "appearance" or not recording.header.rig.lights:
        raise UserError(
            f"{recording.path}: its gaze came from eye images, which are not stored; recomputing needs glints"
        )
    if recording.header.study and "eye_features" in recording.header.study.not_stored:
        raise UserError(f"{recording.path}: its study did not store eye features, which recomputing needs")
    barred = {*without, "pointer"} if "clicks" in without else set(without)  # the pointer is where the click is
    evidence = tuple(kind for kind in settings.evidence if kind not in barred)
    return replace(settings, evidence=evidence, method="kappa" if without else settings.method)


def _starting_tracker(recording: Recording, settings: TrackerSettings, state: bytes | None) -> Tracker:
    """Without images, the appearance model has no use, and it is slow to load and to copy."""
    try:
        saved = decode_snapshot(state) if state else {}
        snapshot = {name: array for name, array in saved.items() if not name.startswith("appearance.")}
        return Tracker(recording.header.rig, settings, snapshot=snapshot if state else None)
    except ValueError as error:
        raise UserError(f"{recording.path}: its starting state cannot be used ({error}); give --cold") from error


def _description(options: RecomputeOptions) -> str:
    batch, without, cold = options
    text = "with each sitting's final calibration applied from its first sample" if batch else "learning as time passed"
    text += ", from a cold start" if without or cold else ""
    return text + (f" and leaving out {' and '.join(sorted(set(without)))}" if without else "")


def _online(learner: Relearner, writer: RecordingWriter, rejudge: bool) -> Track:
    def track(frame: StoredFrame) -> Sample:
        sample = learner.track(frame)
        _write_checks(learner.tracker, writer)
        return sample if rejudge else replace(sample, visitor=bool(frame.visitor))

    return track


class _Batches:
    """The learner runs a sitting ahead. It scores the clicks that teach, which the final calibration has seen."""

    def __init__(
        self,
        recording: Recording,
        settings: TrackerSettings,
        learner: Relearner,
        writer: RecordingWriter,
        rejudge: bool,
    ) -> None:
        self._recording, self._settings, self._writer, self._rejudge = recording, settings, writer, rejudge
        self._clicks_teach = not {"clicks", "pointer"}.isdisjoint(settings.evidence)
        self._ahead = sittings(learner, self._learnt_from(learner), rejudge)
        self._sitting = Sitting(-math.inf, {}, visitor=False)
        self._applier = Relearner(recording, learner.tracker, learning=False, maps=settings.kappa.gaze == "posterior")

    def track(self, frame: StoredFrame) -> Sample:
        while frame.features.t_s >= self._sitting.end_s:
            self._sitting = next(self._ahead)
            self._applier.tracker = Tracker(self._recording.header.rig, self._settings, snapshot=self._sitting.learnt)
        sample = self._applier.track(frame)
        if not self._clicks_teach:
            _write_checks(self._applier.tracker, self._writer, self._sitting.visitor)
        visitor = self._sitting.visitor or (sample.visitor if self._rejudge else bool(frame.visitor))
        return sample if visitor == sample.visitor else replace(sample, visitor=visitor)

    def _learnt_from(self, learner: Relearner) -> Iterator[StoredFrame]:
        every = max(1, int(1 / (Timeline(self._recording).period_s * LEARNING_RATE_HZ)))
        for page in pages(self._recording, INPUTS, every=every):
            for frame in frames(page):
                yield frame
                if self._clicks_teach:
                    _write_checks(learner.tracker, self._writer)
            progress.advance(round(LEARNING_SHARE * every * length(page)))


def _write_checks(tracker: Tracker, writer: RecordingWriter, visitor: bool = False) -> None:
    for check in tracker.take_click_checks():
        writer.add_click_check(replace(check, visitor=check.visitor or visitor))


def _write_samples(recording: Recording, track: Track, writer: RecordingWriter, options: RecomputeOptions) -> None:
    """Fixations come from several trackers, and are numbered afresh."""
    boot_ids, terms = {boot.number: boot.id for boot in recording.boots}, recording.header.study
    fixations, last_key = 0, math.nan
    for old in pages(recording, set(STORED) - set(_SELDOM_READ)):
        samples = map(track, frames(old))
        new = answers((minimised(sample, terms) for sample in samples) if terms else samples)
        kept = _kept(old, new, keep_appearance=not options.without)
        old |= few_rows(recording, old, np.flatnonzero(kept), _SELDOM_READ)
        page = old | {name: np.where(kept, old[name], new[name]) for name in ANSWERS} | {"visitor": new["visitor"]}
        numbered = np.isfinite(page["fixation"])
        if len(keys := 2 * page["fixation"][numbered] + kept[numbered]):
            page["fixation"][numbered] = counts = fixations + np.cumsum(np.diff(keys, prepend=last_key) != 0)
            fixations, last_key = counts[-1], keys[-1]
        boot_id = boot_ids[int(old["boot"][0])]
        writer.add_sample_rows(boot_id, rows(page, boot_id))
        progress.advance(round(length(old) * (1 - LEARNING_SHARE * options.batch)))


def _kept(old: Columns, new: Columns, keep_appearance: bool) -> np.ndarray:
    """Where there is no new gaze, the old row stays if the images had told it more: its gaze, or why there was none."""
    had, has = (np.isfinite(page["x_px"]) | has_status(page, Status.OFF_SCREEN) for page in (old, new))
    by_appearance = keep_appearance & (old["source"] == sample_rows.SOURCES.index(GazeSource.APPEARANCE))
    return ~has & (by_appearance | ~(had | has_status(new, Status.BAD_GEOMETRY, Status.RIG_FAULT)))
