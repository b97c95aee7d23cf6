// The full-screen gaze view. With "?practice" in its address, the practice comes first.

import { follow } from "./api.js";
import { $ } from "./dom.js";
import { check, leaveFullScreen, whileFitting } from "./fullscreen.js";
import { practise } from "./practice.js";
import { ScreenView } from "./screen.js";
import { describe } from "./statuses.js";

const STALE_MS = 500;
const HEAT_MS = 250;

const mayPractise = new URLSearchParams(location.search).has("practice");
let [heat, practiceDue, leaveView] = [false, mayPractise, null];

addEventListener("keydown", ({ key }) => {
  if (key === "Escape") leaveFullScreen();
  if (key.toLowerCase() === "h") heat = !heat;
  if (key.toLowerCase() === "p" && mayPractise) {
    practiceDue = true;
    leaveView?.abort();
  }
});

// The rig's screen is stretched over the page, which matters only where the two may differ, as in the demo.
async function show(sizePx, signal) {
  const [view, pagePx] = [new ScreenView(), [innerWidth, innerHeight]];
  let [absence, heardAt, heatAt, frame] = ["", performance.now(), 0, 0];
  const draw = (now) => {
    if (now - heardAt > STALE_MS) {
      view.lose();
      absence = "No samples: tracking is paused, or the device is away";
    }
    if (heat && now - heatAt > HEAT_MS) {
      view.drawMaps($("maps"), pagePx, true, false);
      heatAt = now;
    }
    $("maps").hidden = !heat;
    view.drawGaze($("gaze"), pagePx, absence);
    frame = requestAnimationFrame(draw);
  };
  const take = (gaze) => {
    view.add(gaze, sizePx);
    [absence, heardAt] = [describe(gaze.status)[0], performance.now()];
  };
  leaveView = new AbortController();
  frame = requestAnimationFrame(draw);
  try {
    await follow("gaze-view", take, AbortSignal.any([signal, leaveView.signal]));
  } catch (error) {
    if (!leaveView.signal.aborted) throw error;
  } finally {
    cancelAnimationFrame(frame);
  }
}

for (const part of document.querySelectorAll(".with-practice")) part.hidden = !mayPractise;
for (;;) {
  const accepted = await check("gaze-view-ready");
  if (accepted && practiceDue) await whileFitting(accepted, ["practising"], async (signal) => (practiceDue = !(await practise(signal))));
  if (accepted && !practiceDue) await whileFitting(accepted, ["running", "showing"], (signal) => show(accepted.reply.size_px, signal));
}
