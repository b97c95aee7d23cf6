"""A validation's result as text: its figures for people, and its samples for ETDQualitizer."""

from collections.abc import Iterator

from gazeedge.host.recording.quality import Quality
from gazeedge.host.validation.results import Result
from gazeedge.rig import Point


def figure_lines(result: Result) -> Iterator[str]:
    yield f"{'Target (px)':<18}{'Accuracy':>10}{'RMS-S2S':>10}{'STD':>10}{'Loss':>8}"
    for look in sorted(result.looks, key=lambda look: (look.target.y_px, look.target.x_px)):
        flags = (f"  {look.left_out}: left out" if look.left_out else "") + "  second face" * look.second_face
        yield _line(f"{look.target.x_px:.0f}, {look.target.y_px:.0f}", look.eyes["both"].quality) + flags
    for eye, quality in result.means.items():
        yield _line("Mean, both eyes" if eye == "both" else f"Mean, {eye} eye", quality)
    (width_mm, height_mm), (width_px, height_px) = result.screen.size_mm, result.screen.size_px
    yield f"Screen {width_mm:g} × {height_mm:g} mm, {width_px} × {height_px} px, seen from {result.eye_mm[2]:.1f} mm."


def sample_lines(result: Result) -> Iterator[str]:
    """ETDQualitizer takes the eyes to be in front of its origin, so the origin is put in front of them."""
    origin_x_px, origin_y_px = result.screen.to_px(*result.eye_mm[:2])

    def cells(point_px: Point | None) -> str:
        return f"{point_px[0] - origin_x_px:.4f}\t{point_px[1] - origin_y_px:.4f}" if point_px else "nan\tnan"

    eyes = "\t".join(f"{eye}_x\t{eye}_y" for eye in result.means)
    yield f"timestamp\t{eyes}\ttarget_id\ttar_x\ttar_y\tvisitor\tsecond_face"
    for number, look in enumerate(result.looks, 1):
        target = f"{-1 if look.left_out else number}\t{cells((look.target.x_px, look.target.y_px))}"
        for frame, t_s in enumerate(look.times_s):
            t_ms = 1000 * (t_s - result.looks[0].target.start_s)
            gaze = "\t".join(cells(trace.gaze_px[frame]) for trace in look.eyes.values())
            yield f"{t_ms:.3f}\t{gaze}\t{target}\t{look.visitor:d}\t{look.second_face:d}"


def _line(name: str, quality: Quality) -> str:
    angles_deg = quality.accuracy_deg, quality.rms_s2s_deg, quality.std_deg
    cells = "".join(f"{'–':>10}" if angle_deg is None else f"{angle_deg:9.2f}°" for angle_deg in angles_deg)
    return f"{name:<18}{cells}{quality.loss_percent:7.1f}%"
