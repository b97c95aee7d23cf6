// Half a minute of dots to click. People look where they click, so each click teaches the tracker.

import { call, follow } from "./api.js";
import { $, write } from "./dom.js";

const PRACTICE_MS = 30_000;
const [COLUMNS, ROWS, MARGIN] = [4, 3, 0.06];
const ADVICE = "Click each dot. Sit as you usually do.";
const NO_FACE = "The camera sees no face. Sit in front of it, with some light on you.";

// Every part of the screen comes up once before any comes up again.
function* places() {
  const within = (cell, count) => MARGIN + ((1 - 2 * MARGIN) * (cell + Math.random())) / count;
  for (;;) {
    const cells = [...Array(COLUMNS * ROWS).keys()];
    while (cells.length) {
      const [cell] = cells.splice(Math.floor(Math.random() * cells.length), 1);
      yield [within(cell % COLUMNS, COLUMNS), within(Math.floor(cell / COLUMNS), ROWS)];
    }
  }
}

// Whether it ran to its end. The time counts from the first click.
export async function practise(signal) {
  const [dot, next, over] = [$("bubble"), places(), new AbortController()];
  let countdown = null;
  const move = () => {
    const [across, down] = next.next().value;
    Object.assign(dot.style, { left: `${100 * across}%`, top: `${100 * down}%` });
    dot.animate({ scale: [2.5, 1], opacity: [0, 1] }, { duration: 220, easing: "ease-out" });
  };
  dot.onpointerdown = ({ clientX, clientY }) => {
    const place = { across: clientX / innerWidth, down: clientY / innerHeight };
    call("practice-click", place).catch((error) => write("hint", error.message));
    countdown ??= Object.assign($("time-left").animate({ scale: ["1 1", "0 1"] }, PRACTICE_MS), { onfinish: () => over.abort() });
    move();
  };
  write("hint", ADVICE);
  move();
  try {
    await follow("practice", (gaze) => write("hint", gaze.status === "no_face" ? NO_FACE : ADVICE), AbortSignal.any([signal, over.signal]));
  } catch (error) {
    if (!over.signal.aborted) throw error;
  } finally {
    countdown?.cancel();
  }
  return over.signal.aborted;
}
