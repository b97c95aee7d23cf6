// The camera's pictures during set-up: the eye view, and the views of the board that calibrate the lens.

import { call } from "./api.js";
import { $, element, list, showPicture, sleep, write } from "./dom.js";
import { bytesOf, circle, colour, path } from "./drawing.js";
import { act, finished, lost, POLL_MS, progress, refresh, show, tell } from "./setup-progress.js";

const PICTURE_MS = 80;
const VIEWS_PER_EDGE = 3;
const BOARD_OUTLINE = [0, 8, 53, 45, 0];
const EYES_FOUND = ["No eyes are found.", "One eye is found", "Both eyes are found"];

let calibrating = false;

export function stopCalibrating() {
  calibrating = false;
}

async function showEyeView(canvas, [cameraWidth, cameraHeight]) {
  const pen = await showPicture(canvas, await (await call("eye-view")).blob());
  const [x, y] = [canvas.width / 2, (canvas.width * cameraHeight) / cameraWidth / 2];
  path(pen, [[0, y], [2 * x, y]], { stroke: `${colour.amber}66` });
  path(pen, [[x - 14, y], [x + 14, y]], { stroke: colour.amber, width: 2 });
  path(pen, [[x, y - 14], [x, y + 14]], { stroke: colour.amber, width: 2 });
}

async function lookForBoard(canvas, [cameraWidth]) {
  const search = await (await call("look-for-board")).json();
  const pen = await showPicture(canvas, new Blob([bytesOf(search.jpeg)]));
  const place = (point) => point.map((value) => (value * canvas.width) / cameraWidth);
  for (const { corners_px } of search.views) {
    path(pen, BOARD_OUTLINE.map((index) => place(corners_px[index])), { stroke: `${colour.teal}99` });
  }
  for (const corner of search.corners_px) circle(pen, ...place(corner), 3, { fill: colour.amber });
  return search;
}

export function showLens() {
  const wanted = Object.entries(progress.views_wanted);
  const begun = wanted.some(([, count]) => count < VIEWS_PER_EDGE);
  const dots = (count) => element("b", "●".repeat(VIEWS_PER_EDGE - count) + "○".repeat(count));
  list("tally", calibrating || begun ? wanted.map(([edge, count]) => element("li", `${edge} edge`, dots(count))) : []);
  write("calibrate", calibrating ? "Stop" : begun ? "Go on" : "Start");
  $("calibrate").disabled = !progress.camera_px;
  $("forget-views").hidden = !begun;
  if (!calibrating) write("advice", "");
}

async function takeEyeView(canvas, caption) {
  try {
    await showEyeView($(canvas), progress.camera_px);
    const { view } = progress;
    const distance = view?.distance_mm ? `, about ${Math.round(view.distance_mm / 10)} cm from the screen.` : "";
    write(caption, view ? EYES_FOUND[view.eyes] + distance : "The close-ups show the middle until the rig is saved.");
  } catch (error) {
    $(canvas).getContext("2d").reset();
    write(caption, error.message);
    await sleep(POLL_MS);
  }
}

async function takeBoardView() {
  try {
    const { advice, setback, lens } = await lookForBoard($("board-view"), progress.camera_px);
    write("advice", advice);
    if (setback) tell("fit", setback, false);
    if (!lens) return;
    const [doubt, residual] = [(100 * lens.focal_doubt).toFixed(1), lens.residual_px.toFixed(2)];
    tell("fit", `Calibrated: ${lens.focal_px.toFixed(0)} px ± ${doubt}%. The corners fit to ${residual} px.`);
  } catch (error) {
    tell("fit", error.message, false);
  }
  calibrating = false;
  await refresh();
}

// `stepId` gives the step that is shown.
export async function takePictures(stepId) {
  while (!finished) {
    if (!document.hidden && progress?.camera_px && !lost) {
      if (stepId() === "aim") await takeEyeView("eye-view", "view-note");
      else if (stepId() === "send") await takeEyeView("last-view", "last-view-note");
      else if (calibrating) await takeBoardView();
    }
    await sleep(PICTURE_MS);
  }
}

$("forget-views").onclick = () => act($("forget-views"), "forget-views");
$("calibrate").onclick = () => {
  calibrating = !calibrating;
  tell("fit", "");
  show();
};
$("board").onclick = async () => {
  const pdf = await act($("board"), "board");
  if (pdf) Object.assign(element("a"), { href: URL.createObjectURL(await pdf.blob()), download: "gazeedge-board.pdf" }).click();
};
