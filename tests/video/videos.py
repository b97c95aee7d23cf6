"""Small videos as cameras, phones and OBS write them. Frame n has a bright bar at column 4n, and a mark at its top."""

from fractions import Fraction

import av
import numpy as np

FRAMES, RATE_HZ, SIZE_PX = 30, 30, (160, 96)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
QUICKLY = {
    "libx264": {"preset": "superfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def picture(number):
    image = np.random.default_rng(number).integers(40, 60, SIZE_PX[::-1], dtype=np.uint8)
    image[:, 4 * number : 4 * number + 4] = 220
    image[:8, 140:] = 220
    return image


def number_in(image):
    return round((np.flatnonzero(image[48] > 140).mean() - 1.5) / 4)


def write(path, form, codec="libx264", options=None, times_ms=None, sound_s=0.0, turn_deg=0, pixels="yuv420p"):
    """Frames before time zero are stored, and hidden by an edit list."""
    with av.open(str(path), "w", format=form, options=options or {}) as file:
        video = file.add_stream(codec, rate=RATE_HZ, options={"g": "10", "threads": "1", **QUICKLY.get(codec, {})})
        video.width, video.height = SIZE_PX[::-1] if turn_deg % 180 else SIZE_PX
        video.pix_fmt = pixels
        video.codec_context.time_base = tick = Fraction(1, 1000 if times_ms else RATE_HZ)
        if turn_deg:
            video.set_display_rotation(turn_deg)
        sound = file.add_stream("libopus" if form == "webm" else "aac", rate=48000, layout="mono") if sound_s else None
        for number, ticks in enumerate(times_ms or range(FRAMES)):
            frame = av.VideoFrame.from_ndarray(np.rot90(picture(number), -turn_deg // 90).copy(), "gray")
            frame.pts, frame.time_base = ticks, tick
            file.mux(video.encode(frame.reformat(format=pixels)))
        file.mux(video.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, round(48000 * sound_s)), np.float32), "flt", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            file.mux(sound.encode(silence) + sound.encode())
    return path


UNEVEN_MS = [0, *np.cumsum([33, 17, 100, 33, 250] * 6).tolist()][:FRAMES]
KINDS = {
    "mp4": {"form": "mp4"},
    "index first": {"form": "mp4", "options": {"movflags": "faststart"}, "sound_s": 1.5},
    "fragmented": {"form": "mp4", "options": FRAGMENTED, "sound_s": 1.2},
    "mkv": {"form": "matroska", "sound_s": 3.0},
    "live mkv": {"form": "matroska", "options": {"live": "1"}, "sound_s": 1.2},
    "webm": {"form": "webm", "codec": "libvpx-vp9", "sound_s": 1.2},
    "variable rate": {"form": "mp4", "times_ms": UNEVEN_MS},
    "variable rate mkv": {"form": "matroska", "times_ms": UNEVEN_MS},
    "turned": {"form": "mov", "turn_deg": 90},
    "upside down, full range": {"form": "mp4", "turn_deg": 180, "pixels": "yuvj420p"},
    "10-bit hevc": {"form": "mov", "codec": "libx265", "pixels": "yuv420p10le", "turn_deg": 270},
    "ts": {"form": "mpegts", "sound_s": 1.2},
    "flv": {"form": "flv", "sound_s": 1.2},
    "avi": {"form": "avi", "codec": "mjpeg", "pixels": "yuvj420p"},
    "avi with b-frames": {"form": "avi"},
    "raw h264": {"form": "h264"},
}
