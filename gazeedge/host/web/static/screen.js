// The tracked screen: the heat map and saliency on one canvas, and the quickly changing gaze on another above it.

import { begin, bytesOf, circle, colour, fit, label, panel, path, raster } from "./drawing.js";

const [COLUMNS, ROWS] = [128, 80];
const SPREAD_CELLS = 3;
const HALF_LIFE_S = 60;
const TRAIL = 7;
const HEAT = [[76, 29, 149, 0], [109, 40, 217, 110], [192, 38, 160, 165], [249, 115, 80, 205], [253, 224, 110, 235]];
const SALIENCY = [[56, 140, 248, 0], [70, 160, 250, 110], [150, 215, 255, 170]];

export class ScreenView {
  #heat = new Float32Array(COLUMNS * ROWS);
  #cooledAt = null;
  #trail = [];
  #saliency = null;
  #gaze = null;

  add(gaze, [width, height]) {
    this.#gaze = gaze.x_px === null ? null : { x: gaze.x_px / width, y: gaze.y_px / height, r: gaze.radius95_px / width };
    if (!this.#gaze || gaze.fixation === null) return;
    this.#cool(gaze.t_s);
    this.#warm(this.#gaze.x * COLUMNS - 0.5, this.#gaze.y * ROWS - 0.5, (height / ROWS) / (width / COLUMNS));
    if (this.#trail.at(-1)?.fixation === gaze.fixation) this.#trail.pop();
    this.#trail = [...this.#trail.slice(1 - TRAIL), { ...this.#gaze, fixation: gaze.fixation }];
  }

  // A view of the same picture, for the next participant.
  withoutGaze() {
    const view = new ScreenView();
    view.#saliency = this.#saliency;
    return view;
  }

  lose() {
    this.#gaze = null;
  }

  setSaliency([, kind, , columns, cells]) {
    this.#saliency = kind === "picture" ? raster(bytesOf(cells), columns, 255, SALIENCY) : null;
  }

  #cool(now) {
    const elapsed = now - (this.#cooledAt ??= now);
    if (elapsed < 1) return;
    this.#heat = this.#heat.map((value) => value * 0.5 ** (elapsed / HALF_LIFE_S));
    this.#cooledAt = now;
  }

  #warm(x, y, cellShape) {
    const reach = 4 * SPREAD_CELLS;
    for (let row = Math.max(0, Math.ceil(y - reach)); row < Math.min(ROWS, y + reach); row++) {
      for (let column = Math.max(0, Math.ceil(x - reach)); column < Math.min(COLUMNS, x + reach); column++) {
        const squared = (column - x) ** 2 + ((row - y) * cellShape) ** 2;
        this.#heat[row * COLUMNS + column] += Math.exp(-squared / (2 * SPREAD_CELLS ** 2));
      }
    }
  }

  drawMaps(canvas, [screenWidth, screenHeight], heat, saliency) {
    const { pen, width, height } = begin(canvas);
    const box = fit(screenWidth / screenHeight, width, height);
    const cover = (image) => pen.drawImage(image, box.x, box.y, box.w, box.h);
    panel(pen, box, () => {
      if (heat) cover(raster(this.#heat.map(Math.sqrt), COLUMNS, Math.sqrt(Math.max(20, ...this.#heat)), HEAT));
      if (saliency && this.#saliency) cover(this.#saliency);
    });
  }

  drawGaze(canvas, [screenWidth, screenHeight], absence) {
    const { pen, width, height } = begin(canvas);
    const box = fit(screenWidth / screenHeight, width, height);
    const place = ({ x, y }) => [box.x + x * box.w, box.y + y * box.h];
    if (!this.#gaze) return label(pen, absence, width / 2, box.y + box.h - 18);
    this.#trail.forEach((point, index) => {
      pen.globalAlpha = (0.75 * (index + 1)) / this.#trail.length;
      path(pen, [place(point), place(this.#trail[index + 1] ?? this.#gaze)], { stroke: colour.text, width: 1.2 });
      circle(pen, ...place(point), 3, { fill: colour.text });
    });
    pen.globalAlpha = 1;
    const [x, y] = place(this.#gaze);
    circle(pen, x, y, this.#gaze.r * box.w, { fill: `${colour.teal}26`, stroke: colour.teal, width: 2 });
    circle(pen, x, y, 5, { fill: "#fff", stroke: colour.well, width: 2 });
  }
}
