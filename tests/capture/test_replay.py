import csv
import json
import re
import shutil
import struct

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from gazeedge.analysis.replay.run import ReplayStep
from gazeedge.analysis.replay.summary import ReplaySummary
from gazeedge.captures.capture import open_capture, read_image
from gazeedge.cli import main
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.release import open_released
from gazeedge.records import Click, Features, Sample, Status
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.capture import write_capture
from gazeedge.tracker import Tracker
from tools.harness.simulated import Simulated


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "capture"
    write_capture(Scenario(Settings(seed=1, clicks_per_min=60)), folder, seconds=5)
    (folder / "pointer.csv").write_text("t_s,x_px,y_px\n0.5,100.5,200\n0.6,140,220.25\n")
    (folder / "targets.csv").write_text("start_s,end_s,x_px,y_px\n1.0,3.5,300,400.5\n2.0,2.5,900,100\n")
    return folder


@pytest.fixture
def capture(original, tmp_path):
    return shutil.copytree(original, tmp_path / "capture")


def replay(capture, output, *options):
    return CliRunner().invoke(
        main, ["replay", str(capture), "-o", str(output), *map(str, options)], catch_exceptions=False
    )


@pytest.fixture(scope="module")
def clean_gaze(original):
    assert replay(original, original.parent / "gaze.csv").exit_code == 0
    return (original.parent / "gaze.csv").read_text()


def edit(path, change):
    path.write_text(change(path.read_text()), encoding="utf-8", newline="")


def test_one_row_a_frame_with_gaze_or_a_reason(clean_gaze):
    rows = list(csv.DictReader(clean_gaze.splitlines()))
    assert list(rows[0])[:7] == ["t_s", "x_px", "y_px", "radius95_px", "yaw_deg", "pitch_deg", "roll_deg"]
    assert len(rows) == 150
    assert all(bool(row["x_px"]) == (row["status"] in ("learning", "tracking")) for row in rows)


def test_a_row_depends_only_on_the_past_and_never_on_the_truth(capture, clean_gaze, tmp_path):
    (capture / "truth.csv").unlink()
    edit(capture / "features.csv", lambda text: "".join(text.splitlines(keepends=True)[:101]))
    replay(capture, tmp_path / "gaze.csv")
    assert (tmp_path / "gaze.csv").read_text().splitlines() == clean_gaze.splitlines()[:101]


SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "upper-case header": lambda text: text.split("\n", 1)[0].upper() + "\n" + text.split("\n", 1)[1],
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "title": lambda text: "Pilot study, day 1\n" + text,
    "quoted": lambda text: re.sub(r"[^,\n]+", lambda cell: f'"{cell[0]}"', text),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them_read_as_the_clean_ones(capture, original, form):
    for name in ("features.csv", "clicks.csv", "stimuli.csv", "pointer.csv", "targets.csv"):
        edit(capture / name, SAVED_AS[form])
    saved, clean = open_capture(capture), open_capture(original)
    assert list(saved.features()) == list(clean.features())
    assert list(saved.clicks()) == list(clean.clicks()) != []
    assert list(saved.pointer()) == list(clean.pointer()) != []
    assert list(saved.targets()) == list(clean.targets()) != []
    assert [(t, path.name) for t, path in saved.stimuli()] == [(t, path.name) for t, path in clean.stimuli()] != []


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("rig.toml", lambda text: text.replace("focal_px", "focal_pix"), "focal_pix"),
        ("rig.toml", lambda text: re.sub(r"looks_at_mm.*", "", text), "looks_at_mm"),
        ("rig.toml", lambda text: re.sub(r"size_mm.*", "size_mm = [0.36, 0.27]", text), "metres"),
        ("rig.toml", lambda text: re.sub(r"position_mm.*", "position_mm = [0, -0.165, 0.02]", text, count=1), "metres"),
        ("rig.toml", lambda text: text[: text.rindex("position_mm")] + "position_mm = [0.17, -0.165, 0.02]", "metres"),
        ("rig.toml", lambda text: re.sub(r"focal_px.*", "focal_px = nan", text), "focal_px"),
        ("rig.toml", lambda text: text[: text.rindex("[[light]]")], "two lights"),
        ("rig.toml", lambda text: text + "[screen", "rig.toml"),
        ("features.csv", lambda text: text + "1.0" + ",1" * 12 + "\n", "out of order"),
        ("features.csv", lambda text: text + "9.0" + ",nan" * 12 + "\n", "line 152"),
        ("features.csv", lambda text: text + "9.0,700.1,54", "3 cells"),
        ("features.csv", lambda text: text.replace("left_pupil_y", "left_pupil_z"), "left_pupil_y"),
        ("features.csv", lambda text: text.split("\n")[0], "no frames"),
        ("clicks.csv", lambda text: text + "9.0,,5\n", "x_px is empty"),
        ("clicks.csv", lambda text: "t_s;x_px;y_px\n1,5;1.024;300\n", "decimal mark"),
        ("pointer.csv", lambda text: text + "0.1,5,5\n", "out of order"),
        ("targets.csv", lambda text: text + "4,3.5,5,5\n", "not after start_s"),
        ("targets.csv", lambda text: text.replace("end_s", "duration_s"), "lacks end_s"),
        ("stimuli.csv", lambda text: text + "9.0,gone.jpg\n", "gone.jpg is missing"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_output(capture, tmp_path, name, change, cause):
    edit(capture / name, change)
    output = tmp_path / "gaze.csv"
    output.write_text("earlier")
    result = replay(capture, output, "--timing", tmp_path / "timing.json", "--record", tmp_path / "run.sqlite")
    assert result.exit_code == 1
    assert name in result.output and cause in result.output
    assert output.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["capture", "gaze.csv"]


def test_the_output_cannot_replace_the_capture(capture):
    before = (capture / "features.csv").read_bytes()
    assert "belongs to the capture" in replay(capture, capture / "features.csv").output
    assert (capture / "features.csv").read_bytes() == before


def test_a_run_with_no_gaze_says_what_to_check(capture, tmp_path):
    edit(capture / "features.csv", lambda text: re.sub(r"glint([01])", lambda name: f"glint{1 - int(name[1])}", text))
    said = replay(capture, tmp_path / "gaze.csv").output
    assert "gaze in 0 of 150 frames" in said and "lights" in said


def summary_of(status, clicks=0, **diagnostics):
    summary, nothing = ReplaySummary(), Tracker(Simulated().rig).diagnostics()
    summary.add(ReplayStep(Sample(Features(0.0), status), [Click(0.0, 1.0, 1.0)] * clicks, 0))
    return "\n".join(summary.lines(replace(nothing, **diagnostics)))


def test_too_few_clicks_are_blamed_only_when_there_were_too_few():
    assert "at least ten clicks" in summary_of(Status.UNTAUGHT, clicks=3, clicks_learnt=3)
    assert "Only 2 of 96 clicks taught" in summary_of(Status.UNTAUGHT, clicks=96, clicks_learnt=2)
    assert "96 clicks taught, but" in summary_of(Status.UNTAUGHT, clicks=96, clicks_learnt=96)


def test_the_summary_counts_rejections_and_names_a_rigs_fault():
    rejections = {"one_glint": 2, "glints_reversed": 7}
    said = summary_of(Status.RIG_FAULT, rejections=rejections, pupils_seen=10, rig_fault="It is mirrored.")
    assert "Rejected 9 of 10 pupils: glints_reversed 7, one_glint 2\nIt is mirrored." in said


def with_optional_columns(capture, *rows):
    names = [f"{e}_{p}_{a}" for e in ("right", "left") for p in ("pupil", "glint0", "glint1") for a in "xy"]
    header = ",".join(["t_s", *names, "Faces", "left_pupil_px"])
    (capture / "features.csv").write_text("\n".join([header, *(f"0,1,2{',' * 10},{row}" for row in rows)]))
    return list(open_capture(capture).features())


def test_faces_and_pupil_sizes_are_optional_cell_by_cell(capture):
    read = with_optional_columns(capture, "2,17.5", ",", "0,0")
    assert [(each.faces, each.left.pupil_diameter_px) for each in read] == [(2, 17.5), (1, None), (1, None)]
    for row, cause in (("1.5,9", "whole number"), ("-1,9", "whole number"), ("1,-1", "leave it empty")):
        with pytest.raises(UserError, match=f"line 2.*{cause}"):
            with_optional_columns(capture, row)


def test_a_recording_has_the_participant_trials_pointer_and_targets(capture, tmp_path):
    first = next(open_capture(capture).stimuli())[1].relative_to(capture)
    (capture / "stimuli.csv").write_text(f"t_s,file\n0,{first}\n2,{first}\n99,{first}\n")
    replay(capture, tmp_path / "gaze.csv", "--record", tmp_path / "run.sqlite", "--participant", "P07")
    with open_released(tmp_path / "run.sqlite") as recording:
        assert recording.header.study.participant == "P07"
        assert [(each.number, each.stimulus) for each in recording.trials()] == [(1, first.name), (2, first.name)]
        spans_s = [t_s for each in recording.trials() for t_s in (each.start_s, each.end_s)]
        assert spans_s == pytest.approx([0, 2, 2, 5], abs=0.05)
        assert list(recording.events(schema.POINTER)) == list(open_capture(capture).pointer())
        assert set(recording.events(schema.TARGETS)) == set(open_capture(capture).targets())
    assert "cannot be a participant code" in replay(capture, tmp_path / "gaze.csv", "--participant", "../x").output


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_sensors_bits_in_a_16_bit_picture_keep_their_contrast(tmp_path, bits):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    cv2.imwrite(str(tmp_path / "deep.png"), ramp << (bits - 8))
    image = read_image(tmp_path / "deep.png")
    assert image.dtype == np.uint8 and np.array_equal(image, ramp)


def test_floating_point_pixels_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "float.tif"), np.ones((16, 16), np.float32))
    with pytest.raises(UserError, match=r"float\.tif.*float32"):
        read_image(tmp_path / "float.tif")


def test_timing_and_plot(capture, tmp_path):
    replay(capture, tmp_path / "gaze.csv", "--timing", tmp_path / "timing.json", "--plot", tmp_path / "plot.png")
    timing = json.loads((tmp_path / "timing.json").read_text())
    assert timing.keys() == {"frames", "mean_ms", "p99_ms"} and timing["frames"] == 150
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 20


def write_video(path, size_px, codec="mp4v"):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 20, size_px)
    noise = np.random.default_rng(0).integers(0, 200, (*size_px[::-1], 3), np.uint8)
    for brighter in range(6):
        video.write(noise + brighter)
    video.release()


def test_a_video_is_timed_by_its_container_and_must_fit_the_rig(capture):
    size_px = open_capture(capture).rig.camera.size_px
    write_video(capture / "video.mp4", size_px)
    assert [t_s for t_s, _ in open_capture(capture).frames()] == pytest.approx(np.arange(6) / 20)
    write_video(capture / "video.mp4", (320, 240))
    with pytest.raises(UserError, match=r"video\.mp4.*320×240"):
        next(open_capture(capture).frames())


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "mp4v"), (".avi", "MJPG")], ids=["16 to 235", "full range"])
@pytest.mark.parametrize("first_gain", [0, 1], ids=["black at first", "lit at first"])
def test_a_video_keeps_its_grey_levels(capture, capfd, suffix, codec, first_gain):
    width, height = size_px = open_capture(capture).rig.camera.size_px
    ramp = np.tile(np.linspace(0, 255, width).astype(np.uint8), (height, 1))
    video = cv2.VideoWriter(str(capture / f"ramp{suffix}"), cv2.VideoWriter.fourcc(*codec), 20, size_px)
    for frame in (first_gain * ramp, ramp, 255 - ramp):
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    (capture / f"ramp{suffix}").rename(capture / "video.mp4")
    _, (_, rising), (_, falling) = open_capture(capture).frames()
    assert cv2.absdiff(rising, ramp).mean() < 4 and cv2.absdiff(falling, 255 - ramp).mean() < 4
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "mp4v"), (".avi", "MJPG")], ids=["index last", "count first"])
def test_a_truncated_video_is_refused(capture, suffix, codec):
    whole = capture / f"whole{suffix}"
    write_video(whole, open_capture(capture).rig.camera.size_px, codec)
    (capture / "video.mp4").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with pytest.raises(UserError, match=r"video\.mp4.*truncated"):
        list(open_capture(capture).frames())


def test_a_clip_trimmed_by_an_edit_list_is_not_taken_for_truncated(capture):
    write_video(capture / "video.mp4", open_capture(capture).rig.camera.size_px)
    clip = bytearray((capture / "video.mp4").read_bytes())
    ticks_per_s = struct.unpack_from(">I", clip, clip.rindex(b"mdhd") + 16)[0]
    struct.pack_into(">II", clip, clip.rindex(b"elst") + 12, 200, ticks_per_s // 10)  # show 200 ms, from 0.1 s
    (capture / "video.mp4").write_bytes(clip)
    assert [t_s for t_s, _ in open_capture(capture).frames()] == pytest.approx(np.arange(4) / 20)
