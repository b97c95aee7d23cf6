import math

import numpy as np
import pytest
from ETDQualitizer import DataQuality, ScreenConfiguration

from gazeedge.host.recording.quality import Quality, measure
from tests.recording.made import EYE_MM, RIG

SCREEN = RIG.screen


@pytest.mark.parametrize("target_px", [(960, 540), (100, 80), (1850, 1000)])
def test_etdqualitizer_agrees(target_px):
    rng = np.random.default_rng(1)
    gaze_px = np.add(target_px, (30, -20)) + rng.normal(0, (9, 14), (114, 2))
    gaze_px[rng.choice(114, 9, replace=False)] = math.nan
    centre_px = np.divide(SCREEN.size_px, 2)
    screen = ScreenConfiguration(*SCREEN.size_mm, *SCREEN.size_px, EYE_MM[2])
    peer = DataQuality(*(gaze_px - centre_px).T, np.linspace(0, 119 / 60, 114), "pixels", screen)

    ours = measure(SCREEN, EYE_MM, gaze_px, target_px)
    assert ours.accuracy_deg == pytest.approx(peer.accuracy(*screen.pix_to_deg(*(target_px - centre_px)))[0])
    assert ours.rms_s2s_deg == pytest.approx(peer.precision_RMS_S2S()[0])
    assert ours.std_deg == pytest.approx(peer.precision_STD()[0])
    assert ours.loss_percent == pytest.approx(peer.data_loss_from_invalid())
    expecting = measure(SCREEN, EYE_MM, gaze_px, expected_samples=120)
    assert expecting.loss_percent == pytest.approx(peer.data_loss_from_expected(60), abs=0.1)


def test_accuracy_is_of_the_mean_direction_from_where_the_eye_is():
    eye_mm = (150.0, 60.0, 500.0)
    quality = measure(SCREEN, eye_mm, [(395, 300), (405, 300)], (400, 340))
    assert quality.accuracy_deg == pytest.approx(SCREEN.angle_deg(eye_mm, (400, 300), (400, 340)), rel=1e-3)


def test_too_few_samples_give_no_figure():
    lost = (math.nan, math.nan)
    assert measure(SCREEN, EYE_MM, []) == measure(SCREEN, EYE_MM, [lost], (0, 0)) == Quality(None, None, None, 100.0)
    assert measure(SCREEN, EYE_MM, [(5, 5), lost]) == Quality(None, None, None, 50.0)
