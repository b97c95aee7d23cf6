"""Ruler measurements, as people type them, and what monitors say of themselves."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gazeedge.apps.setup.form import entries_of, read_form
from gazeedge.apps.setup.measures import MEASURES
from gazeedge.apps.setup.screens import judge, reported_screens
from gazeedge.rig import read_rig
from tools.harness.simulated import Simulated
from tools.harness.x11 import x_server

RIG = read_rig(Path(__file__).parents[2] / "systemd" / "rig.toml")


def read(**typed):
    return read_form(entries_of(RIG) | typed, RIG.camera.size_px, None)


def test_ruler_measurements_give_the_documented_rig():
    typed = {"width_px": "1920", "height_px": "1080", "width": "53,1 cm", "height": " 0.299M ", "mount": "below"}
    typed |= {"first_led": "left"}
    typed |= {"camera_from_left": "265,5", "leds": "two", "left_aside": "170mm", "right_aside": "17 cm"}
    typed |= {f"{part}_beyond": "30.5" for part in ("camera", "left", "right")}
    typed |= {f"{part}_out": "2 cm" for part in ("camera", "left", "right")}
    typed |= {"eyes_from_left": "265.5", "eyes_up": "189.5", "eyes_out": '23.622"', "roll": "0°", "focal": "2667"}
    assert read_form(typed, (1280, 800), None).rig == RIG


def test_a_camera_above_the_screen_needs_no_leds():
    rig = Simulated(rig="webcam").rig
    entries = entries_of(rig)
    assert (entries["mount"], entries["camera_beyond"], entries["leds"]) == ("above", "15", "none")
    assert read_form(entries, rig.camera.size_px, None).rig == rig


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("width", "53.1", "“53.1 cm”"),
        ("width", "0,531", "“0.531 m”"),
        ("height", "335", "should be 299 mm"),
        ("camera_from_left", "26.5", "“26.5 cm”"),
        ("camera_beyond", "3", "“3 mm” or “3 cm”"),
        ("left_aside", "17", "“17 cm”"),
        ("right_aside", "-170", "no minus sign"),
        ("width", "20.9", "“20.9 in”"),
        ("eyes_out", "24", "“24 in”"),
        ("camera_beyond", "-30", "over the picture"),
        ("left_beyond", "-30", "over the picture"),
        ("eyes_out", "60", "“60 cm”"),
        ("eyes_out", "600 cm", "from 200 to 3000"),
        ("eyes_up", "1200", "so steep"),
        ("focal", "8", "from 100"),
        ("focal", "266", "135° wide"),
        ("width_px", "1,920", "from 200"),
        ("width_px", "1920.5", "whole number"),
        ("width", "nan", "one number"),
        ("width", "531 x 299", "one number"),
        ("camera_out", "", "Enter this"),
    ],
)
def test_a_slip_is_named_at_its_entry(name, typed, said):
    reading = read(**{name: typed})
    assert reading.rig is None
    assert said in reading.problems[name]


def test_minus_signs_on_both_leds_are_refused_but_a_rig_wired_the_other_way_opens():
    assert "no minus sign" in read(left_aside="-170", right_aside="-170").problems["right_aside"]
    swapped = replace(RIG, lights=RIG.lights[::-1])
    assert read(first_led="right").rig == swapped
    assert entries_of(swapped) == entries_of(RIG) | {"first_led": "right"}


@pytest.mark.parametrize(("typed", "mm"), [("20 7/8 in", 530.2), ('1-1/2"', 38.1), ("3/4in", 19.0), ("-1/2 in", -12.7)])
def test_an_inch_rulers_fractions_are_read(typed, mm):
    assert MEASURES["camera_out"].read(typed) == pytest.approx(mm, abs=0.11)


@given(st.sampled_from(list(MEASURES)), st.text("0123456789.,-−e cm°", max_size=5))
def test_any_text_gives_a_rig_or_a_problem(name, typed):
    reading = read(**{name: typed})
    assert (reading.rig is None) == bool(reading.problems)


@pytest.mark.parametrize("size_mm", [(0, 0), (160, 90), (508, 286), (677, 381), (520, 320), (16000, 9000)])
def test_an_unlikely_size_is_not_offered(size_mm):
    screen = judge("DP-1", (1920, 1080), size_mm, (0, 0))
    assert screen.doubt
    assert screen.entries == {"width_px": "1920", "height_px": "1080", "width": "", "height": ""}


def test_a_rotated_monitor_keeps_its_size():
    screen = judge("DP-1", (1080, 1920), (531, 299), (0, 0))
    assert (screen.entries["width"], screen.entries["height"], screen.doubt) == ("299", "531", "")


def test_a_real_display_is_read(program, monkeypatch):
    program("Xvfb")
    with x_server(1280, 720) as display:
        monkeypatch.setenv("DISPLAY", display)
        (screen,) = reported_screens()
    assert (screen.entries["width_px"], screen.entries["height_px"]) == ("1280", "720")
