"""The arithmetic in docs/use/hardware.md, redone from the page's own inputs."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scipy import constants

from firmware_py.hardware.exposure import LONGEST_S
from firmware_py.hardware.pins import DEFAULT_LED_PINS
from firmware_py.sources.presets import choose_preset

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "use" / "hardware.md").read_text(encoding="utf-8")
CORNEA_W_M2 = 100
ALPHA_RAD = 0.011
RETINA_W_M2_SR = 6000 / ALPHA_RAD
WEIGHT_AT_850_NM = 0.5


def table(heading):
    """The body of the first table under a heading."""
    lines = re.search(r"(^\|.*\n)+", PAGE.split(f"# {heading}\n")[1], re.MULTILINE)[0].splitlines()
    assert len(lines) > 2
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines[2:]]


def rounds_to(value, printed):
    return f"{value:.{len(printed.partition('.')[2])}f}" == printed


GIVEN = {symbol: float(value) for symbol, _, value, _ in table("Inputs")}
LOWEST_OHM = GIVEN["R"] * (1 - GIVEN["tol"] / 100)
CURRENT_A = (GIVEN["V"] - GIVEN["Vf"]) / LOWEST_OHM
SHORTED_W = GIVEN["V"] ** 2 / LOWEST_OHM
INTENSITY_W_SR = GIVEN["J100"] / 1000 * CURRENT_A / 0.1


def exposure(distance_mm):
    """Both LEDs' irradiance, and one LED's weighted radiance."""
    one_w_m2 = INTENSITY_W_SR / (distance_mm / 1000) ** 2
    return 2 * one_w_m2, WEIGHT_AT_850_NM * one_w_m2 / (math.pi * ALPHA_RAD**2 / 4)


def test_stuck_on_is_within_both_limits_wherever_an_eye_can_be():
    irradiance, radiance = exposure(GIVEN["guard"])
    assert irradiance < CORNEA_W_M2
    assert radiance < RETINA_W_M2_SR


def test_the_led_and_the_resistor_are_within_their_ratings():
    assert GIVEN["Imax"] > 1000 * CURRENT_A
    assert GIVEN["Pr"] / 2 > SHORTED_W


def test_current_and_heat():
    worked = {
        "Rmin": LOWEST_OHM,
        "I": 1000 * CURRENT_A,
        "P": CURRENT_A**2 * LOWEST_OHM,
        "Pshort": SHORTED_W,
        "J": 1000 * INTENSITY_W_SR,
    }
    printed = {symbol: value for symbol, _, value, *_ in table("Current and heat")}
    assert [symbol for symbol, value in worked.items() if not rounds_to(value, printed[symbol])] == []


@pytest.mark.parametrize("row", table("Cornea and retina"), ids=lambda row: row[0])
def test_exposure_by_distance(row):
    irradiance, radiance = exposure(float(row[1]))
    worked = (irradiance, 100 * irradiance / CORNEA_W_M2, radiance / 1000, 100 * radiance / RETINA_W_M2_SR)
    assert all(map(rounds_to, worked, row[2:])), worked


def test_the_distance_at_which_a_bare_led_reaches_the_limit():
    assert f"within {1000 * math.sqrt(INTENSITY_W_SR / CORNEA_W_M2):.0f} mm" in PAGE


@pytest.mark.parametrize("row", table("Camera and lens"), ids=lambda row: f"{row[0]}-{row[1]}")
def test_lenses_on_the_sensor_modes_that_the_driver_pins(row):
    model, lens_mm, pitch_um, frame, focal, pupil, field = row
    size_px = choose_preset([(model, True), (model, False)]).size_px
    focal_px = 1000 * float(lens_mm) / float(pitch_um)
    assert frame == " × ".join(map(str, size_px))
    assert rounds_to(focal_px, focal)
    assert rounds_to(4 * focal_px / 600, pupil)
    assert field == " × ".join(f"{600 * side / focal_px:.0f}" for side in size_px)


@pytest.mark.parametrize("row", table("Light budget"), ids=lambda row: row[0])
def test_the_light_budget(row):
    typical = {symbol: float(value) for symbol, _, value, _ in table("Typical values")}
    ohms, f_number, distance_mm = map(float, row[1:4])
    intensity_w_sr = typical["J100"] / 1000 * (typical["V"] - typical["Vf"]) / ohms / 0.1
    sensor_w_m2 = 2 * intensity_w_sr / (distance_mm / 1000) ** 2 * typical["ρ"] * typical["T"] / (4 * f_number**2)
    photons = sensor_w_m2 * typical["A"] * 1e-12 * LONGEST_S / (constants.h * constants.c / 850e-9)
    assert typical["t"] == 1000 * LONGEST_S
    assert rounds_to(photons * typical["QE"], row[4])


def test_the_parts_and_the_diagram_match_the_worksheet_and_the_default_pins():
    resistor = f"{GIVEN['R']:g} Ω, {GIVEN['Pr']:g} W"
    assert f"Resistor, {resistor}, {GIVEN['tol']:g}%" in PAGE
    labels = list(ElementTree.parse(DOCS / "images" / "wiring.svg").getroot().itertext())
    assert labels.count(resistor) == len(DEFAULT_LED_PINS)
    for header_pin, signal, *_ in table("Wiring"):
        assert f"{signal} (pin {header_pin})" in labels
    assert [row[1] for row in table("Wiring") if "`pins" in row[3]] == [f"GPIO {pin}" for pin in DEFAULT_LED_PINS]
