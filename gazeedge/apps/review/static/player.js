// Playing one trial back, with the gaze and its 95% circle.

import { call } from "./api.js";
import { $, write } from "./dom.js";

const TRAIL_S = 0.5;

// `onTime` is told of each new moment, and `onError` of a part that could not be fetched.
export class Player {
  #trial = null;
  #part = null; // the gaze of some minutes around the present moment
  #fetching = false;
  #lastTick = null; // null while paused
  sinceS = 0;

  constructor(onTime, onError) {
    Object.assign(this, { onTime, onError });
    $("play").addEventListener("click", () => (this.#lastTick === null ? this.#play() : this.pause()));
    $("time").addEventListener("input", () => this.#seek($("time").valueAsNumber));
  }

  // `trial` may be null, for none.
  show(trial) {
    [this.#trial, this.#part] = [trial, null];
    this.pause();
    $("play").disabled = $("time").disabled = !trial;
    $("time").max = trial?.duration_s ?? 0;
    [$("gaze").width, $("gaze").height] = trial?.screen_px ?? [1, 1];
    this.#seek(0);
  }

  pause() {
    this.#lastTick = null;
    write("play", "Play");
  }

  #play() {
    if (this.sinceS >= this.#trial.duration_s - 0.01) this.#seek(0);
    this.#lastTick = performance.now();
    write("play", "Pause");
    requestAnimationFrame(() => this.#tick());
  }

  #tick() {
    if (this.#lastTick === null) return;
    const now = performance.now();
    const stepS = this.#hasGazeNow() ? (now - this.#lastTick) / 1000 : 0;
    this.#lastTick = now;
    this.#seek(Math.min(this.sinceS + stepS, this.#trial.duration_s));
    if (this.sinceS >= this.#trial.duration_s) this.pause();
    else requestAnimationFrame(() => this.#tick());
  }

  #hasGazeNow() {
    return this.#part && this.#part.since_s <= this.sinceS && this.sinceS < this.#part.until_s;
  }

  #seek(sinceS) {
    $("time").value = this.sinceS = sinceS;
    this.#draw();
    if (!this.#trial) return;
    if (!this.#hasGazeNow() && !this.#fetching) this.#fetch();
    this.onTime();
  }

  async #fetch() {
    const trial = this.#trial;
    this.#fetching = true;
    try {
      const part = await (await call("playback", { viewing: trial.viewing, since_s: this.sinceS })).json();
      if (trial === this.#trial) this.#part = part;
    } catch (error) {
      this.pause();
      return this.onError(error);
    } finally {
      this.#fetching = false;
    }
    this.#seek(this.sinceS);
  }

  #draw() {
    const [pen, part] = [$("gaze").getContext("2d"), this.#part];
    pen.reset();
    if (!this.#hasGazeNow()) return write("clock", this.#trial ? "Loading…" : "");
    const index = Math.min(Math.floor((this.sinceS - part.since_s) * part.rate_hz), part.circles.length - 1);
    const circle = part.circles[index];
    write("clock", `${this.sinceS.toFixed(2)} of ${this.#trial.duration_s.toFixed(2)} s${circle ? "" : ", no gaze"}`);
    if (!circle) return;
    const [[x, y, radius], unit] = [circle, $("gaze").width / 900];
    const recent = part.circles.slice(Math.max(0, index - TRAIL_S * part.rate_hz), index + 1);
    const [trail, ring] = [new Path2D(), new Path2D()];
    for (const point of recent.slice(recent.lastIndexOf(null) + 1)) trail.lineTo(point[0], point[1]);
    ring.arc(x, y, radius, 0, 2 * Math.PI);
    ring.moveTo(x + 2 * unit, y);
    ring.arc(x, y, 2 * unit, 0, 2 * Math.PI);
    pen.lineJoin = "round";
    for (const [path, colour, width] of [[trail, "#141414", 3], [trail, "#fff", 1.5], [ring, "#141414", 4.5], [ring, "#e69f00", 2.5]]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width * unit });
      pen.stroke(path);
    }
  }
}
