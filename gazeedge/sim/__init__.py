"""A simulated person, screen, camera and lights, which need no data.

Nothing here imports the rest of the project, so that a mistake in the tracker's geometry cannot cancel itself.
"""

from gazeedge.sim.rigs import RIGS, SimRig
from gazeedge.sim.scenario import Scenario, frame_times
from gazeedge.sim.settings import ScriptedFixation, Settings
from gazeedge.sim.truth import State, Truth

__all__ = ["RIGS", "Scenario", "ScriptedFixation", "Settings", "SimRig", "State", "Truth", "frame_times"]
