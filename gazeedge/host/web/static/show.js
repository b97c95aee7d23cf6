// The full-screen gaze view.

import { follow } from "./api.js";
import { $ } from "./dom.js";
import { check, whileFitting } from "./fullscreen.js";
import { ScreenView } from "./screen.js";

const STALE_MS = 500;
const HEAT_MS = 250;

let heat = false;
addEventListener("keydown", (event) => (heat = heat !== (event.key.toLowerCase() === "h")));
addEventListener("keydown", (event) => event.key === "Escape" && document.fullscreenElement && document.exitFullscreen());

async function show(sizePx, signal) {
  const view = new ScreenView();
  let [absence, heardAt, heatAt, frame] = ["", 0, 0, 0];
  const draw = (now) => {
    if (now - heardAt > STALE_MS) {
      view.lose();
      absence = "No samples: tracking is paused, or the device is away";
    }
    if (heat && now - heatAt > HEAT_MS) {
      view.drawMaps($("maps"), sizePx, true, false);
      heatAt = now;
    }
    $("maps").hidden = !heat;
    view.drawGaze($("gaze"), sizePx, absence);
    frame = requestAnimationFrame(draw);
  };
  const take = (gaze) => {
    view.add(gaze, sizePx);
    [absence, heardAt] = [`No gaze: ${gaze.status.replace("_", " ")}`, performance.now()];
  };
  $("view").hidden = false;
  frame = requestAnimationFrame(draw);
  try {
    await follow("gaze-view", take, signal);
  } finally {
    cancelAnimationFrame(frame);
    $("view").hidden = true;
  }
}

for (;;) {
  const accepted = await check("gaze-view-ready");
  if (accepted) await whileFitting(accepted, ["running"], (signal) => show(accepted.reply.size_px, signal));
}
