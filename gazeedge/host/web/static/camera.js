// What the camera sees: the faces, with the choice of which to follow; the picture's quality; and rejected pupils.

import { act } from "./controls.js";
import { $, element, list, write } from "./dom.js";
import { describePicture } from "./statuses.js";

const REJECTIONS = {
  no_glints: "No glints",
  one_glint: "Only one glint",
  glints_reversed: "Glints in reverse order",
  glints_skewed: "Glints at a slant",
  distance_range: "Too near or too far",
  distance_jump: "Distance jumped",
  pupil_outside: "Pupil far from glints",
  angle_range: "Eye turned too far",
  eye_spacing: "Odd eye spacing",
};

let faces = [];

// From left to right in the mirrored view. A lone face that is followed needs no box.
export function facesIn({ device }) {
  const found = (device?.diagnostics?.faces ?? []).map(([x, y, width, height, followed]) => ({ x, y, width, height, followed }));
  return found.length === 1 && found[0].followed ? [] : found.sort((a, b) => b.x + b.width / 2 - (a.x + a.width / 2));
}

function follow(index) {
  const { x, y, width, height } = faces[index];
  act("follow that face", "follow-face", { x_px: x + width / 2, y_px: y + height / 2 });
}

function showFaces() {
  const buttons = faces.map(({ followed }, index) => {
    const button = element("button", `${followed ? "Following" : "Follow"} ${index + 1}`);
    return Object.assign(button, { onclick: () => follow(index), ariaPressed: followed });
  });
  list("faces", buttons);
  $("faces").hidden = !faces.length;
  const nobody = faces.length && !faces.some((face) => face.followed);
  write("head-foot", nobody ? "The participant is not in view" : "In the camera's view, mirrored");
}

export function showCamera(state) {
  faces = state ? facesIn(state) : [];
  showFaces();
  const [word, remedy] = describePicture(state?.device?.picture);
  write("picture", word);
  Object.assign($("picture"), { title: remedy, className: remedy ? "bad" : "" });
  const { rejections = {}, pupils_seen: seen } = state?.device?.diagnostics ?? {};
  const rows = Object.entries(rejections).filter(([, count]) => count).sort((a, b) => b[1] - a[1]).map(([reason, count]) => {
    const share = seen ? ` (${((100 * count) / seen).toFixed(count < 0.1 * seen ? 1 : 0)}%)` : "";
    return element("li", element("span", REJECTIONS[reason] ?? reason.replaceAll("_", " ")), element("b", `${count}${share}`));
  });
  list("rejections", rows);
}
