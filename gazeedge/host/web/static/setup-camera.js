// The camera's pictures during set-up.

import { call } from "./api.js";
import { showPicture } from "./dom.js";
import { bytesOf, circle, colour, path } from "./drawing.js";

const BOARD_OUTLINE = [0, 8, 53, 45, 0];

export async function showEyeView(canvas, [cameraWidth, cameraHeight]) {
  const pen = await showPicture(canvas, await (await call("eye-view")).blob());
  const [x, y] = [canvas.width / 2, (canvas.width * cameraHeight) / cameraWidth / 2];
  path(pen, [[0, y], [2 * x, y]], { stroke: `${colour.amber}66` });
  path(pen, [[x - 14, y], [x + 14, y]], { stroke: colour.amber, width: 2 });
  path(pen, [[x, y - 14], [x, y + 14]], { stroke: colour.amber, width: 2 });
}

export async function lookForBoard(canvas, [cameraWidth]) {
  const search = await (await call("look-for-board")).json();
  const pen = await showPicture(canvas, new Blob([bytesOf(search.jpeg)]));
  const place = (point) => point.map((value) => (value * canvas.width) / cameraWidth);
  for (const { corners_px } of search.views) {
    path(pen, BOARD_OUTLINE.map((index) => place(corners_px[index])), { stroke: `${colour.teal}99` });
  }
  for (const corner of search.corners_px) circle(pen, ...place(corner), 3, { fill: colour.amber });
  return search;
}
