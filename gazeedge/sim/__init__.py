"""A simulated person, screen, camera and lights, which need no data.

A `Scenario` is a pure function of time. `behaviour` scripts where the person looks, `oculomotor` adds what the eyes do
by themselves, and `optics` finds where the camera sees each pupil and glint. From that truth, `detector` makes noisy
features cheaply, and `render` draws whole frames.

Nothing here imports the rest of the project, so that a mistake in the tracker's geometry cannot cancel itself.
Constants that cite no source are guesses.
"""

from gazeedge.sim.rigs import RIGS, SimRig
from gazeedge.sim.scenario import Scenario, frame_times
from gazeedge.sim.settings import ScriptedFixation, Settings
from gazeedge.sim.truth import State, Truth

__all__ = ["RIGS", "Scenario", "ScriptedFixation", "Settings", "SimRig", "State", "Truth", "frame_times"]
