"""The tracker's time by stage."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from gazeedge.analysis.replay.run import replay, tracker_for
from gazeedge.appearance.gaze import AppearanceGaze
from gazeedge.captures.capture import Capture
from gazeedge.kappa.matching import EvidenceMatcher
from gazeedge.tracking.pccr import PccrEstimator
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.face import Face
from gazeedge.vision.pipeline import Vision

STAGES = {
    "finding the face: the networks": (Vision, "find_face"),
    "following the face": (Face, "follow"),
    "head pose": (Vision, "find_head"),
    "pupils and glints, both eyes": (Vision, "find_eyes"),
    "geometry, fixations and radius": (PccrEstimator, "read"),
    "learning κ": (EvidenceMatcher, "teach"),
    "appearance": (AppearanceGaze, "observe"),
}


def stage_costs_ms(capture: Capture) -> dict[str, float]:
    """Mean CPU time a frame. A stage is not charged for another that it calls."""
    own_ns: Counter[str] = Counter()

    def timed(stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            charged_ns, before_ns = sum(own_ns.values()), time.process_time_ns()
            result = method(*arguments, **options)
            own_ns[stage] += time.process_time_ns() - before_ns - (sum(own_ns.values()) - charged_ns)
            return result

        return call

    tracker = tracker_for(capture, TrackerSettings())
    with ExitStack() as stack:
        for stage, (owner, name) in STAGES.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        whole_ns = sum(step.cpu_ns for step in replay(capture, tracker))
    costs_ns = {stage: own_ns[stage] for stage in STAGES} | {"the rest, and these timers": whole_ns - own_ns.total()}
    return {stage: cost_ns / capture.frame_count / 1e6 for stage, cost_ns in costs_ns.items()}
