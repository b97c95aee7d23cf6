"""Recordings with known contents."""

import csv

from click.testing import CliRunner
from msgspec.structs import replace

from gazeedge.cli import main
from gazeedge.host.recording.entries import Anchor, Header
from gazeedge.host.recording.writer import RecordingWriter
from gazeedge.records import Estimate, EyeFeatures, EyeGaze, Features, GazeSource, HeadPose, Sample, Status
from gazeedge.rig import Camera, Light, Rig, Screen

RIG = Rig(
    Screen((1920, 1080), (531.0, 299.0)),
    Camera((1280, 800), 2000.0, (0.0, -170.0, 20.0), (0.0, 0.0, 600.0)),
    (Light((-200.0, -170.0, 20.0)), Light((200.0, -170.0, 20.0))),
)
HEADER = Header(RIG, {"method": "fused", "evidence": ("clicks", "saliency")})
UTC_S = 1_800_000_000.0
EYE_MM = (0.0, 0.0, 600.0)
RATE_HZ = 60
FIXATION_FRAMES = 20


def looking(t_s, x_px=900.0, y_px=500.0, **changes):
    right = EyeFeatures((512.123, 400.5), (511.1, 402.2), (515.1, 402.3), 12.3, (512.0, 399.0), 0.125)
    left = EyeFeatures((712.5, 401.5), (711.1, 403.2), (715.1, 403.3), 12.4, (712.0, 398.0))
    sample = Sample(
        Features(t_s, right, left, HeadPose((1.0, 2.0, 601.0), 3.0, -4.0, 5.0)),
        Status.TRACKING,
        Estimate(x_px, y_px, 30.0),
        (x_px, y_px),
        GazeSource.KAPPA,
        EyeGaze(x_px + 2, y_px, (30.0, 0.5, 599.0), 4.1),
        EyeGaze(x_px - 2, y_px, (-30.0, 0.25, 601.0), 4.2),
        EYE_MM,
        fixation=0,
    )
    return replace(sample, **changes)


def scanning(frame):
    """A new fixation every third of a second."""
    fixation = frame // FIXATION_FRAMES
    return looking(frame / RATE_HZ, 200.0 + fixation * 370 % 1500, 150.0 + fixation * 230 % 800, fixation=fixation)


def with_second_face(sample):
    return replace(sample, features=replace(sample.features, faces=2))


def start(path, utc_s=UTC_S, **header):
    return RecordingWriter.create(path, replace(HEADER, **header), Anchor(0.0, utc_s))


def add_frames(writer, frames, sample_of=scanning):
    for frame in frames:
        writer.add_sample(frame / RATE_HZ, "boot", frame, sample_of(frame))


def record(path, frames=range(120), sample_of=scanning, **header):
    with start(path, **header) as writer:
        add_frames(writer, frames, sample_of)
    return path


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result.output


def read_table(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))
