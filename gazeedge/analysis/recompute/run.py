"""Computing a recording's gaze again from its stored features, into a new recording."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gazeedge import __version__
from gazeedge.analysis.batch import progress
from gazeedge.analysis.recompute.relearning import Relearner, Sitting, sittings
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import StoredSample
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import record_debriefing
from gazeedge.host.recording.release import open_released
from gazeedge.host.recording.writer import RecordingWriter, whole_recording
from gazeedge.records import GazeSource, Sample, Status
from gazeedge.snapshots import decode_snapshot
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

# These are of the original's gaze, or are written anew.
_NOT_COPIED = (schema.VALIDATIONS, schema.CLICK_CHECKS, schema.LEARNER_STATES)

Tracked = Iterator[tuple[StoredSample, Sample]]  # each original with its new answer


def recompute(source: Path, output: Path, *, batch: bool = True, without: Collection[str] = ()) -> None:
    """With `batch`, each sitting has the κ of its end from its first sample; otherwise κ is learnt as time passes.

    Evidence named in `without` teaches nothing. It had a part in the starting state and in appearance gaze, so those
    are not used either.
    """
    with open_released(source) as recording:
        settings = _settings(recording, without)
        start = None if without else next(recording.events(schema.LEARNER_STATES), None)
        learner = Relearner(recording, _starting_tracker(recording, settings, start[1] if start else None))
        header = replace(
            recording.header,
            settings=msgspec.to_builtins(settings),
            recomputed=_description(batch, without),
            software=__version__,
        )
        with whole_recording(output, header, recording.created_utc_s) as writer:
            if recording.debriefing:
                record_debriefing(writer.path, recording.debriefing)
            if start:
                writer.add_learner_state(*start)
            tracked = (
                _in_batches(recording, settings, learner, writer) if batch else _online(recording, learner, writer)
            )
            _write_samples(tracked, writer, keep_appearance=not without)
            for table in (table for table in schema.EVENTS if table not in _NOT_COPIED):
                for event in recording.events(table):
                    writer.add(table, event)


def _settings(recording: Recording, without: Collection[str]) -> TrackerSettings:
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
    evidence = tuple(kind for kind in settings.evidence if kind not in without)
    return replace(settings, evidence=evidence, method="kappa" if without else settings.method)


def _starting_tracker(recording: Recording, settings: TrackerSettings, state: bytes | None) -> Tracker:
    try:
        return Tracker(recording.header.rig, settings, snapshot=decode_snapshot(state) if state else None)
    except ValueError as error:
        raise UserError(f"{recording.path}: its starting state cannot be used: {error}") from error


def _description(batch: bool, without: Collection[str]) -> str:
    method = (
        "with each sitting's final calibration applied from its first sample" if batch else "learning as time passed"
    )
    return method + (f", from a cold start and leaving out {' and '.join(sorted(set(without)))}" if without else "")


def _online(recording: Recording, learner: Relearner, writer: RecordingWriter) -> Tracked:
    for stored in recording.samples():
        yield stored, replace(learner.track(stored), visitor=stored.sample.visitor)
        _write_checks(learner.tracker, writer)


def _in_batches(
    recording: Recording, settings: TrackerSettings, learner: Relearner, writer: RecordingWriter
) -> Tracked:
    """The learner runs a sitting ahead. Clicks that teach are scored by it, since the final κ has seen them all."""
    clicks_teach = "clicks" in settings.evidence

    def learnt_from() -> Iterator[StoredSample]:
        for stored in recording.samples():
            yield stored
            if clicks_teach:
                _write_checks(learner.tracker, writer)

    ahead = sittings(learner, learnt_from())
    sitting = Sitting(-math.inf, {}, visitor=False)
    applier = Relearner(recording, learner.tracker, learning=False)
    for stored in recording.samples():
        while stored.t_s >= sitting.end_s:
            sitting = next(ahead)
            applier.tracker = Tracker(recording.header.rig, settings, snapshot=sitting.learnt)
        sample = applier.track(stored)
        yield stored, replace(sample, visitor=stored.sample.visitor or sitting.visitor)
        if not clicks_teach:
            _write_checks(applier.tracker, writer, sitting.visitor)


def _write_checks(tracker: Tracker, writer: RecordingWriter, visitor: bool = False) -> None:
    for check in tracker.take_click_checks():
        writer.add_click_check(replace(check, visitor=check.visitor or visitor))


def _write_samples(tracked: Tracked, writer: RecordingWriter, keep_appearance: bool) -> None:
    """Fixations come from several trackers, and are numbered afresh."""
    fixations, last_fixation = 0, None
    for stored, new in tracked:
        old = stored.sample
        keep = not _answered(new) and (not _answered(old) or (keep_appearance and old.source is GazeSource.APPEARANCE))
        sample = old if keep else new
        if sample.fixation is not None and (keep, sample.fixation) != last_fixation:
            fixations, last_fixation = fixations + 1, (keep, sample.fixation)
        sample = replace(
            sample,
            features=old.features,
            fixation=None if sample.fixation is None else fixations,
            visitor=new.visitor,
            frozen=old.frozen,
        )
        progress.advance(1)
        writer.add_sample(stored.t_s, stored.boot, stored.sequence, sample)


def _answered(sample: Sample) -> bool:
    return sample.gaze is not None or sample.status is Status.OFF_SCREEN
