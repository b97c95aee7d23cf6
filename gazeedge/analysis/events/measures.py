"""The position, size and speed of labelled events."""

import numpy as np

from gazeedge.analysis.columns import Columns
from gazeedge.analysis.events.labels import Kind
from gazeedge.analysis.events.reading import is_reading
from gazeedge.rig import Screen

RAW = ("raw_x_px", "raw_y_px")
EYE = ("eye_x_mm", "eye_y_mm", "eye_z_mm")
MIN_PRECISION_SAMPLES = 3


def angles_deg(screen: Screen, eye_mm: np.ndarray, x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
    """Azimuth and elevation, n × 2, rightwards and upwards. `eye_mm` is one position, or 3 × n."""
    x_mm, y_mm = screen.to_mm(x_px, y_px)  # type: ignore[arg-type]
    right_mm, up_mm = x_mm - eye_mm[0], y_mm - eye_mm[1]
    azimuth, elevation = np.arctan2(right_mm, eye_mm[2]), np.arctan2(up_mm, np.hypot(right_mm, eye_mm[2]))
    return np.degrees(np.column_stack([azimuth, elevation]))


def pupil_mm(samples: Columns) -> np.ndarray:
    """The mean of both eyes, or the one that is known."""
    right_mm, left_mm = samples["right_pupil_mm"], samples["left_pupil_mm"]
    return (np.fmin(right_mm, left_mm) + np.fmax(right_mm, left_mm)) / 2


@np.errstate(divide="ignore", invalid="ignore")
def measure(samples: Columns, starts: np.ndarray, usable: np.ndarray, screen: Screen, eye_mm: np.ndarray) -> Columns:
    """A row for each run that `starts` begins, with NaN for what its kind lacks. `eye_mm` is the fallback."""
    t_s, firsts, event = samples["t_s"], np.flatnonzero(starts), np.cumsum(starts) - 1
    lasts, kind = np.r_[firsts[1:], len(t_s)] - 1, samples["kind"][firsts]
    fixation, saccade, pursuit = (kind == one for one in (Kind.FIXATION, Kind.SACCADE, Kind.PURSUIT))

    def mean(values: np.ndarray, rows: np.ndarray = usable) -> np.ndarray:
        rows = rows & np.isfinite(values)
        return np.add.reduceat(np.where(rows, values, 0), firsts) / np.add.reduceat(rows, firsts, dtype=int)

    events = {"kind": kind, "start_s": t_s[firsts], "end_s": samples["until_s"][lasts]}
    events["duration_s"] = events["end_s"] - events["start_s"]
    eyes_mm = np.array([mean(samples[name]) for name in EYE])
    events["distance_mm"], eyes_mm = eyes_mm[2], np.where(np.isfinite(eyes_mm), eyes_mm, eye_mm[:, None])

    # Pursuit runs between the ends of its fitted line, and a saccade between the events on either side of it.
    centred_s = t_s - mean(t_s)[event]
    touches = np.r_[False, events["end_s"][:-1] == events["start_s"][1:], False]
    for axis in "xy":
        raw_px = samples[f"raw_{axis}_px"]
        middle_px = mean(raw_px)
        slope = np.where(pursuit, mean(centred_s * (raw_px - middle_px[event])) / mean(centred_s**2), 0.0)
        start_px, end_px = middle_px + slope * centred_s[firsts], middle_px + slope * centred_s[lasts]
        from_px = np.where(touches[:-1], np.roll(end_px, 1), np.nan)
        to_px = np.where(touches[1:], np.roll(start_px, -1), np.nan)
        events[f"{axis}_px"] = np.where(fixation | pursuit, middle_px, np.nan)
        events[f"start_{axis}_px"] = np.select([saccade, pursuit], [from_px, start_px], np.nan)
        events[f"end_{axis}_px"] = np.select([saccade, pursuit], [to_px, end_px], np.nan)
    from_deg = angles_deg(screen, eyes_mm, events["start_x_px"], events["start_y_px"])
    to_deg = angles_deg(screen, eyes_mm, events["end_x_px"], events["end_y_px"])
    events["amplitude_deg"] = _between_deg(from_deg, to_deg)
    events["direction_deg"] = np.degrees(np.arctan2(*(to_deg - from_deg).T[::-1])) % 360
    events["speed_deg_s"] = events["amplitude_deg"] / np.where(pursuit, t_s[lasts] - t_s[firsts], events["duration_s"])

    xy_deg = angles_deg(screen, eyes_mm[:, event], samples["raw_x_px"], samples["raw_y_px"])
    steps_deg = np.hypot(*np.diff(xy_deg, axis=0, prepend=np.nan).T)
    events["peak_speed_deg_s"] = np.where(saccade, _peak_speeds_deg_s(samples, usable, screen, eye_mm, firsts), np.nan)
    precise = fixation & (lasts - firsts + 1 >= MIN_PRECISION_SAMPLES)
    every = np.ones(len(t_s), bool)  # precision is that of the signal as recorded, spikes included
    variance = sum(mean((axis_deg - mean(axis_deg, every)[event]) ** 2, every) for axis_deg in xy_deg.T)
    events["rms_s2s_deg"] = np.where(precise, np.sqrt(mean(steps_deg**2, ~starts)), np.nan)
    events["std_deg"] = np.where(precise, np.sqrt(variance), np.nan)
    events["radius95_px"], events["pupil_mm"] = mean(samples["radius95_px"]), mean(pupil_mm(samples))

    reading = np.full(len(kind), np.nan)
    places_deg = angles_deg(screen, eye_mm, events["x_px"][fixation], events["y_px"][fixation])
    reading[fixation] = is_reading(events["start_s"][fixation], events["end_s"][fixation], places_deg)
    second_face = np.logical_or.reduceat(samples["faces"] > 1, firsts).astype(float)
    return events | {"reading": reading, "visitor": samples["visitor"][firsts], "second_face": second_face}


def _between_deg(from_deg: np.ndarray, to_deg: np.ndarray) -> np.ndarray:
    """The angle between directions, by the haversine formula."""
    (turn, rise), start, end = np.radians(to_deg - from_deg).T, np.radians(from_deg[:, 1]), np.radians(to_deg[:, 1])
    haversine = np.sin(rise / 2) ** 2 + np.cos(start) * np.cos(end) * np.sin(turn / 2) ** 2
    return np.degrees(2 * np.arcsin(np.sqrt(haversine)))


def _peak_speeds_deg_s(
    samples: Columns, usable: np.ndarray, screen: Screen, eye_mm: np.ndarray, firsts: np.ndarray
) -> np.ndarray:
    """The fastest step into or out of any sample of each event."""
    xy_deg = angles_deg(screen, eye_mm, np.where(usable, samples["raw_x_px"], np.nan), samples["raw_y_px"])
    speeds = np.r_[np.nan, np.hypot(*np.diff(xy_deg, axis=0).T) / np.diff(samples["t_s"]), np.nan]
    return np.fmax.reduceat(np.fmax(speeds[:-1], speeds[1:]), firsts)
