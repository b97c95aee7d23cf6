// A sample's status in words: its name, its tone, and what it means or what to do about it.

const STATUSES = {
  tracking: ["Tracking", "good", "Good enough to start. The 95% circle says how far the gaze may be off."],
  learning: ["Learning", "waiting", "Gaze is still coarse. It improves with varied pictures, clicks and attention getters."],
  no_face: ["Nobody in view", "", "The camera sees no face."],
  no_pupil: ["Eyes hidden", "", "A blink, or something is in front of the eyes."],
  no_glints: ["No glints", "waiting", "The LEDs' reflections are missing. Check the eye view."],
  untaught: ["Too little learnt", "waiting", "There is no gaze until more clicks or targets have been looked at."],
  off_screen: ["Looking away", "", "The gaze is beyond the screen."],
  bad_geometry: ["Odd reflections", "waiting", "The reflections do not fit an eye. Check for spectacles or a lamp in the eye view."],
  rig_fault: ["Check the rig", "bad", "The rig's measurements cannot be right. Run “gazeedge setup”."],
};

export const describe = (status) => STATUSES[status] ?? [status.replaceAll("_", " "), "", ""];
