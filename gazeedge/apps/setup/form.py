"""From a rig to the form's entries, and back."""

import math
from collections.abc import Mapping

from msgspec import Struct

from gazeedge.apps.setup.lens import CalibratedLens
from gazeedge.apps.setup.measures import MEASURES
from gazeedge.errors import UserError
from gazeedge.host.desktop.monitors import same_shape
from gazeedge.rig import Camera, Light, Rig, Screen, Vector

Entries = Mapping[str, str]

CHOICES = {"mount": ("below", "above"), "leds": ("two", "none"), "first_led": ("left", "right")}
BLANK = dict.fromkeys(MEASURES, "") | {"roll": "0"} | {name: options[0] for name, options in CHOICES.items()}

# Guesses at what no working rig exceeds.
FIELD_OF_VIEW_DEG = (5, 120)
MAX_AIM_DEG = 55
MIN_LED_GAP_MM = 80
MIN_STAND_MM = 50  # a part nearer the glass than this is on the bezel, and so cannot be over the picture
_SIDES = (("left", -1), ("right", 1))


class FormResult(Struct):
    """`rig` is there once nothing is wrong and the camera's size is known."""

    problems: dict[str, str] = {}  # by entry
    notes: dict[str, str] = {}  # what follows from an entry, to check it by
    rig: Rig | None = None


def entries_of(rig: Rig) -> dict[str, str]:
    (width, height), camera = rig.screen.size_mm, rig.camera
    outwards = 1 if camera.position_mm[1] > 0 else -1
    values = {
        "width_px": rig.screen.size_px[0],
        "height_px": rig.screen.size_px[1],
        "width": width,
        "height": height,
        "camera_from_left": camera.position_mm[0] + width / 2,
        "eyes_from_left": camera.looks_at_mm[0] + width / 2,
        "eyes_up": camera.looks_at_mm[1] + height / 2,
        "eyes_out": camera.looks_at_mm[2],
        "roll": camera.roll_deg,
        "focal": camera.focal_px,
    }
    places = {"camera": camera.position_mm}
    from_left = tuple(sorted(rig.lights, key=lambda light: light.position_mm[0]))
    for (side, sign), light in zip(_SIDES, from_left, strict=False):
        places[side] = light.position_mm
        values[f"{side}_aside"] = sign * (light.position_mm[0] - camera.position_mm[0])
    for part, (_, y, z) in places.items():
        values |= {f"{part}_beyond": outwards * y - height / 2, f"{part}_out": z}
    choices = {"mount": "above" if outwards > 0 else "below", "leds": "two" if rig.lights else "none"}
    choices["first_led"] = "left" if from_left == rig.lights else "right"
    return BLANK | choices | {name: MEASURES[name].write(value) for name, value in values.items()}


def read_form(entries: Entries, camera_px: tuple[int, int] | None, lens: CalibratedLens | None) -> FormResult:
    """`lens` gives the distortion, unless another focal length was typed."""
    form, values = FormResult(), {}
    for name, measure in MEASURES.items():
        if entries["leds"] == "two" or not name.startswith(("left_", "right_")):
            try:
                values[name] = measure.read(entries[name])
            except UserError as error:
                form.problems[name] = str(error)
    _check_together(values, entries, camera_px, form)
    if camera_px and not form.problems:
        try:
            form.rig = _build(values, entries, camera_px, lens)
        except ValueError as error:
            form.problems["rig"] = f"These measurements make no rig: {error}."
    return form


def _check_together(v: dict[str, float], entries: Entries, camera_px: tuple[int, int] | None, form: FormResult) -> None:
    """Each check is made as soon as its own entries are there."""

    def have(names: str) -> bool:
        return v.keys() >= set(names.split())

    problems, notes = form.problems, form.notes
    for name in ("width_px", "height_px"):
        if have(name) and not v[name].is_integer():
            problems[name] = "Enter a whole number."
    if have("width height"):
        notes["width"] = f"The diagonal is {math.hypot(v['width'], v['height']) / 25.4:.1f} inches."
    if have("width height width_px height_px") and not same_shape(
        (v["width_px"], v["height_px"]), (v["width"], v["height"])
    ):
        problems["height"] = (
            f"For that width and resolution it should be {v['width'] * v['height_px'] / v['width_px']:.0f} mm. "
            "Leave out the bezel, and use the monitor's own resolution."
        )
    if have("width camera_from_left"):
        aside_mm = v["camera_from_left"] - v["width"] / 2
        side = "right" if aside_mm > 0 else "left"
        notes["camera_from_left"] = f"{abs(aside_mm):.0f} mm {side} of the middle." if round(aside_mm) else "Centred."
    if have("left_aside right_aside"):
        gap_mm = v["left_aside"] + v["right_aside"]
        notes["right_aside"] = f"The LEDs are {abs(gap_mm):.0f} mm apart."
        if gap_mm < MIN_LED_GAP_MM:
            where = f"the LEDs {gap_mm:.0f} mm apart" if gap_mm >= 0 else "the left LED on the right"
            problems["right_aside"] = f"That puts {where}. Give both with no minus sign."
        elif min(v["left_aside"], v["right_aside"]) < 0:
            notes["right_aside"] += " The minus sign puts both on one side of the lens."
    for part in ("camera", "left", "right"):
        inside = have(f"{part}_beyond {part}_out") and v[f"{part}_beyond"] < 0 and v[f"{part}_out"] < MIN_STAND_MM
        if inside and _within_width(v, part):
            problems[f"{part}_beyond"] = "That puts it over the picture. Give the distance with no minus sign."
    if have("width height camera_from_left camera_beyond camera_out eyes_from_left eyes_up eyes_out"):
        x, y, z = (eyes - lens for eyes, lens in zip(_eyes(v), _place(v, entries, "camera"), strict=True))
        notes["eyes_up"] = f"The camera looks {abs(math.degrees(math.atan2(y, z))):.0f}° {'up' if y > 0 else 'down'}."
        if math.degrees(math.atan2(math.hypot(x, y), z)) > MAX_AIM_DEG:
            problems["eyes_up"] = "The camera cannot see eyes from so steep an angle. Check these three, and its place."
    if have("focal") and camera_px:
        field_deg = math.degrees(2 * math.atan(camera_px[0] / 2 / v["focal"]))
        notes["focal"] = f"At 600 mm the camera sees {600 * camera_px[0] / v['focal']:.0f} mm across."
        if not FIELD_OF_VIEW_DEG[0] <= field_deg <= FIELD_OF_VIEW_DEG[1]:
            problems["focal"] = f"That would be a view {field_deg:.0f}° wide. Give pixels, as explained here."


def _within_width(v: dict[str, float], part: str) -> bool:
    aside_mm = dict(_SIDES).get(part, 0) * v.get(f"{part}_aside", 0.0)
    return 0 < v.get("camera_from_left", math.nan) + aside_mm < v.get("width", math.nan)


def _point(*values_mm: float) -> Vector:
    x, y, z = (round(value, 2) + 0.0 for value in values_mm)
    return x, y, z


def _eyes(v: dict[str, float]) -> Vector:
    return _point(v["eyes_from_left"] - v["width"] / 2, v["eyes_up"] - v["height"] / 2, v["eyes_out"])


def _place(v: dict[str, float], entries: Entries, part: str, aside_mm: float = 0.0) -> Vector:
    outwards = 1 if entries["mount"] == "above" else -1
    x = v["camera_from_left"] - v["width"] / 2 + aside_mm
    return _point(x, outwards * (v["height"] / 2 + v[f"{part}_beyond"]), v[f"{part}_out"])


def _build(v: dict[str, float], entries: Entries, camera_px: tuple[int, int], lens: CalibratedLens | None) -> Rig:
    if lens is None or round(lens.focal_px, 1) != v["focal"]:
        lens = CalibratedLens(camera_px, v["focal"])
    camera = Camera(
        camera_px,
        lens.focal_px,
        _place(v, entries, "camera"),
        _eyes(v),
        lens.principal_point_px,
        lens.distortion,
        v["roll"],
    )
    sides = _SIDES if entries["leds"] == "two" else ()
    lights = tuple(Light(_place(v, entries, side, sign * v[f"{side}_aside"])) for side, sign in sides)
    if entries["first_led"] == "right":
        lights = lights[::-1]
    return Rig(Screen((int(v["width_px"]), int(v["height_px"])), (v["width"], v["height"])), camera, lights)
