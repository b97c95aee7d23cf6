"""An experiment written for a Gazepoint. `check_psychopy.py` runs it in PsychoPy's own environment."""

import json

import psychopy
from psychopy import core, visual
from psychopy.iohub import launchHubServer
from psychopy.iohub.client import ioHubConnection
from psychopy.iohub.constants import EventConstants
from psychopy.tools.stimulustools import serialize

# On a busy computer ioHub needs longer than its 30 s to start, and `launchHubServer` has no setting for that.
wait_once = ioHubConnection._waitForServerInit
ioHubConnection._waitForServerInit = lambda connection: any(wait_once(connection) for _ in range(6))

settings = {
    "name": "tracker",
    "network_settings": {"ip_address": "127.0.0.1", "port": 4242},
    "calibration": {
        "use_builtin": False,
        "color_type": "rgb255",
        "unit_type": "pix",
        "type": "THREE_POINTS",
        "target_duration": 1.25,
        "target_delay": 0.5,
    },
}
window = visual.Window(units="pix", fullscr=True, checkTiming=False)
hub = launchHubServer(window=window, **{"eyetracker.hw.gazepoint.gp3.EyeTracker": settings})
tracker = hub.devices.tracker
seen = {"version": psychopy.__version__}

print("CALIBRATE", flush=True)
target = serialize(visual.TargetStim(window, radius=20, innerRadius=5, units="pix"), includeClass=True)
target["animate"] = {"enable": False, "expansion_ratio": 1.0, "contract_only": False}
seen["calibration"] = tracker.runSetupProcedure({"target_attributes": target})

print("RECORD", flush=True)
tracker.setRecordingState(True)
seen["start_s"] = core.getTime()
positions = []
while core.getTime() < seen["start_s"] + 4:
    positions.append(tracker.getPosition())
    core.wait(0.05, hogCPUperiod=0)
events = tracker.getEvents()
seen["end_s"] = core.getTime()
seen["position"] = next(each for each in positions if each and each[0] == each[0])
seen["delays_s"] = [each.logged_time - each.time for each in events if each.type == EventConstants.GAZEPOINT_SAMPLE]
seen["fixation_starts_s"] = [each.time for each in events if each.type == EventConstants.FIXATION_START]

print("PAUSE", flush=True)
core.wait(3, hogCPUperiod=0)
seen["no_position"] = tracker.getPosition()
halves = [visual.ROI(window, device=tracker, shape="rectangle", size=(9000, 9000), pos=(x, 0)) for x in (-4500, 4500)]
seen["regions"] = [bool(half.isLookedIn) for half in halves]
tracker.setRecordingState(False)
hub.quit()
print("SEEN", json.dumps(seen), flush=True)
