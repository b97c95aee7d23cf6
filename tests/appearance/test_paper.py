"""Each part of Sugano et al., and what they leave unsaid."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import norm

from gazeedge.appearance.clusters import SEED_VARIANCE, PoseClusters
from gazeedge.appearance.manifold import Triangulation, interpolation_weights, linearity, reliability
from gazeedge.appearance.observation import ObservationExtractor
from gazeedge.appearance.patches import EYE_SIZE, PATCH_SIZE
from gazeedge.appearance.pose import head_pose, pose_vector, rotation_matrix
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.subspace import Subspace
from gazeedge.records import HeadPose
from gazeedge.rig import Light, Rig
from tests.appearance.cartoon import RIG, Lessons, cartoon, cartoons
from tools.harness.moments import score

RNG = np.random.default_rng
MIDDLE = cartoon((640, 480), RNG(0))


def patch_of(moment, frame=None, corners_px=None, subspace=None, rig=RIG):
    face = moment.sight.face if corners_px is None else replace(moment.sight.face, corners_px=corners_px)
    reader = ObservationExtractor(rig, subspace or Subspace(PATCH_SIZE, 32))
    return reader.read(moment.frame if frame is None else frame, replace(moment.sight, face=face)).patch


def change(patch):
    """From the look at mid-screen, as a share of what a look 10° away does."""
    return np.linalg.norm(patch - patch_of(MIDDLE)) / np.linalg.norm(
        patch_of(cartoon((1016, 480), RNG(0))) - patch_of(MIDDLE)
    )


def test_a_patch_is_the_same_in_other_light():
    assert change(patch_of(MIDDLE, (MIDDLE.frame * 0.4 + 60).astype(np.uint8))) < 0.05


def test_a_patch_hardly_shows_glints():
    frame = MIDDLE.frame.copy()
    frame[31:33, [38, 41, 118, 121]] = 255
    assert change(patch_of(MIDDLE, frame)) < 0.05


def test_an_infrared_patch_hardly_shows_reflections_in_spectacles():
    lit = Rig(RIG.screen, RIG.camera, (Light((-170.0, 150.0, 0.0)), Light((170.0, 150.0, 0.0))))
    frame = (MIDDLE.frame * 0.2 + 60).astype(np.uint8)
    frame[21:26, [*range(24, 29), *range(104, 109)]] = 255
    assert change(patch_of(MIDDLE, frame, rig=lit)) < 0.2 < 1 < change(patch_of(MIDDLE, frame))


def test_a_patch_is_the_same_when_the_head_rolls_and_leans_back():
    warp = cv2.getRotationMatrix2D((80, 32), 12, 0.85)
    frame = cv2.warpAffine(MIDDLE.frame, warp, (160, 64), borderMode=cv2.BORDER_REPLICATE)
    assert change(patch_of(MIDDLE, frame, cv2.transform(MIDDLE.sight.face.corners_px, warp))) < 0.25
    assert change(patch_of(MIDDLE, frame)) > 1


def test_a_patch_is_the_same_when_the_head_nods():
    squashed = cv2.warpAffine(
        MIDDLE.frame, np.array([[1, 0, 0], [0, 0.75, 8]]), (160, 64), borderMode=cv2.BORDER_REPLICATE
    )
    head = HeadPose((0.0, 150.0, 600.0), 0.0, math.degrees(math.acos(0.75)), 0.0)
    nodding = replace(MIDDLE, sight=replace(MIDDLE.sight, features=type(MIDDLE.sight.features)(0.0, head=head)))
    assert change(patch_of(nodding, squashed)) < 0.4 * change(patch_of(MIDDLE, squashed))


@pytest.mark.parametrize("eye", [0, 1])
def test_each_eye_has_its_half_of_the_patch(eye):
    frame, columns = MIDDLE.frame.copy(), slice(80 * eye, 80 * eye + 80)
    frame[:, columns] = cartoon((0, 0), RNG(0)).frame[:, columns]
    moved = np.linalg.norm((patch_of(MIDDLE, frame) - patch_of(MIDDLE)).reshape(2, EYE_SIZE), axis=1)
    assert moved[eye] > 0.2 and moved[1 - eye] == 0


def test_the_subspace_aligns_eyes_whose_landmarks_slipped():
    subspace = Subspace(PATCH_SIZE, 32)
    for moment in cartoons(60, 1):
        subspace.update(patch_of(moment), np.zeros((0, 32), np.float32))
    slipped_px = MIDDLE.sight.face.corners_px + np.array([[[1.8, -1.2]], [[-1.2, 1.8]]])
    assert change(patch_of(MIDDLE, corners_px=slipped_px)) > 0.8
    assert change(patch_of(MIDDLE, corners_px=slipped_px, subspace=subspace)) < 0.3


def learnt_subspace(patches, rank):
    subspace, stored = Subspace(patches.shape[1], rank), np.zeros((len(patches), rank), np.float32)
    for row, patch in enumerate(patches.astype(np.float32)):
        stored[row] = subspace.update(patch, stored)
    return subspace, stored


def test_incremental_pca_finds_the_batch_answer_and_keeps_stored_coefficients_valid():
    patches = 1 + (RNG(0).normal(size=(600, 5)) * [5, 4, 3, 2, 1]) @ RNG(1).normal(size=(5, 40)) / 50
    subspace, stored = learnt_subspace(patches, rank=8)
    assert subspace.variances[:5] == pytest.approx(np.linalg.eigvalsh(np.cov(patches.T, bias=True))[:-6:-1], rel=1e-3)
    assert subspace.mean + stored @ subspace.basis == pytest.approx(patches, abs=1e-3)


def test_a_full_subspace_keeps_the_strongest_directions_and_stays_orthonormal():
    subspace, _ = learnt_subspace(RNG(0).normal(size=(1500, 30)) * ([0.3] * 4 + [0.03] * 26), rank=4)
    assert subspace.basis @ subspace.basis.T == pytest.approx(np.eye(4), abs=1e-4)
    assert np.linalg.norm(subspace.basis[:, :4], axis=1) == pytest.approx(1, abs=0.01)


def test_identical_patches_span_nothing():
    subspace, stored = learnt_subspace(np.ones((20, 10)), rank=4)
    assert not subspace.basis.any() and not stored.any()


def pose(yaw_deg=0.0, x_mm=0.0):
    return pose_vector(HeadPose((x_mm, 0.0, 600.0), yaw_deg, 0.0, 0.0))


@given(*[st.floats(-80, 80)] * 3)
def test_the_quaternion_is_the_turn_that_the_angles_name(yaw_deg, pitch_deg, roll_deg):
    vector = pose_vector(HeadPose((1.0, 2.0, 600.0), yaw_deg, pitch_deg, roll_deg))
    turn = Rotation.from_euler("YXZ", [yaw_deg, pitch_deg, roll_deg], degrees=True)
    assert rotation_matrix(vector) == pytest.approx(turn.as_matrix(), abs=1e-9)
    assert pose_vector(head_pose(vector)) == pytest.approx(vector, abs=1e-9)


def test_one_turn_has_one_quaternion():
    assert pose(350.0) == pytest.approx(pose(-10.0))


def clustered(poses, **settings):
    clusters = PoseClusters(AppearanceSettings(**settings), np.array(poses))
    for slot in range(len(poses)):
        clusters.add(slot)
    return clusters


def members(clusters):
    return sorted(np.flatnonzero(row).tolist() for row in clusters.members[clusters.in_use()])


def test_a_new_cluster_has_a_variance_so_a_near_pose_joins_it():
    clusters = clustered([pose(), pose(), pose(3.0, 10.0), pose(40.0)])
    assert members(clusters) == [[0, 1, 2], [3]]
    assert (clusters.variances >= SEED_VARIANCE).all()


def test_a_sample_joins_every_cluster_that_is_near():
    assert members(clustered([pose(x_mm=-40), pose(x_mm=40), pose()])) == [[0, 2], [1, 2]]


def test_cluster_weights_are_equation_2():
    clusters, query = clustered([pose(x_mm=x_mm) for x_mm in (-150, -100, -70, 60)], kappa_g=3.0), pose(5.0, -10.0)
    used = clusters.in_use()
    densities = norm.pdf(query, clusters.means[used], np.sqrt(3.0 * clusters.variances[used])).prod(axis=1)
    assert len(used) == 2 and clusters.weights(query, used) == pytest.approx(densities / densities.sum())


def test_past_the_cap_the_nearest_clusters_merge_and_no_sample_is_lost():
    clusters = clustered([pose(x_mm=x_mm) for x_mm in (-400, 0, 80, 500)], max_clusters=3)
    assert members(clusters) == [[0], [1, 2], [3]]


def test_interpolation_weights_sum_to_one_and_rebuild_the_query():
    neighbours, weights = RNG(0).normal(size=(4, 12)), np.array([0.7, 0.4, 0.1, -0.2])
    assert interpolation_weights(weights @ neighbours, neighbours) == pytest.approx(weights, abs=0.01)
    assert interpolation_weights(np.ones(3), np.ones((4, 3))) == pytest.approx([0.25] * 4)


def test_reliability_is_equation_6():
    neighbours = np.array([[-1.0, 3.0], [1.0, 7.0]])
    assert reliability(np.array([0.0, 5.0]), neighbours, 2.0) == 1
    assert reliability(np.array([2.0, 7.0]), neighbours, 2.0) == pytest.approx(math.exp(-(4 + 1) / 4))


def test_linearity_tells_a_true_label_from_a_false_one():
    gaze_mm = RNG(0).uniform(-50, 50, (30, 2))
    coefficients = gaze_mm / 100
    gaze_mm[0] = -gaze_mm[0]
    assert linearity(1, coefficients, gaze_mm, 60) > 0.8 > 0.2 > linearity(0, coefficients, gaze_mm, 60)


def test_neighbours_are_the_nearest_triangle_and_the_points_adjacent_to_it():
    gaze_mm = np.array([(x + y / 2, y * math.sqrt(3) / 2) for y in range(8) for x in range(8)])
    query = gaze_mm[[27, 28, 35]].mean(axis=0)
    found = Triangulation.over(np.arange(64), gaze_mm).neighbours(query, gaze_mm)
    assert set(found) == set(np.linalg.norm(gaze_mm - query, axis=1).argsort()[:12])


@pytest.mark.parametrize("gaze_mm", [[(x, 5.0) for x in range(6)], [(1.0, 2.0)] * 6], ids=["collinear", "repeated"])
def test_degenerate_clicks_are_triangulated_all_the_same(gaze_mm):
    coefficients = np.arange(6.0)[:, None]
    assert 2 in Triangulation.over(np.arange(6), np.array(gaze_mm)).neighbours(coefficients[2], coefficients)


def test_of_two_close_samples_the_more_linear_is_kept():
    rng, lessons = RNG(0), Lessons(estimator="interpolation")
    grid_px = [(x_px, y_px) for x_px in range(240, 1100, 200) for y_px in range(80, 900, 200)]
    lessons.click(cartoon(point_px, rng) for point_px in rng.permutation(grid_px).tolist())
    lessons.click([cartoon((345, 380), rng)]).click([cartoon((1100, 800), rng)], lambda _: (340, 380))
    lessons.click([cartoon((100, 100), rng)], lambda _: (740, 580)).click([cartoon((745, 580), rng)])
    off_grid = [point_px for point_px in lessons.labels_px().round().tolist() if point_px[1] % 200 != 80]
    assert sorted(off_grid) == [[345, 380], [745, 580]]


def test_interpolation_needs_its_clusters_when_the_head_turns():
    taught, held_out = (cartoons(count, count, yaws_deg=(-25.0, 0.0, 25.0)) for count in (180, 60))
    with_clusters, without = (
        score(Lessons(estimator="interpolation", clusters=clusters).click(taught).model, RIG.screen, held_out)
        for clusters in (True, False)
    )
    assert with_clusters.median_deg < 1.0 and with_clusters.lost < 0.05
    assert without.median_deg > 2 * with_clusters.median_deg
