from itertools import chain

import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.analysis.columns import pages
from gazeedge.analysis.recompute.frames import INPUTS, frames
from gazeedge.analysis.recompute.relearning import Relearner, sittings
from gazeedge.captures import gazefile
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import LearningChange, Marker, StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import record_debriefing
from gazeedge.records import Features, GazeSource
from gazeedge.rig import read_rig
from gazeedge.snapshots import encode_snapshot
from gazeedge.tracker import Tracker
from tests.recording.made import RIG, looking, read_table, record, run
from tests.recording.tracked import start_tracked, track
from tools.harness.simulated import Simulated


def samples_of(path):
    with Recording(path) as recording:
        return [stored.sample for stored in recording.samples()]


def recomputed(path, output, *options):
    run("recompute", path, "-o", output, *options)
    return samples_of(output)


def error_deg(sim, samples, from_s, to_s):
    return np.nanmean(sim.sample_errors_deg([sample for sample in samples if from_s <= sample.t_s < to_s]))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Half a minute of clicking, by someone far from the average κ."""
    sim = Simulated(seed=3, content="desktop", clicks_per_min=60, kappa_deg=(5.0, -1.5))
    with start_tracked(tmp_path_factory.mktemp("desk") / "a.sqlite", sim) as writer:
        tracker = track(writer, sim, 30)
        writer.add_marker(Marker(2.0, "trial 1"))
    return sim, writer.path, tracker.snapshot()


def test_the_batch_method_mends_the_start_and_leaves_the_original_alone(desk, tmp_path):
    sim, path, _ = desk
    before, old = path.read_bytes(), samples_of(path)
    new = recomputed(path, tmp_path / "new.sqlite")
    assert error_deg(sim, new, 0, 1) < 0.6 < 1.2 < error_deg(sim, old, 0, 1)
    assert path.read_bytes() == before
    assert [sample.features for sample in new] == [sample.features for sample in old]
    assert not any(sample.frozen or sample.visitor for sample in new)
    with Recording(path) as original, Recording(tmp_path / "new.sqlite") as copy:
        assert "first sample" in copy.header.recomputed
        for table in (schema.MARKERS, schema.CLICKS):
            assert list(copy.events(table)) == list(original.events(table))
        first_checks = [next(recording.events(schema.CLICK_CHECKS)) for recording in (original, copy)]
        assert first_checks[1].error_deg == pytest.approx(first_checks[0].error_deg, abs=0.25)  # not yet learnt from


def test_online_with_all_evidence_gives_the_original_gaze(desk, tmp_path):
    _, path, _ = desk
    old, new = samples_of(path), recomputed(path, tmp_path / "new.sqlite", "--online")
    assert [bool(sample.gaze) for sample in new] == [bool(sample.gaze) for sample in old]
    shifts_px = [abs(a.gaze.x_px - b.gaze.x_px) for a, b in zip(old, new, strict=True) if a.gaze]
    assert np.percentile(shifts_px, 95) < 1


def test_evidence_left_out_teaches_nothing_even_through_the_starting_state(desk, tmp_path):
    sim, _, learnt = desk
    with start_tracked(tmp_path / "a.sqlite", sim) as writer:
        writer.add_learner_state(0.0, encode_snapshot(learnt))
        track(writer, sim, 10, Tracker(sim.rig, snapshot=learnt))
    warm = recomputed(writer.path, tmp_path / "warm.sqlite", "--online")
    untaught = recomputed(writer.path, tmp_path / "cold.sqlite", "--without", "clicks", "--without", "centre")
    assert error_deg(sim, warm, 0, 1) < 0.6 < 1.2 < error_deg(sim, untaught, 5, 10)


def test_what_was_frozen_out_stays_unlearnt(desk, tmp_path):
    sim = desk[0]
    with start_tracked(tmp_path / "a.sqlite", sim) as writer:
        track(writer, sim, 10, frozen=True)
    new = recomputed(writer.path, tmp_path / "new.sqlite")
    assert error_deg(sim, new, 5, 10) > 1.2
    assert all(sample.frozen for sample in new)


def test_a_visitor_has_a_sitting_and_a_kappa_of_their_own(tmp_path):
    sim = Simulated(seed=7, content="desktop", clicks_per_min=60, empty_chair=((25, 29),), visitor=((29, 60),))
    with start_tracked(tmp_path / "a.sqlite", sim) as writer:
        track(writer, sim, 55)
    new = recomputed(writer.path, tmp_path / "new.sqlite")
    old = samples_of(writer.path)
    for start_s in (0, 29):
        assert error_deg(sim, new, start_s, start_s + 1) < min(1.0, error_deg(sim, old, start_s, start_s + 1) / 2)
    assert {sample.visitor for sample in new if sample.gaze and sample.t_s < 25} == {False}
    assert {sample.visitor for sample in new if sample.gaze and sample.t_s > 29} == {True}


def test_a_new_kappa_for_the_same_eyes_is_not_applied_to_the_time_before_it(tmp_path):
    before, after = (Simulated(3, content="desktop", clicks_per_min=60, kappa_deg=(5.0, up)) for up in (-1.0, 3.0))
    with start_tracked(tmp_path / "a.sqlite", before) as writer:
        track(writer, after, 40, track(writer, before, 30), start_s=30)
    new = recomputed(writer.path, tmp_path / "new.sqlite")
    assert max(error_deg(before, new, 0, 30), error_deg(after, new, 55, 70)) < 0.7
    assert not any(sample.visitor for sample in new)


def test_a_reset_ends_a_sitting_and_a_short_absence_does_not(tmp_path):
    sim = Simulated(seed=2, content="desktop", empty_chair=((3, 7),))
    with start_tracked(tmp_path / "a.sqlite", sim) as writer:
        track(writer, sim, 25)
        writer.add_learning_change(LearningChange(20.0, "reset"))
    with Recording(writer.path) as recording:
        found = sittings(
            Relearner(recording, Tracker(sim.rig)), chain.from_iterable(map(frames, pages(recording, INPUTS)))
        )
        assert [sitting.end_s for sitting in found] == [pytest.approx(20, abs=0.05), np.inf]


@pytest.mark.parametrize(("options", "kept"), [((), True), (("--without", "saliency"), False)])
def test_appearance_gaze_is_kept_only_while_all_its_evidence_is(tmp_path, options, kept):
    by_appearance = looking(0.0, source=GazeSource.APPEARANCE)
    by_appearance = replace(by_appearance, features=Features(0.0))
    (sample,) = recomputed(record(tmp_path / "a.sqlite", [0], lambda _: by_appearance), tmp_path / "b.sqlite", *options)
    assert sample.gaze == (by_appearance.gaze if kept else None)
    (stored,) = samples_of(tmp_path / "a.sqlite")
    assert not kept or replace(sample, fixation=stored.fixation) == stored


def test_the_new_recording_has_the_studys_terms_and_debriefing(tmp_path):
    path = record(tmp_path / "a.sqlite", [], study=StudyTerms("P1", purpose_withheld=True))
    record_debriefing(path, "keep")
    assert recomputed(path, tmp_path / "b.sqlite") == []
    with Recording(tmp_path / "b.sqlite") as recording:
        assert (recording.header.study.participant, recording.debriefing) == ("P1", "keep")


def test_a_rig_without_lights_is_refused(tmp_path):
    path = record(tmp_path / "a.sqlite", rig=replace(RIG, lights=()))
    assert "needs glints" in run("recompute", path, "-o", tmp_path / "b.sqlite", status=1)


def test_a_replayed_capture_exports_as_replay_wrote_it_and_recomputes_within_0_7_degrees(shared_data, tmp_path):
    capture = shared_data / "captures" / "pictures-5"
    run("replay", capture, "-o", tmp_path / "replay.csv", "--record", tmp_path / "a.sqlite")
    run("export", tmp_path / "a.sqlite", "--format", "csv", "-o", tmp_path / "export.csv")
    exported = [{name: row[name] for name in gazefile.COLUMNS} for row in read_table(tmp_path / "export.csv")]
    assert exported == read_table(tmp_path / "replay.csv")

    screen, new = read_rig(capture / "rig.toml").screen, recomputed(tmp_path / "a.sqlite", tmp_path / "b.sqlite")
    errors_deg = [
        screen.angle_deg(
            [float(truth[f"eye_{axis}_mm"]) for axis in "xyz"],
            (float(truth["x_px"]), float(truth["y_px"])),
            (sample.gaze.x_px, sample.gaze.y_px),
        )
        for truth, sample in zip(read_table(capture / "truth.csv"), new, strict=True)
        if sample.t_s < 10 and truth["state"] == "fixation" and sample.gaze
    ]
    assert len(errors_deg) > 200
    assert np.mean(errors_deg) <= 0.7
