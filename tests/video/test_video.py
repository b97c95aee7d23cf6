"""Whole videos are read whatever wrote them, and cut ones are refused."""

import numpy as np
import pytest

from gazeedge.captures.capture import open_capture
from gazeedge.captures.video import read_video, stored_frames
from gazeedge.errors import UserError
from tests.video.videos import FRAMES, KINDS, RATE_HZ, UNEVEN_MS, number_in, write


def read(path):
    """The frames' times, and their numbers."""
    frames = list(read_video(path))
    assert all(image.shape == (96, 160) and image[:8, 140:].mean() > 150 for _, image in frames)
    return np.array([t_s for t_s, _ in frames]), [number_in(image) for _, image in frames]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "video.mp4"


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_video_gives_every_frame_upright_and_on_time(path, kind):
    times_s, numbers = read(write(path, **KINDS[kind]))
    assert numbers == list(range(FRAMES)) and stored_frames(path) == FRAMES
    expected_s = np.divide(UNEVEN_MS, 1000) if "variable" in kind else np.arange(FRAMES) / RATE_HZ
    assert times_s - times_s[0] == pytest.approx(expected_s, abs=0.002)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "raw h264"])
def test_a_cut_video_is_refused(path, kind):
    whole = write(path, **KINDS[kind]).read_bytes()
    for share in (0.3, 0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole)) | 1])
        with pytest.raises(UserError, match="truncated"):
            read(path)


@pytest.mark.parametrize("kind", ["index first", "fragmented", "mkv"])
def test_a_download_that_left_zeros_is_refused(path, kind):
    whole = write(path, **KINDS[kind] | {"times_ms": [100 * number for number in range(FRAMES)]}).read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(UserError, match="truncated"):
        list(read_video(path))


def test_an_edit_list_hides_the_frames_that_were_trimmed(path):
    times_s, numbers = read(write(path, "mp4", times_ms=[40 * (number - 14) for number in range(FRAMES)]))
    assert numbers == list(range(14, FRAMES)) and times_s[:2] == pytest.approx([0, 0.04])


def test_a_phones_own_data_after_the_video_is_no_cut(path):
    path.write_bytes(write(path, "mp4").read_bytes() + b"\x00\x00\x01\x0aImage_UTC_Data1700000000SEFT")
    assert len(read(path)[1]) == FRAMES


def test_a_raw_stream_takes_its_times_from_the_list_beside_it(path):
    listing = write(path, "h264").with_suffix(".pts")
    listing.write_text("# timecode format v2\n" + "".join(f"{t_ms:.3f}\n" for t_ms in UNEVEN_MS))
    assert read(path)[0] == pytest.approx(np.divide(UNEVEN_MS, 1000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="truncated"):
        read(path)


def test_a_raw_stream_with_no_times_is_not_given_made_up_ones(path):
    with pytest.raises(UserError, match="save-pts"):
        read(write(path, "mjpeg", "mjpeg", pixels="yuvj420p"))


def test_sound_that_outlasts_the_picture(shared_data):
    assert len(list(open_capture(shared_data / "sound-outlasts").frames())) == 15
