// Drawing, moving and reshaping areas on the picture. All points are in the recording's screen pixels.

import { $ } from "./dom.js";

const MIN_DRAG = 5; // CSS pixels
const CLOSING_REACH = 10; // CSS pixels from a polygon's first corner

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function rectangle([x0, y0], [x1, y1]) {
  const [left, right, top, bottom] = [Math.min(x0, x1), Math.max(x0, x1), Math.min(y0, y1), Math.max(y0, y1)];
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

const isRectangle = (corners) => corners.length === 4 && `${rectangle(corners[0], corners[2])}` === `${corners}`;

// `owner` has `areas()`, `tool()`, `isActive(area)`, `chosen`, `choose(area)`, `add(corners)`, `remove(area)` and `changed()`.
export class Shapes {
  #surface = $("shapes");
  #size = [1920, 1080];
  #sketch = []; // the corners of a shape that is being drawn
  #pointer = null;
  #drag = null;

  constructor(owner) {
    this.owner = owner;
    this.#surface.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event));
    this.#surface.addEventListener("pointermove", (event) => this.#move(event));
    this.#surface.addEventListener("pointerup", () => this.#release());
    this.#surface.addEventListener("pointercancel", () => this.cancel());
    this.#surface.addEventListener("dblclick", () => this.#close());
    this.#surface.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#close();
      if (event.key === "Escape") this.cancel();
      if (["Delete", "Backspace"].includes(event.key) && owner.chosen && !this.#sketch.length) owner.remove(owner.chosen);
    });
    new ResizeObserver(() => this.draw()).observe($("stage"));
  }

  show(size) {
    this.#size = size;
    this.#surface.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.cancel();
  }

  cancel() {
    if (this.#drag?.area) this.#drag.area.corners_px = this.#drag.corners;
    [this.#sketch, this.#drag] = [[], null];
    this.draw();
  }

  draw() {
    const scale = this.#scale();
    const parts = this.owner.areas().flatMap((area, index) => {
      const points = area.corners_px.join(" ");
      const state = area === this.owner.chosen ? "chosen" : this.owner.isActive(area) ? "" : "idle";
      const [x, y] = area.corners_px.reduce((a, b) => (b[1] < a[1] || (b[1] === a[1] && b[0] < a[0]) ? b : a));
      const place = { x: Math.max(x, 0) + 8 * scale, y: Math.max(y, 0) + 18 * scale, "font-size": 14 * scale };
      const handles = state === "chosen" ? area.corners_px : [];
      return [
        svg("polygon", { points, class: state }),
        svg("polygon", { points, class: "grip", "data-area": index }),
        svg("text", { ...place, "data-area": index }, area.name),
        ...handles.map(([cx, cy], corner) => svg("circle", { cx, cy, r: 6 * scale, "data-area": index, "data-corner": corner })),
      ];
    });
    if (this.#sketch.length) {
      const [first] = this.#sketch;
      const corners = this.owner.tool() === "polygon" ? [...this.#sketch, this.#pointer] : [...rectangle(first, this.#pointer)];
      parts.push(svg(this.owner.tool() === "polygon" ? "polyline" : "polygon", { points: corners.join(" "), class: "chosen" }));
    }
    this.#surface.replaceChildren(...parts);
  }

  #scale() {
    return this.#size[0] / (this.#surface.getBoundingClientRect().width || 1);
  }

  #at(event) {
    const box = this.#surface.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * this.#size[axis]));
  }

  #isNear([x0, y0], [x1, y1], reach) {
    return Math.hypot(x1 - x0, y1 - y0) < reach * this.#scale();
  }

  #press(event) {
    const point = (this.#pointer = this.#at(event));
    const { area, corner } = event.target.dataset;
    event.preventDefault();
    this.#surface.focus({ preventScroll: true });
    this.#surface.setPointerCapture(event.pointerId);
    // With Shift, a new shape may start on the edge of another.
    if (area !== undefined && !this.#sketch.length && !event.shiftKey) {
      const target = this.owner.areas()[area];
      this.#drag = { area: target, corners: target.corners_px, from: point, corner: corner && Number(corner), moved: false };
      this.owner.choose(target);
    } else if (this.#sketch.length > 2 && this.#isNear(point, this.#sketch[0], CLOSING_REACH)) {
      this.#drag = { closing: true };
    } else if (!this.#sketch.length || !this.#isNear(point, this.#sketch.at(-1), MIN_DRAG)) {
      this.#sketch.push(point);
      this.owner.choose(null);
    }
  }

  #move(event) {
    const [point, drag] = [(this.#pointer = this.#at(event)), this.#drag];
    if (drag?.area && (drag.moved ||= !this.#isNear(point, drag.from, MIN_DRAG))) {
      const { corners, corner, from } = drag;
      if (corner === undefined) drag.area.corners_px = corners.map(([x, y]) => [x + point[0] - from[0], y + point[1] - from[1]]);
      else if (isRectangle(corners)) drag.area.corners_px = rectangle(corners[(corner + 2) % 4], point);
      else drag.area.corners_px = corners.with(corner, point);
    }
    if (drag || this.#sketch.length) this.draw();
  }

  #release() {
    const drag = this.#drag;
    this.#drag = null;
    if (drag?.closing) this.#close();
    else if (drag?.moved) this.owner.changed();
    else if (this.#sketch.length && this.owner.tool() === "rectangle") {
      const corners = rectangle(this.#sketch[0], this.#pointer);
      this.cancel();
      if (![1, 3].some((other) => this.#isNear(corners[0], corners[other], MIN_DRAG))) this.owner.add(corners);
    }
  }

  #close() {
    const corners = this.#sketch;
    if (corners.length < 3) return;
    this.cancel();
    this.owner.add(corners);
  }
}
