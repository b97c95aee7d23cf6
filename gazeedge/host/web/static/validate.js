// The validation: it draws the dots that the companion sends, and then the result.

import { call, follow } from "./api.js";
import { $ } from "./dom.js";
import { begin, circle, colour, label, path } from "./drawing.js";
import { check, tell, whileFitting } from "./fullscreen.js";

const STOPPED = "The validation was stopped. Run `gazeedge validate` to start again.";

const degrees = (value) => (value === null ? "–" : `${value.toFixed(2)}°`);

function drawDot({ across, down, diameter, settle_s }) {
  const dot = $("dot");
  Object.assign(dot.style, { left: `${100 * across}%`, top: `${100 * down}%`, width: `${100 * diameter}%` });
  dot.hidden = false;
  dot.animate({ scale: [4, 1] }, { duration: 700 * settle_s, easing: "ease-out" });
  requestAnimationFrame(() => call("validation-drawn").catch(tell));
}

function drawLooks({ screen, looks }) {
  const { pen, width, height } = begin($("looks"));
  const place = ([x, y]) => [(x / screen.size_px[0]) * width, (y / screen.size_px[1]) * height];
  pen.font = pen.font.replace("11px", "14px");
  for (const { target, eyes, visitor } of looks) {
    const [[x, y], { gaze_px, mean_px, quality }] = [place(target.slice(2)), eyes.both];
    for (const point of gaze_px.filter(Boolean)) circle(pen, ...place(point), 2, { fill: `${colour.teal}80` });
    if (mean_px) path(pen, [[x, y], place(mean_px)], { stroke: colour.amber, width: 2 });
    circle(pen, x, y, 9, { stroke: colour.text, width: 2 });
    label(pen, visitor ? "another person" : mean_px ? degrees(quality.accuracy_deg) : "no gaze", x, y + 44);
  }
}

function showResult(result) {
  const { accuracy_deg, rms_s2s_deg, std_deg, loss_percent } = result.means.both;
  $("accuracy").textContent = degrees(accuracy_deg);
  $("rms").textContent = degrees(rms_s2s_deg);
  $("std").textContent = degrees(std_deg);
  $("loss").textContent = `${loss_percent.toFixed(1)}%`;
  $("card").hidden = true;
  $("result").hidden = false;
  new ResizeObserver(() => drawLooks(result)).observe($("looks"));
}

async function run(accepted) {
  $("advice").textContent = "";
  tell(new Error(STOPPED));
  const take = ({ dot, outcome, problem }) => {
    if (dot) return drawDot(dot);
    document.body.classList.remove("running", "measuring");
    if (outcome) showResult(outcome.result);
    else tell(new Error(problem));
  };
  await whileFitting(accepted, ["running", "measuring"], (signal) => follow("validation", take, signal));
}

// Start takes effect after one more check of the window.
let [accepted, pressed] = [null, false];
$("start").addEventListener("click", () => (pressed = $("start").hidden = true));

for (;;) {
  accepted = await check("validation-ready");
  if (accepted && pressed) break;
  [pressed, $("start").hidden] = [false, !accepted];
  $("advice").textContent = accepted
    ? `Look at the centre of each dot until it moves. It takes ${Math.round(accepted.reply)} seconds.`
    : "Put this window on the tracked monitor, and make it full screen.";
  if (accepted) $("start").focus();
}
await run(accepted);
