"""The mended edges of docs/evidence/envelope.md, through the whole tracker."""

import pytest
from click.testing import CliRunner

from gazeedge.vision.networks import open_networks
from tools.experiments import envelope


@pytest.fixture(scope="module")
def networks():
    return open_networks()


def score(name, networks):
    ((_, condition),) = envelope.chosen([name])
    return envelope.score(condition, [0], 3.0, networks)


@pytest.mark.parametrize("name", ["defocus:2", "face:0.8", "event:spectacles on"])
def test_gaze_stays_right(name, networks):
    found = score(name, networks)
    assert found.error_deg < 0.5
    assert found.lost < 0.1
    assert found.covered > 0.9


def test_glints_that_melt_into_a_noisy_edge_widen_the_radius(networks):
    ((_, condition),) = envelope.chosen(["defocus:3"])
    assert envelope.score(condition, [3], 1.0, networks).wrong == 0


def test_a_lid_over_the_pupil_widens_the_radius(networks):
    found = score("angle:pitch 20", networks)
    assert found.radius_deg > 0.85
    assert found.wrong == 0


def test_the_command_prints_and_plots_a_chosen_condition(tmp_path):
    result = CliRunner().invoke(envelope.main, [str(tmp_path), "event:LED dead", "--people", "1", "--seconds", "2"])
    assert result.exit_code == 0
    assert result.output.splitlines()[1].split() == ["event", "LED", "dead", "-", "-", "100.0%", "-", "0.0%"]
    assert (tmp_path / "envelope.png").stat().st_size


@pytest.mark.parametrize(("name", "hint"), [("fog", "defocus"), ("pupil:9", "1.5")])
def test_an_unknown_condition_is_refused_with_the_choices(tmp_path, name, hint):
    result = CliRunner().invoke(envelope.main, [str(tmp_path), name])
    assert result.exit_code == 2
    assert hint in result.output
