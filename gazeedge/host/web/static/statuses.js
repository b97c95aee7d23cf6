// The device's statuses in words. A sample's has a name, a tone, and what it means or what to do about it.

const STATUSES = {
  tracking: ["Tracking", "good", "Good enough to start. Keep areas of interest wider than the 95% circle."],
  learning: ["Learning", "waiting", "Still coarse: wait for “Tracking”. Varied pictures, clicks and attention getters help."],
  no_face: ["Nobody in view", "", "The camera sees no face."],
  no_pupil: ["Eyes hidden", "", "A blink, or something is in front of the eyes."],
  no_glints: ["No glints", "waiting", "The LEDs' reflections are missing. Check the eye view."],
  untaught: ["Too little learnt", "waiting", "There is no gaze until more clicks or targets have been looked at."],
  off_screen: ["Looking away", "", "The gaze is beyond the screen."],
  bad_geometry: ["Odd reflections", "waiting", "The reflections do not fit an eye. Check for spectacles or a lamp in the eye view."],
  rig_fault: ["Check the rig", "bad", "The rig's measurements cannot be right. Run “gazeedge setup”."],
};

export const describe = (status) => STATUSES[status] ?? [status.replaceAll("_", " "), "", ""];

const PICTURES = {
  ok: ["Good picture", ""],
  too_dark: ["Too dark", "The picture is too dark. Point the LEDs at the face, open the lens's iris, or sit nearer."],
  too_bright: ["Too bright", "The picture is too bright. Keep sunlight off the face, or close the lens's iris a little."],
  out_of_focus: ["Out of focus", "The picture is out of focus. Turn the lens until the glints are smallest."],
};

// The device's word for its picture: a name, and a remedy if it needs one.
export const describePicture = (word) => PICTURES[word] ?? ["–", ""];
